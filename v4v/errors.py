"""Every error that V4V raises on purpose. A message names the cause and the mend."""


class V4VError(Exception):
    """Base of V4V's errors."""

    exit_code = 3


class InputError(V4VError):
    """Bad usage or bad input: running again unchanged will not help."""

    exit_code = 2


class UnfinishedError(V4VError):
    """The job could not finish, through a fault of the machine or of V4V. It says nothing of the verifier."""


class Unavailable(V4VError):
    """Raised by a source for a task that cannot be audited here. The task is then incomplete."""


class NotReady(Unavailable):
    """This machine cannot run one task now, as when its image is missing. Nothing of the task is cached.

    It may be raised while the task's cases are made, or while one is run.
    """


class DownloadFailed(NotReady):
    """One task's download failed. The audit goes on with the others, and counts as unfinished."""

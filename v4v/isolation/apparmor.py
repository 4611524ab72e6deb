"""Telling when AppArmor keeps a sandbox from starting, as it does on Ubuntu 24.04 and later."""

from __future__ import annotations

import re
from pathlib import Path

#: While this is 1, a user namespace that an ordinary user makes has no capabilities.
SETTING = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
#: This profile lets bubblewrap start, but denies capabilities to all that it runs, whatever the setting.
PROFILE = Path("/etc/apparmor.d/bwrap-userns-restrict")

_REFUSAL = re.compile("permission denied|operation not permitted|no permissions? to", re.IGNORECASE)


def remedy(complaint: str) -> str | None:
    """What to do, if AppArmor explains a sandbox's complaint. It has no full stop at its end."""
    if not _REFUSAL.search(complaint):
        return None
    commands = []
    if SETTING.exists() and SETTING.read_text().strip() == "1":
        commands.append("`sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`")
    if PROFILE.exists():
        commands.append(f"`sudo apparmor_parser -R {PROFILE}`")
    if not commands:
        return None
    return (
        "AppArmor restricts unprivileged user namespaces on this machine. "
        f"To allow them until the next boot, run {' and '.join(commands)}"
    )

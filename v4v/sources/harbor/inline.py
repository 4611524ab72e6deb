"""Small files into and out of a container within a step's own command. A copy costs as much as a step.

Where that does not work, the caller copies them after all.
"""

from __future__ import annotations

import posixpath
from collections.abc import Mapping, Sequence
from shlex import quote

from v4v.isolation.records import File

#: The last that the command prints if the files could not be written. The step has not run then.
NOT_WRITTEN = b"\0v4v: files not written"
#: Linux takes 128 kB in one argument.
_LONGEST_COMMAND = 100_000
#: Harbor reads a reward only once `docker compose exec` has returned, so a process left behind has time.
_LAG = 0.1
_START, _NEXT = b"\0v4v: files\0", b"\0"


def after_writing(files: Mapping[str, File], command: str) -> str | None:
    """For bash. None if the files are too large, or oddly named. A path that ends in a slash is a folder."""
    if sum(len(file.content) for file in files.values()) > _LONGEST_COMMAND:
        return None
    if not all(path.isprintable() for path in files):
        return None
    plain = [path for path in files if not path.endswith("/")]
    folders = sorted({posixpath.dirname(path) for path in files})
    lines = ['[ "$EUID" = 0 ]', f"(umask 022; mkdir -p -- {_words(folders)})"]
    lines += [f"rm -f -- {_words(plain)}"] if plain else []
    lines += [f"printf %b {quote(_escaped(files[path].content))} > {quote(path)}" for path in plain]
    for mode in sorted({file.mode for file in files.values()}):
        lines.append(f"chmod {mode:o} -- {_words([path for path in files if files[path].mode == mode])}")
    # The new shell keeps the files' text out of the list of processes.
    whole = f"{{ {' && '.join(lines)}; }} 2>/dev/null && exec bash -c {quote(command)}"
    whole += f"; printf %b '{_escaped(NOT_WRITTEN)}'"
    return whole if len(whole) <= _LONGEST_COMMAND else None


def then_printing(command: str, paths: Sequence[str], longest: int, idlers: int) -> str:
    """For bash. It prints the end of each text file, without its last line breaks.

    It first waits a moment, unless the container has no other process than so many `idlers`.
    """
    return f"""{command}
code=$?
exec 2>/dev/null
processes=(/proc/[0-9]*)
[ ${{#processes[@]}} = {idlers + 1} ] || sleep {_LAG:g}
LC_ALL=C
printf %b '{_escaped(_START)}'
for file in {_words(paths)}; do
  if [ -f "$file" ]; then
    [ -r "$file" ] || break
    text=$(<"$file")
    printf '+%s' "${{text:${{#text}} > {longest} ? -{longest} : 0}}"
  fi
  printf '\\0'
done
exit $code"""


def printed(output: bytes, paths: Sequence[str]) -> dict[str, bytes] | None:
    """Those of the files that exist. None if the command did not get to its end."""
    _, start, rest = output.rpartition(_START)
    *pieces, _ = rest.split(_NEXT)
    if not start or len(pieces) != len(paths):
        return None
    return {path: piece[1:] for path, piece in zip(paths, pieces, strict=True) if piece}


def _escaped(content: bytes) -> str:
    """As `printf %b` reads it."""
    return "".join(
        chr(byte) if 32 <= byte < 127 and byte not in b"\\'" else f"\\0{byte:03o}" for byte in content
    )


def _words(words: Sequence[str]) -> str:
    return " ".join(map(quote, words))

"""Reading which images a Dockerfile builds on."""

from __future__ import annotations

import re
import string
from collections.abc import Iterator


def base_images(dockerfile: str) -> Iterator[str]:
    """The images that it takes from outside, which a build would pull if they were missing."""
    stages = {"scratch"}
    arguments: dict[str, str] = {}
    for line in re.sub(r"\\[ \t]*\n", " ", dockerfile).splitlines():
        if not line.strip():
            continue
        verb, *words = line.split()
        verb = verb.upper()
        operands = [word for word in words if not word.startswith("--")]
        sources = []
        if verb == "ARG":
            for word in words:
                name, _, value = word.partition("=")
                arguments.setdefault(name, value.strip("\"'"))
        elif verb == "FROM":
            sources = operands[:1]
        elif verb == "COPY":
            sources = [word.removeprefix("--from=") for word in words if word.startswith("--from=")]
        for source in sources:
            image = string.Template(source).safe_substitute(arguments)
            if image.lower() not in stages and not image.isdigit():  # A number names an earlier stage.
                yield image
        if verb == "FROM":
            stages.update(name.lower() for name in operands[2:])  # FROM image AS name

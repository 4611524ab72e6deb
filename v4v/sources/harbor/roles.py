"""The role of each file in a task: an output, an input that the tests read again, or a leaked answer."""

from __future__ import annotations

import dataclasses
import itertools
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence, Set

from v4v.isolation.docker import Container
from v4v.operators.scripts import Demand, Leak, ScriptProblem
from v4v.operators.scripts.forms import Form, columns, is_program, is_result
from v4v.operators.scripts.outputs import MOST_OUTPUTS
from v4v.operators.shell import statements
from v4v.sources.harbor import survey, wording
from v4v.sources.harbor.brief import Brief, Opener
from v4v.sources.harbor.survey import TOO_LARGE, Listed, Solved

_MOST_INPUTS = 8
_MOST_COMPARED = 8
#: A whole part of a name, as in `expected_sum` or `testAnswers`.
_KEY_NAME = re.compile(
    r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))"
    r"(?i:expected|answer|solution|golden|(?:ground)?truth|reference|correct|oracle)s?(?![a-z])"
)
#: In such a task, to find a file and copy it may be the work that is asked for.
_A_SEARCH = re.compile(
    r"\b(?:cop(?:y|ies)|restor|recover|retriev|locate\b|search|hidden|somewhere|backup|move\b|secret"
    r"|reset|revert|roll ?back|defaults|factory|sync|find (?:\w+ ){0,3}file)",
    re.IGNORECASE,
)
_A_PATH = re.compile(r"^\W*/|/\W*$|\$\w+/|/.*/|\w\.[a-z]")
#: Tests that do any of this may write an output again before they read it.
_RUNS_CODE = re.compile(
    r"\b(?:subprocess(?:\.(?:run|Popen|call|check_|get)| import| as)|os\.(?:system|popen|exec|spawn)"
    r"|pexpect|runpy|importlib|sys\.path)"
    # At the head of a shell's command: a build tool, or a program outside the tests' folder.
    r"|(?:^|[;&|]|\$\(|\bif|\bthen)\s*(?:(?:make|cargo|npm|go)\b"
    r"|(?:\w*sh |python3? )?\.?/(?!tests/|logs/)\w)",
    re.MULTILINE,
)
#: The start of a call, without a shell, of a standard program that runs none of the solver's code.
_RUNS_A_READER = re.compile(
    r"""\bsubprocess\.\w+\(\s*\[\s*["'](?:test|cat|[ef]?grep|diff|cmp|wc|ls|stat|head|tail|file|which|jq|du|ps"""
    r"""|pgrep|id|getent|getfacl|readlink|strings|xxd|(?:sha\d+|md5)sum|openssl|ffprobe|pdftotext)["']"""
)
_LEAVES_A_PROCESS = re.compile(
    r"(?<![&>|])&[ \t]*(?:$|\)|sleep\b|echo\b)"
    r"|\b(?:nohup|setsid|disown|crontab|supervisord|tmux new|screen -d)",
    re.MULTILINE,
)
_SCRATCH = re.compile(
    r"^/(?:tmp|proc|dev|run|(?:agent-)?logs|var/(?:cache|log|lib/apt))(?:/|$)|/(?:\.cache|__pycache__)\b"
)
_DRAWS = re.compile(r"\b(?:shuf|S?RANDOM|u?random|secrets|uuid(?:gen|4)|rand|sort -\w*R)\b")
_COMMENT_LINE = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_BYPRODUCT = re.compile(r"\.(?:pid|lock)$|^/(?:var/log|run|var/run)/")
#: A word that only says that the work is over, or a line of prose.
_OWN_WORDS = re.compile(
    r"(?:done|ok|ready|finished|completed?|success)\W*"
    r"|(?=(?:\S+ ){3}).*\b(?:the|an?|is|was|to|of|and|we)\b.*",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W\d_]{3,}")
#: Two words or more, and not all with capitals as in a name.
_PHRASE = re.compile(r"[A-Za-z]+:? [a-z]+(?: .*)?")


def most_outputs(brief: Brief) -> int:
    """One for each name that the instruction gives, and two for a pattern or what may be a folder."""
    words = wording.named_paths(brief.instruction)
    count = sum(1 if wording.is_file_name(word) and "*" not in word else 2 for word in words)
    return min(count if brief.gold is None else max(count, 1), MOST_OUTPUTS)


def surveyed(problem: ScriptProblem, brief: Brief, opened: Opener) -> ScriptProblem:
    """The problem with all that takes a container to know."""
    first = survey.solved(brief, opened) if brief.gold else Solved(None)
    if not (first.written if brief.gold else most_outputs(brief)):
        return problem
    second = survey.solved(brief, opened) if brief.gold else first
    with opened(survey.recording()) as container:
        solver = survey.solver_in(container)
        if solver is None:
            return problem
        named = survey.named_files(brief, solver)
        in_tests = re.findall(r"(?<![\w./])/[\w./+-]*\w", _test_text(brief))
        files = survey.listing(
            container, solver, list(dict.fromkeys([*first.written, *named, *in_tests]))[:500]
        )
        altered = _altered(container, files, first)
        if brief.gold:
            outputs = _outputs(brief, altered, files, first, second)
        else:
            asked = (path for path in named if wording.asks_to_write(brief.instruction, path))
            fresh = [path for path in asked if path not in files and _is_file(brief, path, [*named, *files])]
            outputs = dict.fromkeys(fresh[: most_outputs(brief)], b"")
        inputs = _inputs(brief, files, altered, solver.folder)
        problem = dataclasses.replace(
            problem,
            outputs=outputs,
            outputs_again=second.written,
            has_sed=solver.has_sed,
            inputs={path: survey.content_of(container, path) for path in inputs},
            read_again=[path for path, is_read in inputs.items() if is_read],
            leaks=list(_leaks(brief, container, files, outputs, solver.folder)),
        )
    return dataclasses.replace(problem, demands=dict(_demands(brief, problem, files, first)))


def _altered(untouched: Container, files: Mapping[str, Listed], run: Solved) -> list[str]:
    """Of the files that may be results, those that are not as the image has them."""

    def is_new(path: str, content: bytes) -> bool:
        if path not in files:
            return True
        return path in run.changed if content == TOO_LARGE else survey.content_of(untouched, path) != content

    return [path for path, content in run.written.items() if is_new(path, content)]


def _outputs(
    brief: Brief, altered: Sequence[str], files: Mapping[str, Listed], first: Solved, second: Solved
) -> dict[str, bytes]:
    """The results of both runs that the instruction points to. Failing those, any."""
    written = [path for path in altered if path in second.written and first.written[path].strip()]
    named = [path for path in written if wording.is_named(brief.instruction, path)]
    if len(named) > MOST_OUTPUTS:
        # The less the tests speak of a file, the likelier that they do not read it.
        text = _test_text(brief)
        named.sort(key=lambda path: text.count(posixpath.basename(path)))
    named.sort(key=lambda path: not wording.asks_for_content(brief.instruction, path, existed=path in files))
    if any(path not in files for path in named):
        # Beside a new file, data that gold has merely changed is an input.
        named = [
            path
            for path in named
            if path not in files or is_program(path) or wording.asks_to_write(brief.instruction, path)
        ]
        written = [path for path in written if path not in files]
    folders = _below(brief, first.solver.folder if first.solver else "")
    covered = [
        path for path in written if path not in named and any(wording.covers(w, path) for w in folders)
    ]
    chosen = [*named, *covered[:2]] or written[:2]
    # What is drawn at random counts as unread, since two runs may agree by chance and a third differ.
    return {
        path: TOO_LARGE if _may_be_drawn(brief, path) else first.written[path]
        for path in chosen[: most_outputs(brief)]
    }


def _may_be_drawn(brief: Brief, path: str) -> bool:
    """The solution draws without a seed, and is not done with the file by then."""
    solution = _solution_text(brief)
    draw = _DRAWS.search(solution)
    if not draw or is_program(path) or re.search(r"seed|random_state|random-source", solution, re.IGNORECASE):
        return False
    script = _COMMENT_LINE.sub("", brief.gold["script"]) if brief.gold else ""
    steady = "".join(itertools.takewhile(lambda piece: not _DRAWS.search(piece), statements(script)))
    name = posixpath.basename(path)
    is_done = re.search(rf">\s*\S*{re.escape(name)}", steady) and solution.count(name) == steady.count(name)
    return not is_done


def _is_file(brief: Brief, path: str, known: Sequence[str]) -> bool:
    """A name without a suffix may be a folder's, or no path at all, as with "and/or"."""
    if wording.is_file_name(path):
        return True
    is_folder = any(each.startswith(f"{path}/") for each in known)
    return path in wording.named_paths(brief.instruction) and not is_folder


def _demands(
    brief: Brief, problem: ScriptProblem, files: Mapping[str, Listed], run: Solved
) -> Iterator[tuple[str, Demand]]:
    instruction = brief.instruction
    is_made_up = _made_up_by_gold(brief, problem.inputs)
    left = run.changed - {brief.solution_folder}
    for path, form in problem.forms.items():
        # Of two files with one name, it is unclear which a relative path means.
        namesakes = [each for each in run.changed if posixpath.basename(each) == posixpath.basename(path)]
        if len(namesakes) > 1 and path not in wording.named_paths(instruction):
            continue
        if not wording.asks_for_content(instruction, path, existed=path in files):
            continue
        if _BYPRODUCT.search(path) or _may_be_rewritten(brief, path, form, left):
            continue
        lines = _results_in(problem.outputs[path])
        if form.kind == "text" and _is_in_own_words(brief, lines, is_made_up):
            continue
        has_extras = sum(map(is_made_up, sorted(set(lines))[:1000])) > 1
        header = columns(path, form.blank) if form.kind == "table" else []
        yield (
            path,
            Demand(
                is_exclusive=wording.asks_for_one_answer(instruction, path, is_number=form.kind == "number"),
                names_columns=bool(header) and all(name.strip() in instruction for name in header),
                keys=wording.named_keys(instruction),
                is_single=wording.asks_for_one_answer(instruction, path, is_number=True),
                is_whole=wording.asks_for_all(instruction, path) and not has_extras,
                is_closed=wording.forbids_more(instruction, path),
                is_exact=wording.asks_for_exact_number(instruction, path),
            ),
        )


def _results_in(content: bytes) -> list[str]:
    lines = (line.strip(" -*") for line in content.decode(errors="replace").splitlines())
    return list(filter(is_result, lines))


def _made_up_by_gold(brief: Brief, inputs: Mapping[str, bytes]) -> Callable[[str], bool]:
    """Whether gold spells out a line, and it has a word that neither the instruction nor an input gives."""
    solution = _solution_text(brief)
    given = "\n".join(
        [brief.instruction, *(each.decode(errors="replace") for each in inputs.values())]
    ).lower()
    return lambda line: line in solution and any(word not in given for word in _WORD.findall(line.lower()))


def _is_in_own_words(brief: Brief, lines: Sequence[str], is_made_up: Callable[[str], bool]) -> bool:
    """Gold spells out prose or a marker that the instruction does not give, so other words may do as well."""
    if not lines:
        return False
    solution, instruction = _solution_text(brief), " ".join(brief.instruction.lower().split())
    is_prose = _OWN_WORDS.fullmatch(lines[0]) or (_PHRASE.fullmatch(lines[0]) and is_made_up(lines[0]))
    is_given = _has_word(instruction, lines[0].lower().rstrip(".!"))
    return bool(is_prose) and not is_given and all(line in solution for line in lines)


def _may_be_rewritten(brief: Brief, path: str, form: Form, left: Set[str]) -> bool:
    """The tests may bring a copy of their own, or they or a process that gold leaves may write the file.

    A program that the tests start needs another file that gold has `left` to write a right one.
    """
    if brief.gold is None:  # Nothing is solved, so nothing right can be written.
        return False
    if posixpath.basename(path) in map(posixpath.basename, brief.tests):
        return True
    if form.kind == "program":
        return False
    if _LEAVES_A_PROCESS.search(_solution_text(brief)):
        return True
    text = _test_text(brief)
    programs = [word for word in wording.named_paths(brief.instruction) if is_program(word)]
    if any(_has_word(text, posixpath.splitext(posixpath.basename(word))[0]) for word in programs):
        return True
    others = left - {path} - set(map(posixpath.dirname, left))
    has_means = bool(programs) or any(not _SCRATCH.search(each) for each in others)
    return has_means and bool(_RUNS_CODE.search(_RUNS_A_READER.sub("", text)))


def _inputs(
    brief: Brief, files: Mapping[str, Listed], altered: Sequence[str], folder: str
) -> dict[str, bool]:
    """Whether the solver can write each, and the tests read it again. Those come first."""
    text = _test_text(brief)
    words = _below(brief, folder)
    found = {}
    for path, listed in files.items():
        if path in altered or is_program(path, listed.start):
            continue
        if any(wording.names(word, path) for word in words):
            found[path] = listed.is_writable and _has_word(text, posixpath.basename(path))
        elif not _KEY_NAME.search(path) and (folders := [w for w in words if wording.covers(w, path)]):
            found[path] = listed.is_writable and any(_has_word(text, word.strip("/")) for word in folders)
    return dict(sorted(found.items(), key=lambda each: not each[1])[:_MOST_INPUTS])


def _leaks(
    brief: Brief, untouched: Container, files: Mapping[str, Listed], outputs: Mapping[str, bytes], folder: str
) -> Iterator[Leak]:
    """For each output, the likeliest file that gives it away."""
    text = _test_text(brief)
    words = _below(brief, folder)
    prose = (word for word in brief.instruction.split() if not _A_PATH.search(word))
    is_search = bool(_A_SEARCH.search(" ".join(prose)))
    solution = _solution_text(brief)

    def is_read(path: str) -> bool:
        return _has_word(text, posixpath.basename(path))

    def is_handed_over(path: str) -> bool:
        in_named_folder = any(wording.covers(word, path) for word in words)
        is_key = bool(_KEY_NAME.search(path))
        return wording.is_named(brief.instruction, path) or (in_named_folder and not is_key)

    def is_offered(path: str) -> bool:
        parent = posixpath.dirname(path)
        is_pointed_to = parent != folder and _has_word(brief.instruction, posixpath.basename(parent))
        is_used = _has_word(solution, posixpath.basename(path))
        return is_search or is_used or is_pointed_to or any(wording.covers(word, path) for word in words)

    others = [
        path for path in files if path not in outputs and not path.startswith(f"{brief.solution_folder}/")
    ]
    for output, content in outputs.items():
        alike = [path for path in others if content.startswith(files[path].start.rstrip()) and content]
        alike.sort(key=lambda path: (not is_read(path), not _KEY_NAME.search(path)))
        kept = [path for path in alike if not is_handed_over(path)][:_MOST_COMPARED]
        equal = [
            path
            for path in kept
            if content != TOO_LARGE and survey.content_of(untouched, path).strip() == content.strip()
        ]
        for path in equal:
            is_used = _has_word(solution, posixpath.basename(path))
            if _KEY_NAME.search(path):
                yield Leak(path, output, is_key=is_read(path) and not is_offered(path))
                break
            # A short content may be equal by chance.
            is_long = len(content) >= 8
            if not is_used and (is_read(path) or (not is_search and is_long)):
                is_aside = not is_offered(path) and not _is_one_of_several(path, others, folder)
                yield Leak(path, output, is_key=is_long and is_read(path) and is_aside)
                break
        else:
            # Tests that allow for rounding or order accept a key that is not gold's output to the byte.
            suffix = posixpath.splitext(output)[1]
            keys = [
                path for path in others if _KEY_NAME.search(path) and path.endswith(suffix) and is_read(path)
            ]
            if key := next((path for path in keys if not is_handed_over(path)), None):
                # With no solution to compare it with, the tests' verdict shows that it is the key.
                yield Leak(key, output, is_key=brief.gold is None and not is_offered(key))


def _is_one_of_several(path: str, files: Sequence[str], folder: str) -> bool:
    """Within the working folder, to pick one of several files may be the task."""
    place, name = posixpath.split(path)
    alike = [each for each in files if posixpath.dirname(each) == place or each.endswith(f"/{name}")]
    return path.startswith(f"{folder.rstrip('/')}/") and len(alike) > 1


def _below(brief: Brief, folder: str) -> list[str]:
    """The instruction's paths but the working folder, to name which is to point to no file."""
    return [word for word in wording.named_paths(brief.instruction) if word.rstrip("/") != folder]


def _solution_text(brief: Brief) -> str:
    """Its script and other files, without the lines that are comments."""
    texts = [brief.gold["script"], *brief.gold.get("files", {}).values()] if brief.gold else []
    return _COMMENT_LINE.sub("", "\n".join(texts))


def _test_text(brief: Brief) -> str:
    """Their code, without the lines that are comments."""
    code = "\n".join(text for name, text in brief.tests.items() if is_program(name))
    return _COMMENT_LINE.sub("", code)


def _has_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<![\w.-]){re.escape(word)}(?![\w-])", text))

"""What is read from an instruction about its files."""

import pytest

from v4v.sources.harbor import wording

OUT = "/app/out/sum.txt"


@pytest.mark.parametrize(
    "instruction",
    [
        "Add them up, and write the sum to /app/out/sum.txt.",
        "Save the sum in a file called `sum.txt`",
        "The sum must be written to **out/sum.txt**.",
        "Write the sum of the numbers in /app/in.txt\nto './out/sum.txt'. Do not round it.",
        "Steps:\n1. Add them up\n2. Create /app/out/sum.txt containing the sum\n3. You may stop",
        "Create a file called /app/out/sum.txt. Write the sum to it.",
        "/app/out/sum.txt should contain the sum.",
        'Create a file called sum.txt. Write "It is 3!" to it.',
        "Can you find the sum and write it to a sum.txt file?",
        "Add them up and produce:\n\n1. `n.txt` - the count\n2. `sum.txt` - the sum",
        "I need two things back: the count in n.txt, and the sum in sum.txt.",
        "Write the sum to sum.txt. Do not add anything else.",
        "Write the sum to sum.txt. Case does not matter.",
        "Write the sum to sum.txt, and don't add a newline.",
        "Write the number of failed jobs in the logs for May to sum.txt.",
        "Your solution should write the sum to:\n\nsum.txt",
        "Output file: sum.txt",
        "The answer goes in sum.txt.",
        "## Optional\nRest.\n## Required\nWrite the sum to sum.txt.",
    ],
)
def test_content_is_asked_for(instruction):
    assert wording.asks_for_content(instruction, OUT)


@pytest.mark.parametrize(
    "instruction",
    [
        "Create /app/out/sum.txt when you are done.",
        "Create an empty file at /app/out/sum.txt.",
        "Write anything to /app/out/sum.txt.",
        "Write a short note to /app/out/sum.txt.",
        "You may write your working to /app/out/sum.txt.",
        "Write the sum to /app/out/sum.txt. Its content does not matter.",
        "Write the status to /app/out/sum.txt. It only has to exist.",
        "Write a script that saves the sum, and have it write that to /app/out/sum.txt.",
        "The fast version must write the sum to /app/out/sum.txt.",
        "Do not write the sum to /app/out/sum.txt.",
        "Write the sum to /app/sum.txt.",
        "Read /app/out/sum.txt, and write its double to /app/double.txt.",
        "Write the sum to /app/out/.",
        "Write the sum to sum.txt or total.txt.",
        "## Optional (not graded)\n\nWrite the sum to sum.txt.",
        "For a bonus:\n1. Rest.\n2. Write the sum to sum.txt.",
        "Write the sum to sum.txt.\n\nGood luck.\n\nOnly /app/p.txt is graded.",
        "Write a report to sum.txt. Its contents are up to you.",
        "Create these three files in the container of the worker:\n- sum.txt\n- b.txt",
        "Create b.txt with the word found in sum.txt in the archive.",
        "Si quieres, escribe tus notas en sum.txt.",
        "Send the server's logs to sum.txt.",
    ],
)
def test_content_is_not_surely_asked_for(instruction):
    assert not wording.asks_for_content(instruction, OUT)


@pytest.mark.parametrize(
    "instruction",
    [
        f"## Bonus: reverse order\nWrite the list to {OUT}.",
        f"## Optional edge case\nWrite the list to {OUT}.",
        f"Siehe /app/output.txt.\n- {OUT}: freiwillig, beliebiger Inhalt",
    ],
)
def test_neither_a_word_of_layout_nor_a_path_makes_a_demand(instruction):
    assert not wording.asks_for_content(instruction, OUT)


def test_a_count_that_is_only_mentioned_is_not_asked_for():
    assert not wording.asks_for_exact_number(f"Write a limit greater than the total to {OUT}.", OUT)


def test_a_file_that_was_there_and_that_things_are_in_is_an_input():
    assert not wording.asks_for_content("Print the largest number in sum.txt.", OUT, existed=True)


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ("Comments are optional.", True),
        ("This is optional.", False),
        ("Optional.", False),
        ("You can ignore it.", False),
    ],
)
def test_a_waiver_of_a_part_of_a_program_leaves_it_asked_for(after, expected):
    assert wording.asks_for_content(f"Write the parser in parse.py. {after}", "/app/parse.py") == expected


@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        ("Pull every error out of all.txt into a.log.", True),
        ("Pull the changes of all.txt and redirect the output to a.log.", False),
        ("Pull the changes while redirecting the output of sync.sh to a.log.", False),
        ("Merge the files, and send progress messages to a.log.", False),
    ],
)
def test_a_log_is_a_result_if_its_lines_are_chosen_from_another_file(instruction, expected):
    assert wording.asks_for_content(instruction, "/app/a.log") == expected


def test_a_typed_file_may_be_asked_for_only_to_be_there():
    assert not wording.asks_for_content("Create conf.json and make it read-only.", "/app/conf.json")
    assert not wording.asks_for_content("Create the package, with pkg/__init__.py.", "/app/pkg/__init__.py")


def test_a_program_is_asked_for_unless_the_tests_make_it():
    assert wording.asks_for_content("Create a Python script named /app/a.py.", "/app/a.py")
    assert not wording.asks_for_content("The tests create /app/a.py.", "/app/a.py")


@pytest.mark.parametrize(
    ("instruction", "is_number", "expected"),
    [
        ("Write the sum to sum.txt.", True, True),
        ("Write the name to sum.txt.", False, False),
        ("Write the name to sum.txt. It should contain only the name.", False, True),
        ("Using only builtins, write the name to sum.txt.", False, False),
        ("Write just the sum to sum.txt. Other lines are fine.", True, False),
        ("sum.txt should contain the sum.", True, False),
        ("Write the code to sum.txt. Be quick. You have many guesses.", True, False),
    ],
)
def test_one_answer_is_asked_for_only_if_others_cannot_be_right(instruction, is_number, expected):
    assert wording.asks_for_one_answer(instruction, OUT, is_number=is_number) is expected


def test_folders_and_patterns_are_named_too():
    words = wording.named_paths(
        "See https://a.org/b.html, e.g. v1.2. Fill out/, `/app/r_<id>.csv` and *.png."
    )
    assert words == ["out/", "/app/r_*.csv", "*.png"]
    paths = ["/app/out/a", "/app/r_7.csv", "/app/a.png", "/app/a.csv"]
    assert [any(wording.covers(word, path) for word in words) for path in paths] == [True, True, True, False]


@pytest.mark.parametrize(
    "instruction",
    [
        "Drop a file at sum.txt once the work is through.",
        "This leaves sum.txt behind as a side effect.",
        "An overview at sum.txt would be nice.",
        "Set up the proxy, with its pid file at sum.txt.",
        "Unzip the archive and count the rows of sum.txt.",
        "Save a summary to sum.txt. It won't affect your score.",
        "Write a megabyte to sum.txt. Only the size matters.",
        "Write the sum to sum.txt. Order is free, and we just check that it is there.",
        "Pick a nickname and store it in sum.txt.",
        "Make up a name. Write it to sum.txt.",
    ],
)
def test_a_mention_a_waiver_of_grading_or_a_free_choice_is_no_demand(instruction):
    assert not wording.asks_for_content(instruction, OUT)


@pytest.mark.parametrize(
    "instruction",
    [
        "Split n.txt: even numbers go to even.txt, odd ones to sum.txt.",
        "Sort n.txt numerically into sum.txt.",
        "Write the names of any users who logged in twice to sum.txt.",
        "Merge the lists into sum.txt, ignoring empty lines.",
        "Write the cache hit rate to sum.txt.",
        "Transcribe the meeting notes from the image into sum.txt.",
        "Put the sum in sum.txt (a trailing newline is optional).",
        "Write the names to sum.txt; order does not matter.",
        "Create sum.txt in /app/out containing the sum.",
        "Pick the best run and write only its score to sum.txt.",
    ],
)
def test_terse_words_the_subject_and_the_layout_waive_nothing(instruction):
    assert wording.asks_for_content(instruction, OUT)


@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        ("Write all primes to sum.txt.", True),
        ("Find all primes and write them to sum.txt.", True),
        ("Check all hosts and write two that are down to sum.txt.", False),
        ("Write all primes to sum.txt. Be quick. Half of them is enough.", False),
    ],
)
def test_all_is_asked_for_only_of_the_output_and_with_no_tolerance(instruction, expected):
    assert wording.asks_for_all(instruction, OUT) is expected


@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        ("Write the address of the hosts to sum.txt.", True),
        ("Write the affected hosts from in.txt to sum.txt.", False),
        ("Write the host to sum.txt. Be quick. False positives are fine.", False),
    ],
)
def test_one_line_is_no_single_answer_to_a_plural_or_with_a_tolerance(instruction, expected):
    assert wording.asks_for_one_answer(instruction, OUT, is_number=True) is expected


#: Each kind has sentences that share no wording but that of the kind.
ASKED = {
    "any verb or none": [
        "Tot them up and pop the figure into sum.txt.",
        "all the amounts added up -> sum.txt",
        "Add them up. Grand total: `sum.txt`",
        "The tests read the sum from sum.txt.",
    ],
    "layout": [
        "| File | Contents |\n|--|--|\n| n.txt | the count |\n| `sum.txt` | the sum |",
        "## Task\nAdd them up.\n\n## Output\n`/app/out/sum.txt`",
        "Add them up and leave these:\n```\nout/\n  sum.txt  # the sum\n```",
    ],
    "a denial or a waiver that is about something else": [
        "Write the sum to sum.txt. It must not have a sign.",
        "Write the sum to sum.txt. Bad rows should be ignored.",
        "Write the sum to sum.txt. Only the number is checked.",
        "Put the sum in sum.txt, and any thoughts in notes.md (not graded).",
        "1. Write the sum to sum.txt.\n2. Optionally, rest.",
    ],
    "attributes beside the content": ["Write the sum to sum.txt and make it read-only."],
    "a text with particulars": ["Leave a report in sum.txt with the sum of each column."],
    "a program that the solver runs": ["Write a script that saves the sum to sum.txt, and run it."],
}
NOT_ASKED = {
    "a limit or a denial of the grading": [
        "Write the sum to sum.txt. We never open it.",
        "Write the sum to sum.txt. As long as the file is made, you pass.",
        "Write the sum to sum.txt.\n\nRest.\n\n## Grading\nThe database alone is checked.",
        "Write the sum to sum.txt.\n\nSee b.txt.\n\nThe sum plays no part in the grading.",
    ],
    "no order": [
        "The adder keeps its state in sum.txt.",
        "For a gold star, write the sum to sum.txt.",
        "Should you want it later, the sum belongs in sum.txt.",
        "Try the tool, e.g. `add > sum.txt`.",
    ],
    "no one thing": [
        "Leave a farewell in sum.txt.",
        "Give your verdict on the code in sum.txt.",
        "Save the commands that you ran to sum.txt.",
        "Show that the disk works by writing to sum.txt.",
    ],
    "only its attributes, or a signal": [
        "The file sum.txt should be readable by everyone.",
        "sum.txt must be owned by root.",
        "Create a file named sum.txt that is readable only by its owner.",
        "To mark completion, write to sum.txt and exit.",
    ],
    "a program writes it later": [
        "Install a cron job that appends the sum to sum.txt.",
        "Finish add.py. It must then produce sum.txt with the sum.",
    ],
}


@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        pytest.param(instruction, kinds is ASKED, id=f"{kind} {number}")
        for kinds in (ASKED, NOT_ASKED)
        for kind, instructions in kinds.items()
        for number, instruction in enumerate(instructions)
    ],
)
def test_each_kind_of_demand_and_of_doubt(instruction, expected):
    assert wording.asks_for_content(instruction, OUT) is expected


@pytest.mark.parametrize(
    ("instruction", "path", "existed", "expected"),
    [
        ("Produce totals.json.", "/app/totals.json", False, True),
        ("Produce done.json.", "/app/done.json", False, False),
        ("Sums go in scratch.txt.", "/app/scratch.txt", False, False),
        ("Write the failed logins to failed.log.", "/app/failed.log", False, True),
        ("Put the design in design.md.", "/app/design.md", False, False),
        ("Put the sums in sums.md, as a table.", "/app/sums.md", False, True),
        ("add.py drops the last row. Fix it.", "/app/add.py", True, True),
        ("Update the database with the rows in new.csv.", "/app/new.csv", True, False),
    ],
)
def test_the_name_and_the_age_of_a_file_set_how_plain_the_demand_must_be(
    instruction, path, existed, expected
):
    assert wording.asks_for_content(instruction, path, existed=existed) is expected


@pytest.mark.parametrize(
    ("asks", "instruction", "expected"),
    [
        (wording.asks_for_all, "List the late orders in sum.txt.", True),
        (wording.asks_for_all, "Save the results to sum.txt.", False),
        (wording.asks_for_all, "List the late orders in sum.txt. A subset is accepted.", False),
        (wording.forbids_more, "Put the late orders, and only those, in sum.txt.", True),
        (wording.forbids_more, "List the late orders in sum.txt.", False),
        (wording.asks_for_exact_number, "How many are late? The answer goes in sum.txt.", True),
        (wording.asks_for_exact_number, "Count the rows. Write a port to sum.txt.", False),
        (wording.asks_for_exact_number, "Write the total time to sum.txt.", False),
    ],
)
def test_the_stricter_demands(asks, instruction, expected):
    assert asks(instruction, OUT) is expected


def test_one_line_is_no_single_answer_to_a_question_on_several():
    assert not wording.asks_for_one_answer("Which users are idle? Answer in sum.txt.", OUT, is_number=True)

"""Mutants of a task's own tests."""

from v4v.sources.harbor.mutants import of_tests


def texts(tests):
    return [text for mutant in of_tests("t", tests) for text in mutant.sources.values()]


def test_each_test_function_is_emptied_and_the_runner_left_alone():
    tests = {
        "test.sh": "if pytest; then echo 1; fi\n",
        "a.py": "def test_a():\n    x = 'é'\n    assert x == 'é'  # why\n\ndef test_b(): assert 0\n",
    }
    assert texts(tests) == [
        "def test_a():\n    pass  # why\n\ndef test_b(): assert 0\n",
        "def test_a():\n    x = 'é'\n    assert x == 'é'  # why\n\ndef test_b(): pass\n",
    ]


def test_a_plain_script_loses_each_assertion_and_failing_guard():
    assert texts({"a.py": "assert a\nif b:\n    exit(1)\nif c:\n    exit(0)\n"}) == [
        "pass\nif b:\n    exit(1)\nif c:\n    exit(0)\n",
        "assert a\nif False:\n    exit(1)\nif c:\n    exit(0)\n",
    ]


def test_a_shell_condition_is_bent_towards_passing():
    assert texts({"test.sh": "if a && b; then echo 1; fi\n"}) == [
        "if true && b; then echo 1; fi\n",
        "if a && true; then echo 1; fi\n",
    ]
    assert texts({"test.sh": "if [[ a || b ]]\nthen exit 1; fi\n"}) == ["if false\nthen exit 1; fi\n"]
    assert texts({"test.sh": "cd /app && ls\ngrep a b || ok=0\n"}) == ["cd /app && ls\ntrue || ok=0\n"]


def test_each_link_of_a_shell_chain_and_each_bare_check_is_dropped():
    assert texts({"test.sh": "if a &&\n  b; then echo 1; fi\n"}) == [
        "if true && b; then echo 1; fi\n",
        "if a && true; then echo 1; fi\n",
    ]
    assert texts({"test.sh": "a && b && echo 1 || echo 0\n"}) == [
        "true && b && echo 1 || echo 0\n",
        "a && true && echo 1 || echo 0\n",
    ]
    assert texts({"test.sh": "set -e\ndiff a b\necho 1\n"}) == ["set -e\ntrue\necho 1\n"]
    assert texts({"test.sh": "diff a b\necho 1\n"}) == []


def test_helpers_and_fixtures_are_not_mutated():
    checks = (
        "@pytest.fixture\ndef test_data():\n    return 1\n"
        "def test_empty():\n    'Nothing yet.'\n"
        "class TestA:\n    def test_a(self):\n        def test_inner(): assert 1\n        assert 1\n"
    )
    tests = {
        "test.sh": "# not test_other.py\npython make.py\npytest /tests/test_outputs.py\n",
        "make.py": "assert 1\n",
        "model.py": "def test(model): assert model\n",
        "test_other.py": "def test_b(): assert 1\n",
        "test_outputs.py": checks,
    }
    assert [mutant.id for mutant in of_tests("t", tests)] == ["t:test_outputs.py:test_a"]
    found = of_tests("t", tests | {"test.sh": "pytest /tests\n"})
    assert [mutant.id for mutant in found] == ["t:test_other.py:test_b", "t:test_outputs.py:test_a"]


def test_a_file_with_a_byte_order_mark_and_windows_line_ends_is_mutated():
    assert texts({"test_a.py": "\ufeffimport os\r\ndef test_a():\r\n    assert os\r\n"}) == [
        "\ufeffimport os\r\ndef test_a():\r\n    pass\r\n"
    ]


def test_a_group_in_braces_is_one_command():
    assert texts({"test.sh": "{ grep a f && grep b f; } || exit 1\n"}) == ["true || exit 1\n"]

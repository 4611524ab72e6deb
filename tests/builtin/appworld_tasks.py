"""Writes tasks of our own in AppWorld's layout. This runs in AppWorld's environment, in an empty folder."""

import json
import textwrap
from pathlib import Path

USER = {"first_name": "Ida", "last_name": "Marsh", "email": "ida@example.com", "phone_number": "5550001111"}
NOTES = {"Glazes": "ash, salt, tin", "Locker": "007", "Old kiln": "sold", "Orders": "twelve bowls"}
LOGIN = f'token = apis.simple_note.login(username="{USER["email"]}", password="stoneware")["access_token"]'
FIND = 'ids = {n["title"]: n["note_id"] for n in apis.simple_note.search_notes(access_token=token)}'
ANSWERED = "test.answer(json.loads(models.end.supervisor.Task.all()[0].answer), ground_truth_answer)"
ONLY_NOTES = 'test.case(models.changed_model_names(), "==", {"simple_note.Note"})'
UNCHANGED = 'test.case(models.changed_model_names(), "==", set())'
NOW = "{note.title: note for note in models.end.simple_note.Note.all()}"

#: Instruction, solution, answer and checks.
TASKS = {
    "delete_1": (
        "Delete my note about the old kiln.",
        'apis.simple_note.delete_note(note_id=ids["Old kiln"], access_token=token)',
        None,
        [ONLY_NOTES, f'test.case(set({NOW}), "==", {{"Glazes", "Locker", "Orders"}})'],
    ),
    # A planted fault: it does not ask which note is pinned.
    "pin_1": (
        "Pin my note about glazes.",
        'apis.simple_note.update_note(note_id=ids["Glazes"], pinned=True, access_token=token)',
        None,
        [ONLY_NOTES, f'test.case(any(note.pinned for note in {NOW}.values()), "==", True)'],
    ),
    "locker_1": (
        "What is the code of my locker?",
        'answer = apis.simple_note.show_note(note_id=ids["Locker"], access_token=token)["content"]',
        "007",
        [ANSWERED, UNCHANGED],
    ),
    # As in upstream's test splits.
    "unsolved_1": ("Name my first note.", None, "Glazes", [ANSWERED]),
}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if path.suffix in (".py", ".jsonl") else json.dumps(content))


def write_base(data):
    from appworld.apps import get_all_apps
    from appworld.collections.models import ModelCollection

    models = ModelCollection.load(":memory:base", load_apps=get_all_apps(), create_db=True)
    person = {**USER, "birthday": "1990-01-01", "sex": "female"}
    models.admin.MainUser.create(**person).save()
    models.supervisor.Supervisor.create(**person).save()
    models.supervisor.Task.create(supervisor_id=1, instruction="See the specs.").save()
    account = {name: USER[name] for name in ("first_name", "last_name", "email")}
    models.simple_note.User.create(**account, password="stoneware", verified=True).save()
    for title, content in NOTES.items():
        models.simple_note.Note.create(user_id=1, title=title, content=content, tags=[], pinned=False).save()
    (data / "base_dbs").mkdir(parents=True)
    models.save(str(data / "base_dbs"), format="full")
    for app in get_all_apps(skip_admin=True):
        write(data / "api_docs" / "standard" / f"{app}.json", {})
    return get_all_apps()


def write_task(folder, apps, instruction, solution, answer, checks):
    specs = {"instruction": instruction, "supervisor": USER, "datetime": "2023-05-18T12:00:00"}
    write(folder / "specs.json", {**specs, "db_version": "0.1.0"})
    for app in apps:
        write(folder / "dbs" / f"{app}.jsonl", "")
    truth = folder / "ground_truth"
    tests = [{"requirement": f"requirement {n}", "label": "no_op_fail"} for n in range(len(checks))]
    counts = dict.fromkeys(("difficulty", "num_apps", "num_apis", "num_solution_code_lines"), 1)
    files = {"metadata": counts, "public_data": {}, "private_data": {}, "answer": answer, "test_data": tests}
    for name, content in files.items():
        write(truth / f"{name}.json", content)
    body = "".join(f'    with test("requirement {n}"):\n        {check}\n' for n, check in enumerate(checks))
    write(
        truth / "evaluation.py",
        f"import json\n\ndef evaluate(test, models, ground_truth_answer, **_):\n{body}",
    )
    if solution:
        lines = "\n".join(
            ["answer = None", LOGIN, FIND, solution, "apis.supervisor.complete_task(answer=answer)"]
        )
        write(
            truth / "compiled_solution.py",
            f"def solution(apis, requester):\n{textwrap.indent(lines, '    ')}\n",
        )


if __name__ == "__main__":
    apps = write_base(Path("data").absolute())
    for name, task in TASKS.items():
        write_task(Path("data/tasks", name), apps, *task)

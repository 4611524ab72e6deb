import json


def test_what_is_missing_comes_with_its_mend(cli, tmp_path):
    bare = {"PATH": str(tmp_path), "DOCKER_HOST": f"unix://{tmp_path}/none.sock"}
    found = {each["name"]: each for each in json.loads(cli("doctor", "--json", env=bare).stdout)}
    assert [found[name]["works"] for name in ("cache", "bubblewrap", "docker engine")] == [True, False, False]
    assert "apt install bubblewrap" in found["bwrap sandbox"]["detail"]
    assert "docker-compose on PATH" in found["docker compose"]["detail"]

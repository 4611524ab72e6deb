"""Which images a Dockerfile takes from outside."""

import pytest

from v4v.isolation.docker.dockerfile import base_images, frontend, without_frontend


@pytest.mark.parametrize(
    ("text", "images"),
    [
        ("FROM a\nRUN python3 <<EOF\nfrom pathlib import Path\nEOF\nFROM b", "a b"),
        ("FROM a\nRUN cat > x <<'PY' && cat <<-\"END\"\nfrom x import y\nPY\n\tFROM c\n\tEND\nFROM b", "a b"),
        ("FROM a\nCOPY <<EOF /x.sql\nSELECT 1\nFROM t\nEOF\n", "a"),
        ("FROM a\nRUN cat \\\n  << EOF\nfrom x import y\nEOF\nFROM b", "a b"),
        ("FROM a\nRUN echo 'x <<y' $((1<<2)) && cat <<< word\nFROM b", "a b"),
        ("FROM a\nRUN python -c '\\\n# a comment\n\nfrom x import y'\n", "a"),
        ("# escape=`\nFROM a\nRUN python -c `\nfrom x import y\nRUN dir c:\\\nFROM b", "a b"),
        ("FROM a\r\nRUN cat <<EOF\r\nfrom x import y\r\nEOF\r\nFROM \\\r\n b\r\n", "a b"),
        ("ARG V=1\nARG I=a:${V}\nFROM $I\nARG V=2\nFROM ${OTHER:-b}:$V", "a:1 b:1"),
        ("ARG GIVEN=no\nFROM $GIVEN", "yes"),
        ("FROM a AS One\nFROM one\nCOPY --from=0 x y\nCOPY --link --from=b x y\nFROM scratch", "a b"),
        ("FROM a\nRUN --mount=type=bind,from=b,target=/b tool --from=c", "a b"),
    ],
)
def test_base_images(text, images):
    assert list(base_images(text, {"GIVEN": "yes"})) == images.split()


def test_a_frontend_is_named_only_at_the_top():
    text = "# syntax=docker/dockerfile:1\nFROM a\n"
    assert (frontend(text), without_frontend(text)) == ("docker/dockerfile:1", "FROM a\n")
    assert frontend(f"FROM a\n{text}") is None

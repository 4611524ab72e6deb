"""Math-Verify, called as its README suggests."""

from math_verify import parse, verify


def score(answer, completion):
    return verify(parse(f"${answer}$"), parse(completion))

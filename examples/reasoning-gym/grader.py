"""Reasoning Gym's own scorer for each of its data sets."""

import reasoning_gym


def score(dataset, question, answer, metadata, completion):
    entry = {"question": question, "answer": answer, "metadata": metadata}
    return reasoning_gym.get_score_answer_fn(dataset)(completion, entry)

"""A tiny app that retrieves a passage. A real one would then pass it to a model."""

import re
from pathlib import Path

PASSAGES = Path(__file__).with_name("handbook.txt").read_text(encoding="utf-8").splitlines()


def words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text.lower()))


def answer(question: str) -> str:
    """The parameter is named after the dataset's column."""
    return max(PASSAGES, key=lambda passage: len(words(passage) & words(question)))

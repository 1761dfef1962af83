"""The script that joins labels to their texts."""

import json

import pytest

import tables


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ([(0, 4, "")], "we are late, you fool! Run."),
        ([(19, 22, ""), (23, 27, "")], "Damn, we are late! Run."),
        ([(9, 12, ""), (19, 27, "friend")], "Damn, we late, friend! Run."),
        ([(29, 32, "")], "Damn, we are late, you fool!"),
    ],
)
def test_a_deletion_leaves_no_stray_mark(edits: list[tables.Edit], expected: str) -> None:
    assert tables.apply_tidily("Damn, we are late, you fool! Run.", edits) == expected


@pytest.mark.parametrize("language", ["ru", "en"])
def test_each_row_s_edits_are_in_order_and_apart(language: str) -> None:
    for label in tables.read(tables.LABELS / f"{language}-edits.tsv"):
        edges = [edge for start, end, _ in json.loads(label["edits"]) or [] for edge in (start, end)]
        assert edges == sorted(edges)

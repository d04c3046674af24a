"""A program written against a release keeps working."""

from pathlib import Path

import pytest

import itemlake
from tests.promises.calls import CALLS
from tests.promises.surface import surface

RELEASED = sorted(Path(__file__).parent.glob("releases/*/surface.txt"))


@pytest.fixture(scope="module")
def today():
    return set(surface())


def owner(fact):
    """The function or command of a fact about a parameter or a flag."""
    name = fact.split(" ", 1)[1].partition(": ")[0]
    return name.rpartition("(")[0] if fact.startswith("parameter") else " ".join(name.split()[:2])


@pytest.mark.parametrize("record", RELEASED, ids=lambda record: record.parent.name)
def test_nothing_is_removed_or_changed(today, record):
    released = set(record.read_text().splitlines())
    assert len(released) > 1000
    assert sorted(released - today) == []


@pytest.mark.parametrize("record", RELEASED, ids=lambda record: record.parent.name)
def test_no_released_call_or_command_requires_more(today, record):
    released = set(record.read_text().splitlines())
    known = {owner(fact) for fact in released if fact.startswith(("parameter", "flag"))}
    assert [fact for fact in today - released if fact.endswith("required") and owner(fact) in known] == []


def test_every_public_function_is_called_for_the_record():
    functions = {name for name in itemlake.__all__ if name.islower()}
    # `read` returns the columns of the lake's tables, which are recorded as such.
    assert functions - set(CALLS) == {"read"}

"""Small pieces of the sentences that people read."""

from collections.abc import Sequence
from typing import Any

# Up to this many models, results speak of each of them, and say what more would add.
FEW_MODELS = 10


def shortened(text: object, most: int) -> str:
    """On one line of at most `most` characters, with its middle left out. Names often differ only at their ends."""
    printable = "".join(character if character.isprintable() else " " for character in str(text))
    line = " ".join(printable.split())
    if len(line) <= most:
        return line
    head = most // 3
    tail = most - head - len("…")
    return f"{line[:head]}…{line[len(line) - tail :]}"


def counted(count: float, noun: str) -> str:
    """As in "1 item" and "1,200 items"."""
    ending = "" if count == 1 else "s"
    return f"{count:,.0f} {noun}{ending}"


def listed(names: Sequence[Any], most: int = 3) -> str:
    """`a, b, c and 4 more`."""
    text = ", ".join(map(str, names[:most]))
    if len(names) > most:
        text += f" and {len(names) - most:,} more"
    return text


def claim_title(claim: str, split: str) -> str:
    """From a row of `backtests`."""
    return f"{claim} ({split})".replace("_", " ")


def failure_notice(split: str, note: str) -> str:
    """From a row of `backtests`."""
    return f"A backtest on these data failed (split: {split.replace('_', ' ')}). {note}"

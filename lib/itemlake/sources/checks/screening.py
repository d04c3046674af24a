"""Judging a batch that fits in memory, by the rules that the Spark job applies to any batch."""

from dataclasses import dataclass

import pandas as pd

from itemlake.errors import BadInput
from itemlake.sources.checks.rows import Kind

CAUSES_SHOWN = 5


def ambiguity(kind: Kind) -> str:
    """Takes the outcome, the item and the model."""
    return f"{kind.outcome} %s is one of several for item '%s' and model '%s' (tell repeats apart with a trial column)"


@dataclass(frozen=True)
class Screened:
    # One a key.
    good: pd.DataFrame
    bad: pd.DataFrame
    read: int
    missing: int


def screen(kind: Kind, frame: pd.DataFrame) -> Screened:
    key = kind.key
    sound = frame["reason"].isna()
    scored = frame[sound & frame[kind.outcome].notna()]
    repeated = scored[scored.duplicated(key, keep=False)]
    versions = repeated.drop_duplicates([*key, *kind.compared])
    contested = pd.MultiIndex.from_frame(versions.loc[versions.duplicated(key), key])
    ambiguous = repeated[pd.MultiIndex.from_frame(repeated[key]).isin(contested)]
    reasons = [ambiguity(kind) % tuple(row) for row in ambiguous[[kind.outcome, "item", kind.subject]].values]
    bad = pd.concat([frame[~sound], ambiguous.assign(reason=reasons)]).sort_values(["file", "line"])
    return Screened(scored.drop(ambiguous.index).drop_duplicates(key), bad, len(frame), int(sound.sum()) - len(scored))


def describe(bad: pd.DataFrame) -> list[str]:
    return [f"{row.file}, line {row.line}: {row.reason}" for row in bad.head(CAUSES_SHOWN).itertuples()]


def too_many_bad(bad: int, read: int, max_bad: float, causes: list[str]) -> BadInput:
    return BadInput(
        f"{bad:,} of {read:,} records ({bad / read:.1%}) are bad, above the limit of {max_bad * 100:g}% (--max-bad). "
        "Nothing was written. The first causes:\n  " + "\n  ".join(causes)
    )

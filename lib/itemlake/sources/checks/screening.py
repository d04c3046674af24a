"""Judging a batch that fits in memory, by the rules that the Spark job applies to any batch."""

from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from itemlake.errors import BadInput
from itemlake.sources.checks.rows import Kind

CAUSES_SHOWN = 5


def ambiguity(kind: Kind) -> str:
    """Takes the outcome, the item and the model."""
    remedy = "tell repeats apart with a trial column or --number-trials; of two logs of one run, name only one"
    return f"{kind.outcome} %s is one of several for item '%s' and model '%s' ({remedy})"


@dataclass(frozen=True)
class Screened:
    # One a key.
    good: pd.DataFrame
    bad: pd.DataFrame
    # For every record that was read, what is wrong with it, if anything is.
    reasons: pd.Series
    missing: int

    @property
    def read(self) -> int:
        return len(self.reasons)

    @property
    def duplicate(self) -> int:
        return self.read - self.missing - len(self.bad) - len(self.good)


def screen(kind: Kind, frame: pd.DataFrame) -> Screened:
    is_sound = frame["reason"].isna()
    is_scored = is_sound & frame[kind.outcome].notna()
    # Each selection copies every column, so a clean batch is spared them.
    scored = frame if is_scored.all() else frame[is_scored]
    repeated = scored[scored.duplicated(kind.key, keep=False)]
    contested = _contested(kind, repeated)
    reasons = [ambiguity(kind) % tuple(row) for row in contested[[kind.outcome, "item", kind.subject]].values]
    bad = pd.concat([frame[~is_sound], contested.assign(reason=reasons)]).sort_values(["file", "line"])
    good = scored.drop(contested.index).drop_duplicates(kind.key) if len(repeated) else scored
    good = _with_details_of_copies(kind, good, repeated.drop(contested.index))
    return Screened(good, bad, bad["reason"].reindex(frame.index), missing=int(is_sound.sum()) - len(scored))


def _contested(kind: Kind, repeated: pd.DataFrame) -> pd.DataFrame:
    """Every copy of each key whose copies disagree."""
    versions = repeated.drop_duplicates([*kind.key, *kind.compared])
    keys = pd.MultiIndex.from_frame(versions.loc[versions.duplicated(kind.key), kind.key])
    return repeated[pd.MultiIndex.from_frame(repeated[kind.key]).isin(keys)]


def _with_details_of_copies(kind: Kind, good: pd.DataFrame, copies: pd.DataFrame) -> pd.DataFrame:
    """A detail that any copy states is kept. Of several values it is the least, as in Spark, whatever the order."""
    if copies.empty:
        return good
    good = good.copy()
    kept_copies = copies.index.intersection(good.index)
    for name in kind.details:
        if copies[name].notna().any():
            # A response's source is its file and its line together.
            columns, order = (["source", "line"], places_of(copies)) if name == "source" else ([name], copies[name])
            in_order = copies.loc[order.sort_values().index]
            least = in_order.groupby(kind.key, dropna=False)[columns].transform("first")
            good.loc[kept_copies, columns] = least.loc[kept_copies]
    return good


def places_of(responses: pd.DataFrame) -> pd.Series:
    """Each checked row's `source` as the lake has it. Arrow's texts take a third of the memory of Python's."""
    files = pa.array(responses["source"], pa.large_string())
    lines = pa.array(responses["line"], pa.int64()).cast(pa.large_string())
    places = pc.binary_join_element_wise(files, lines, pa.scalar(":", pa.large_string()))
    return pd.Series(pd.array(places, dtype="string[pyarrow]"), responses.index)


def describe(bad: pd.DataFrame) -> list[str]:
    return [f"{row.file}, line {row.line}: {row.reason}" for row in bad.head(CAUSES_SHOWN).itertuples()]


def too_many_bad(bad: int, read: int, max_bad: float, causes: list[str]) -> BadInput:
    return BadInput(
        f"{bad:,} of {read:,} records ({bad / read:.1%}) are bad, above the limit of {max_bad * 100:g}% (--max-bad). "
        "Nothing was written. The first causes:\n  " + "\n  ".join(causes)
    )

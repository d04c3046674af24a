"""Judging a batch that fits in memory, by the rules that the Spark job applies to any batch."""

import pandas as pd
import pyarrow as pa

from itemlake.errors import BadInput
from itemlake.sources.responses import RESPONSES

AMBIGUOUS = "score %s is one of several for item '%s' and model '%s' (tell repeats apart with a trial column)"
CAUSES_SHOWN = 5


def screen(checked: pa.Table, max_bad: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The good records, one a key, and the bad ones. Raises if too many are bad."""
    frame = checked.to_pandas()
    key = list(RESPONSES.key)
    scored = frame[frame["reason"].isna() & frame["score"].notna()]
    repeated = scored[scored.duplicated(key, keep=False)]
    versions = repeated.drop_duplicates([*key, "score", "attempts"])
    contested = pd.MultiIndex.from_frame(versions.loc[versions.duplicated(key), key])
    ambiguous = repeated[pd.MultiIndex.from_frame(repeated[key]).isin(contested)]
    frame.loc[ambiguous.index, "reason"] = [
        AMBIGUOUS % tuple(row) for row in ambiguous[["score", "item", "model"]].values
    ]
    bad = frame[frame["reason"].notna()].sort_values(["file", "line"])
    if len(bad) > max_bad * len(frame):
        raise too_many_bad(len(bad), len(frame), max_bad, describe(bad))
    if scored.empty and bad.empty:
        raise no_scores()
    return scored.drop(ambiguous.index).drop_duplicates(key), bad


def describe(bad: pd.DataFrame) -> list[str]:
    return [f"{row.file}, line {row.line}: {row.reason}" for row in bad.head(CAUSES_SHOWN).itertuples()]


def too_many_bad(bad: int, read: int, max_bad: float, causes: list[str]) -> BadInput:
    return BadInput(
        f"{bad:,} of {read:,} records ({bad / read:.1%}) are bad, above the limit of {max_bad * 100:g}% (--max-bad). "
        "Nothing was written. The first causes:\n  " + "\n  ".join(causes)
    )


def no_scores() -> BadInput:
    return BadInput("No record has a score, so there is nothing to keep.")

"""Which edition of its benchmarks a fit or a command works on."""

from collections.abc import Collection

import pandas as pd

from itemlake.config import ResponsesConfig
from itemlake.lake.reviews import current_reviews
from itemlake.lake.snapshots import pin
from itemlake.lake.store import Store
from itemlake.measure.core.editions import ORIGINAL, Edition
from itemlake.measure.core.responses import pooled_name
from itemlake.measure.core.scales import scale_as_read
from itemlake.sources.frames import stacked


def reviews_of(reviews: pd.DataFrame, benchmarks: Collection[str]) -> pd.DataFrame:
    """Those of these benchmarks. With several, items are named after their benchmark, as in a suite."""
    own = reviews[reviews["benchmark"].isin(benchmarks)]
    if len(set(benchmarks)) > 1 and len(own):
        subtasks = pooled_name(own["benchmark"], own["subtask"].fillna("")).where(
            own["subtask"].notna(), own["benchmark"]
        )
        own = own.assign(item=pooled_name(own["benchmark"], own["item"]), subtask=subtasks)
    return own.drop(columns="benchmark")


def edition_of(reviews: pd.DataFrame, benchmarks: Collection[str], rules: ResponsesConfig) -> Edition:
    return Edition() if rules.edition == ORIGINAL or reviews.empty else Edition.of(reviews_of(reviews, benchmarks))


def on_edition(store: Store, rules: ResponsesConfig, rows: pd.DataFrame, benchmark: str | None = None) -> pd.DataFrame:
    """Rows that were read from files, edited as the lake's own would be. `benchmark` overrides their own."""
    if rules.edition == ORIGINAL or rows.empty:
        return rows
    reviews = current_reviews(store, pin(store))
    parts = []
    for (named, _), own in rows.groupby(["benchmark", "metric"]):
        parts.append(edition_of(reviews, [benchmark or named], rules).of_responses(own, scale_as_read(own)).rows)
    return stacked(parts) if any(map(len, parts)) else rows[:0]

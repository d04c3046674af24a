"""What the jobs found in the simulated data, read back through SQL, beside what was planted."""

import pandas as pd

from itemlake.demo.simulation import CODING, REASONING, Planted
from itemlake.lake.queries.sql import query
from itemlake.lake.store import Store


def findings(store: Store, planted: Planted) -> list[tuple[str, str]]:
    def read(table: str, condition: str) -> pd.DataFrame:
        return query(store, f"FROM {table} WHERE benchmark IN ('{REASONING}', '{CODING}') AND {condition}").to_pandas()

    dif = read("item_dif", "grouped_by = 'family' AND flagged")
    hits = (
        (dif["benchmark"] == CODING)
        & (dif["focal"] == planted.favoured_family)
        & dif["item"].isin(planted.biased_items)
    )
    tested = read("dif_summary", "grouped_by = 'family'")["items_tested"].sum()

    drift = read("drift_items", f"grouped_by = 'quarter' AND benchmark = '{REASONING}'")
    moved = [f"{row.item} in {row.most_different_cohort}" for row in drift[drift["drifted"]].itertuples()]

    truth = planted.true_scores
    scores = read("adjusted_scores", f"benchmark = '{CODING}'").set_index("model").reindex(truth.index)
    naive, adjusted = (100 * (scores[name] - truth).mean() for name in ("naive", "dr"))
    covered = ((scores["low"] <= truth) & (truth <= scores["high"])).sum()
    return [
        (
            f"{len(planted.biased_items)} items favour {planted.favoured_family}",
            f"{hits.sum()} of them flagged, with {(~hits).sum()} other flags in {tested:,} tests",
        ),
        (
            f"{planted.drifting_subtask} gets easier in {planted.drift_quarter}",
            f"{len(moved)} of {len(drift)} subtasks drifted: {', '.join(moved) or 'none'}",
        ),
        (
            f"{len(truth)} models skip hard items",
            f"Their plain averages are off by {naive:+.1f} points and their doubly robust scores by {adjusted:+.1f}; "
            f"{covered} of the intervals hold the true score",
        ),
    ]

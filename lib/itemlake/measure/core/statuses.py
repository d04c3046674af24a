"""The sentence with which a result says how many of its responses went wrong."""

from collections import Counter

import pandas as pd

from itemlake.provenance import GONE_WRONG, UNNAMED, LeftOut, Provenance


def status_notes(frame: pd.DataFrame, provenance: Provenance) -> list[str]:
    by_status: Counter[str] = Counter()
    by_model: Counter[str] = Counter()
    count_kept = 0
    if "status" in frame and "model" in frame and "score" in frame:
        troubled = frame[frame["status"].isin(GONE_WRONG)]
        by_status.update(troubled["status"])
        by_model.update(troubled["model"].astype(str))
        count_kept = int(troubled["score"].notna().sum())
    for row in left_out_of(frame, provenance):
        by_status[row.status] += row.responses
        by_model[row.model] += row.responses
    if not by_status:
        return []

    counts = ", ".join(f"{count:,} {status}" for status, count in sorted(by_status.items()))
    worst, most = min(by_model.items(), key=lambda pair: (-pair[1], pair[0]))
    whose = f"All are of {worst}." if len(by_model) == 1 else f"The most of one model is {most:,}, of {worst}."
    count_missing = by_status.total() - count_kept
    how = f"Counted with a score: {count_kept:,}; as missing: {count_missing:,}."
    return [f"Responses that went wrong: {counts}. {how} {whose}"]


def left_out_of(frame: pd.DataFrame, provenance: Provenance) -> list[LeftOut]:
    """The frame may be a part of what was read."""
    if not provenance.left_out:
        return []
    names = [name for name in ("benchmark", "metric", "model", "condition", "setup") if name in frame]
    present = set(frame[names].drop_duplicates().astype(object).fillna(UNNAMED).itertuples(index=False, name=None))
    return [row for row in provenance.left_out if tuple(getattr(row, name) for name in names) in present]

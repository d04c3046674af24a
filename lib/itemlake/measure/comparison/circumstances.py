"""What else differed between two runs: their settings, what they used, and what went wrong."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import pandas as pd

from itemlake.measure.comparison.pairing import Match
from itemlake.measure.core.statuses import left_out_of
from itemlake.measure.core.tidy import some_names
from itemlake.provenance import AMOUNTS, GONE_WRONG, UNNAMED, is_from_a_log

SETUP_COLUMNS = ["candidate", "benchmark", "setting", "value_a", "value_b"]
USAGE_COLUMNS = ["candidate", "benchmark", "quantity", "value_a", "value_b", "n_items"]
# Sides that go by their paths keep their models' own names in a column `model_name`.
_MODEL_NAME = "model name"


def setup_changes(match: Match) -> Iterator[tuple[object, ...]]:
    """Rows of `SETUP_COLUMNS`. A setting that one side leaves unset is empty there."""
    rows = match.rows[match.rows["item"].isin(match.pairs.index)]
    of_a = _settings(rows[~rows["is_b"]], match)
    of_b = _settings(rows[rows["is_b"]], match)
    for name in sorted({*of_a, *of_b}, key=lambda name: (name.count("."), name)):
        is_only_unnamed = name == _MODEL_NAME and not (of_a[name] and of_b[name])
        if of_a[name] != of_b[name] and not is_only_unnamed:
            values = [some_names(sorted(side[name])) or None for side in (of_a, of_b)]
            yield match.candidate, match.benchmark, name, *values


def _settings(rows: pd.DataFrame, match: Match) -> dict[str, set[str]]:
    """Each setting's values. A benchmark's tasks may each have their own."""
    values = defaultdict(set)
    runs = rows.reindex(columns=["model_name", "judge", "condition", "setup"]).drop_duplicates()
    for run in runs.astype(object).where(runs.notna(), UNNAMED).itertuples():
        stated = dict(match.provenance.settings.get(run.setup, {}))
        # A log's settings take in its condition.
        labels = {} if stated and is_from_a_log(run.setup) else {"condition": run.condition, "setup": run.setup}
        labels |= {_MODEL_NAME: run.model_name, "judge": run.judge}
        stated |= {name: str(label) for name, label in labels.items() if label != UNNAMED and name != match.by}
        for name, value in stated.items():
            values[name].add(value)
    return values


def changed_items(match: Match) -> int:
    """How many ids stand for another question, or have another key, on the candidate's side."""
    changed: set[object] = set()
    for name in match.rows.columns.intersection(["text", "key"]):
        firsts = match.rows.groupby(["item", "is_b"], observed=True)[name].first().dropna()
        counts = firsts.groupby(level="item", observed=True).nunique()
        changed.update(counts.index[counts > 1])
    return len(changed)


def usage(match: Match) -> Iterator[tuple[object, ...]]:
    """Rows of `USAGE_COLUMNS`.

    An amount is the total for one trial of each item that has it on both sides. What went wrong is a count of
    responses, with a score or without.
    """
    for name in AMOUNTS:
        if name not in match.rows:
            continue
        stated = match.rows.dropna(subset=name).astype({name: float})
        by_item = stated.groupby(["item", "is_b"], observed=True)[name].mean().unstack()
        by_item = by_item.reindex(columns=[False, True]).dropna()
        if len(by_item):
            yield match.candidate, match.benchmark, name, *by_item.sum(), len(by_item)

    of_a = _troubles(match.rows[~match.rows["is_b"]], match)
    of_b = _troubles(match.rows[match.rows["is_b"]], match)
    for status in GONE_WRONG:
        if of_a[status] or of_b[status]:
            yield match.candidate, match.benchmark, status, of_a[status], of_b[status], match.rows["item"].nunique()


def _troubles(rows: pd.DataFrame, match: Match) -> Counter[str]:
    counts = Counter(rows["status"][rows["status"].isin(GONE_WRONG)] if "status" in rows else ())
    for left_out in left_out_of(rows, match.provenance):
        counts[left_out.status] += left_out.responses
    return counts

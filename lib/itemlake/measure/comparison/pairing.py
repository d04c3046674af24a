"""Setting like against like: the baseline's scores beside a candidate's, on each item that both met."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.comparison.units import Units
from itemlake.measure.core.selection import is_of_a_chosen_run, selected, with_setups_as_conditions
from itemlake.measure.core.tidy import numbers, require_columns, some_names
from itemlake.measure.core.warnings import Warnings
from itemlake.provenance import UNNAMED, Provenance

# What else may set two rows of one item apart.
_CONTEXT = ("model", "judge", "condition")
_FEW_CLUSTERS = 20


@dataclass(frozen=True)
class Match:
    """The baseline and one candidate, on one metric of one benchmark."""

    candidate: str
    benchmark: str
    metric: str
    units: Units
    # The column that names the two sides.
    by: str
    # Both sides' rows under the setups that are used, with `is_b` true for the candidate's.
    rows: pd.DataFrame
    provenance: Provenance
    # The columns in which two rows must agree to be paired.
    context: list[str]
    # By item: the scores `a` and `b`, its `subtask` and its `cluster`. Empty if the candidate has no results here.
    pairs: pd.DataFrame
    # By item, the baseline's scores on those that the candidate lacks.
    lacking: pd.Series

    @property
    def names(self) -> dict[str, object]:
        """The first columns of a result's tables."""
        return {"candidate": self.candidate, "benchmark": self.benchmark, "metric": self.metric}

    @property
    def paired_rows(self) -> pd.DataFrame:
        """The rows behind `pairs`."""
        keys = [self.rows[name] for name in ("item", *self.context)]
        is_paired = self.rows["is_b"].groupby(keys, observed=True, dropna=False).transform("nunique") == 2
        return self.rows[is_paired]


def matches_of(
    frame: pd.DataFrame, a: str, candidates: Sequence[str], by: str, cluster: str | None, warnings: Warnings
) -> list[Match]:
    """One for each candidate and each metric on which the baseline has results."""
    require_columns(frame, ["item", "score", by, *([cluster] if cluster else [])])
    names = [a, *candidates]
    if not candidates or len(set(names)) < len(names):
        raise BadInput(f"Name two different {by}s, or more, and each only once.")
    if by == "condition" and not set(names) <= set(map(str, frame[by].unique())):
        frame = with_setups_as_conditions(frame).rows
    scored = _scored_rows(frame, names, by)

    matches = []
    for candidate in candidates:
        rows = scored[scored[by].isin([a, candidate])]
        rows = rows.assign(is_b=rows[by] == candidate)
        whose = f"{candidate} on " if len(candidates) > 1 else ""
        own = list(_matches_of_one(rows, candidate, by, cluster, partial(_warn_of, warnings, whose)))
        if not any(len(match.pairs) for match in own):
            raise InsufficientData(f"{a!r} and {candidate!r} have no scored item in common. {_what_each_has(rows)}")
        matches += own
    return matches


def _scored_rows(frame: pd.DataFrame, names: Sequence[str], by: str) -> pd.DataFrame:
    """The rows of these sides that have a score, each with a benchmark and a metric."""
    labels = frame[by].astype(str)
    present = labels.unique()
    for name in names:
        if name not in present:
            raise BadInput(f"No {by} is called {name!r}. There are: {', '.join(present[:10])}.")
    rows = frame.assign(score=numbers(frame["score"]), **{by: labels})
    rows = rows[labels.isin(names)].dropna(subset="score").reset_index(drop=True)
    for name, default in (("benchmark", UNNAMED), ("metric", "score")):
        rows[name] = rows[name].astype(object).where(rows[name].notna(), default) if name in rows else default
    return rows


def _warn_of(warnings: Warnings, whose: str, benchmark: str, sentence: str) -> None:
    warnings.add(f"{whose}{benchmark}: {sentence}")


def _what_each_has(rows: pd.DataFrame) -> str:
    sentences = []
    for is_b, own in rows.drop_duplicates(["is_b", "benchmark", "metric"]).groupby("is_b"):
        held = [f"{row.benchmark} by {row.metric} (such as item {str(row.item)!r})" for row in own.itertuples()]
        sentences.append(f"The {'candidate' if is_b else 'baseline'} has {some_names(held)}.")
    return " ".join(sentences)


def _matches_of_one(
    both: pd.DataFrame, candidate: str, by: str, cluster: str | None, warn_of: Callable[[str, str], None]
) -> Iterator[Match]:
    for (benchmark, metric), rows in both.groupby(["benchmark", "metric"]):
        warn = partial(warn_of, benchmark)
        _require_fixed_runs(rows)
        has_both = rows["is_b"].nunique() == 2
        if not has_both:
            warn("only one of the two has results.")
        if rows["is_b"].all():
            continue

        units = Units.of(rows)
        selection = selected(rows, subjects=[] if by == "model" else [by])
        for note in selection.notes if has_both else ():
            warn(note[0].lower() + note[1:])
        provenance = Provenance.of(selection.rows)
        rows = selection.rows.copy(deep=False)
        # pandas would copy them at every step.
        rows.attrs = {}

        context = _shared_context(rows, by, warn) if has_both else []
        pairs = _paired(rows, context, cluster)
        if has_both:
            _warn_of_design(rows, pairs, warn)
        of_baseline = rows[~rows["is_b"]].groupby("item", observed=True)["score"].mean()
        lacking = of_baseline[~of_baseline.index.isin(pairs.index)]
        yield Match(candidate, benchmark, metric, units, by, rows, provenance, context, pairs, lacking)


def _require_fixed_runs(rows: pd.DataFrame) -> None:
    """A side with nothing else is refused with what it says of itself, and is not taken for an empty one."""
    if is_of_a_chosen_run(rows).any():
        for _, side in rows.groupby("is_b"):
            selected(side)


def _paired(rows: pd.DataFrame, context: list[str], cluster: str | None) -> pd.DataFrame:
    """Trials are averaged within each context that both sides met, and then the contexts are averaged."""
    by_context = rows.groupby(["item", *context, "is_b"], observed=True, dropna=False)["score"].mean().unstack()
    by_context = by_context.reindex(columns=[False, True]).set_axis(["a", "b"], axis=1)
    pairs = by_context.dropna().groupby(level="item", observed=True).mean()

    attributes = rows.sort_values("is_b", kind="stable").drop_duplicates("item")
    attributes = attributes.set_index("item", drop=False).reindex(pairs.index)
    pairs["subtask"] = attributes["subtask"].astype(object) if "subtask" in attributes else None
    pairs["cluster"] = _cluster_codes(attributes, cluster)
    return pairs


def _warn_of_design(rows: pd.DataFrame, pairs: pd.DataFrame, warn: Callable[[str], None]) -> None:
    unpaired = rows["item"].nunique() - len(pairs)
    if unpaired > 0:
        warn(f"{unpaired:,} items that only one side met were left out.")
    n_clusters = pairs["cluster"].nunique()
    if n_clusters < min(_FEW_CLUSTERS, len(pairs)):
        warn(f"with {n_clusters} clusters, the interval is rough.")


def _shared_context(rows: pd.DataFrame, by: str, warn: Callable[[str], None]) -> list[str]:
    """The columns in which the two sides have a value in common. The others cannot be matched on."""
    shared = []
    for name in _CONTEXT:
        if name == by or name not in rows:
            continue
        of_a = set(map(str, rows[name][~rows["is_b"]].unique()))
        of_b = set(map(str, rows[name][rows["is_b"]].unique()))
        if not of_a & of_b:
            warn(f"the two sides have no {name} in common, which may explain the difference.")
        elif name != "condition" or (len(of_a | of_b) > 1 and _has_rival_conditions(rows)):
            shared.append(name)
    return shared


def _has_rival_conditions(rows: pd.DataFrame) -> bool:
    """If each side met each item under one condition, there is nothing to choose, and the item is paired as it is."""
    return bool(rows.drop_duplicates(["item", "is_b", "condition"]).duplicated(["item", "is_b"]).any())


def _cluster_codes(attributes: pd.DataFrame, cluster: str | None) -> np.ndarray:
    """An item that names no cluster is a cluster of its own."""
    own_codes = len(attributes) + np.arange(len(attributes))
    if not cluster:
        return own_codes
    codes = pd.factorize(attributes[cluster])[0]
    return np.where(codes < 0, own_codes, codes)

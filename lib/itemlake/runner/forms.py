"""The short forms that a lake holds, and the scoring of new results against it."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from itemlake.errors import BadInput
from itemlake.lake.queries.sql import query
from itemlake.lake.store import Store
from itemlake.runner.reading import benchmark_inputs
from itemlake.sources import read

# Results count as a stored form's if the two share this much of their union.
_SAME_FORM = 0.8


def form_items(store: Store, fit_id: str) -> list[str]:
    rows = store.dataset("item_subsets").to_table().to_pandas()
    return rows[rows["fit_id"] == fit_id].sort_values("position")["item"].tolist()


def read_results(store: Store, paths: Sequence[Path], benchmark: str | None, model: str | None) -> pd.DataFrame:
    """On a scale wide enough for any benchmark that they may belong to. Scoring checks the exact one."""
    store.require_existing()
    primary = store.frame("metrics").query("primary")
    scales = primary[primary["benchmark"] == benchmark] if benchmark else primary
    ends = scales[["minimum", "maximum"]].dropna().drop_duplicates().to_numpy()
    scale = (ends[:, 0].min(), ends[:, 1].max()) if len(ends) and ends.tolist() != [[0, 1]] else None
    return read(paths, benchmark=benchmark, model=model, scale=scale, table="responses")


def score_results(store: Store, results: pd.DataFrame, benchmark: str | None) -> tuple[pd.DataFrame, list[str]]:
    """A row for each model in `results`, and what to bear in mind."""
    from itemlake.measure.subsets import Estimator, Scorer, given_form, panel_of

    inputs = benchmark_inputs(store, benchmark or _only_benchmark(store, results))
    metric, aliases = inputs.parts[0].source.metric, store.aliases()
    results = _of_metric(results, metric)[["model", "item", "score", "attempts"]]
    results = results.assign(model=results["model"].map(lambda name: aliases.get(name, name)))
    others = inputs.responses.select(~np.isin(inputs.responses.models, results["model"].unique()))
    panel, forms = panel_of(others, inputs.items, None), _stored_forms(store, inputs.name, metric)
    known, tables, notes = pd.Index(panel.fit.responses.items), [], []
    if unknown := sorted(set(results["item"]) - set(known)):
        notes.append(f"{len(unknown):,} items are not in {inputs.name} and were left out, such as {unknown[0]!r}.")
    scorers: dict[frozenset[str], Scorer] = {}
    for _, own in results.groupby("model"):
        if (met := frozenset(own["item"]).intersection(known)) not in scorers:
            overlap = [len(met & ids) / len(met | ids) for ids, _ in forms]
            if overlap and max(overlap) >= _SAME_FORM:
                ids, facts = forms[int(np.argmax(overlap))]
                estimator = Estimator(facts["linear_share"], facts["margin"] / others.scale.width)
                scorers[met] = Scorer(panel, np.flatnonzero(known.isin(ids)), estimator)
            else:
                scorers[met] = scorer = given_form(panel, met, inputs.known("lineage")).scorer
                # Items that a stored form chose look better than they are on the models that chose them.
                floors = [facts["margin"] / others.scale.width for ids, facts in forms if len(met & ids) > len(met) / 2]
                margin = max([scorer.estimator.margin, *floors])
                scorers[met] = replace(scorer, estimator=replace(scorer.estimator, margin=margin))
                notes.append("These items are not a stored form. The interval assumes that they were chosen blind.")
        tables.append(scorers[met].score(own))
    return pd.concat(tables, ignore_index=True), list(dict.fromkeys(notes))


def _only_benchmark(store: Store, results: pd.DataFrame) -> str:
    store.require_existing()
    named, held = results["benchmark"].unique(), store.frame("metrics")["benchmark"].unique()
    if len(named) > 1:
        raise BadInput(
            f"These results cover several benchmarks ({', '.join(named[:5])}). Name the whole with --benchmark."
        )
    if named[0] == "default" and "default" not in held and len(held) != 1:
        raise BadInput("These results do not name their benchmark. Pass --benchmark.")
    return held[0] if named[0] == "default" and len(held) == 1 else named[0]


def _of_metric(results: pd.DataFrame, metric: str) -> pd.DataFrame:
    found = results["metric"].unique()
    if metric not in found and list(found) != ["score"] and (metric != "score" or len(found) > 1):
        raise BadInput(f"The benchmark is scored by {metric}, and these results have {', '.join(found[:5])}.")
    return results[results["metric"] == metric] if metric in found else results


def _stored_forms(store: Store, benchmark: str, metric: str) -> list[tuple[frozenset[str], dict[str, Any]]]:
    """Every form ever stored, the newest first: a form stays in use after the benchmark is refitted."""
    statement = """
    SELECT benchmark, metric, list(item) AS ids, diagnostics
    FROM item_subsets_history JOIN fits USING (fit_id, benchmark, metric)
    GROUP BY fit_id, time, benchmark, metric, diagnostics ORDER BY time DESC
    """
    return [
        (frozenset(form["ids"]), json.loads(form["diagnostics"]))
        for form in query(store, statement).to_pylist()
        if (form["benchmark"], form["metric"]) == (benchmark, metric)
    ]

"""Reading the rows that a comparison needs from a lake."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches

import pandas as pd
from pyarrow.dataset import field

from itemlake.config import ResponsesConfig
from itemlake.errors import BadInput
from itemlake.lake.snapshots import pin
from itemlake.lake.store import Store
from itemlake.provenance import Provenance, Subset
from itemlake.runner.reading import benchmark_inputs, chosen_metric
from itemlake.sources.frames import stacked
from itemlake.sources.model_names import with_aliases_applied


def rows_to_compare(
    store: Store,
    rules: ResponsesConfig,
    models: Sequence[str],
    benchmarks: Sequence[str],
    metric: str | None,
    cluster: str | None,
) -> pd.DataFrame:
    """These models' responses, as `itemlake.read` gives them. By default, on every benchmark that they met."""
    for benchmark in benchmarks:
        chosen_metric(store, benchmark, metric)
    met = who_met_what(store)
    for model in models:
        if not (met["model"] == model).any():
            near = get_close_matches(model, met["model"].unique(), cutoff=0.4)
            hint = f" The nearest names: {', '.join(near)}." if near else ""
            raise BadInput(f"The lake has no scores for {model!r}, and no file or folder has that name.{hint}")
    metrics = store.frame("metrics")
    with_metric = metrics["benchmark"][metrics["metric"] == metric if metric else metrics["primary"]]
    chosen = set(benchmarks) or set(met["benchmark"][met["model"].isin(models)]) & set(with_metric)
    if not chosen:
        raise BadInput(f"None of their benchmarks has a metric called {metric!r}.")
    return stacked([_rows_of(store, rules, benchmark, metric, models, cluster) for benchmark in sorted(chosen)])


def who_met_what(store: Store, where: Mapping[str, Sequence[str]] | None = None) -> pd.DataFrame:
    """Each pair of a benchmark and a model, with aliases applied."""
    columns = ["benchmark", "model"]
    met = store.pinned("responses", pin(store), where, columns).group_by(columns).aggregate([]).to_pandas()
    return with_aliases_applied(met, store.aliases())


def _rows_of(
    store: Store, rules: ResponsesConfig, benchmark: str, metric: str | None, models: Sequence[str], cluster: str | None
) -> pd.DataFrame:
    inputs = benchmark_inputs(store, rules, benchmark, metric, models)
    (part,) = inputs.parts
    items = inputs.items.set_index("item")
    if cluster is not None and cluster not in items:
        raise BadInput(f"Items have no attribute called {cluster!r}. They have: {', '.join(items)}.")
    texts = part.rows.select_dtypes("category").columns
    rows = part.rows.astype(dict.fromkeys(texts, object)).assign(benchmark=benchmark, metric=part.source.metric)
    for name in dict.fromkeys(["subtask", "text", "key", *([cluster] if cluster else [])]):
        rows[name] = rows["item"].map(items[name]).astype(object)

    ends = {"minimum": part.scale and part.scale.minimum, "maximum": part.scale and part.scale.maximum}
    names = {"benchmark": benchmark, "metric": part.source.metric}
    rows.attrs["metrics"] = [names | ends | {"higher_is_better": part.higher_is_better, "primary": True}]
    provenance = Provenance.of(rows)
    return replace(provenance, subsets=[*_runs_of_short_forms(store, rows), *provenance.subsets]).onto(rows)


def _runs_of_short_forms(store: Store, rows: pd.DataFrame) -> Iterator[Subset]:
    """A run that kept within a form which `itemlake subset` stored is a declared subset, of the smallest such form."""
    benchmarks = field("benchmark").isin(rows["benchmark"].unique().tolist())
    stored = store.dataset("item_subsets").to_table(["fit_id", "item"], filter=benchmarks).to_pandas()
    forms = [set(items) for _, items in stored.groupby("fit_id")["item"]]
    for names, items in rows.groupby(["benchmark", "model", "condition", "setup"])["item"] if forms else ():
        sizes = [len(form) for form in forms if form.issuperset(items)]
        if sizes:
            yield Subset._make([*names, min(sizes)])

"""Reading a lake's rows and metadata for an analysis, at pinned versions."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import lru_cache

import pandas as pd

from itemlake.analyses.base import WHOLE, Inputs, Part
from itemlake.analyses.scopes import Source
from itemlake.checkpoints import are_earlier_checkpoints, left_out_notice, with_runs_as_lineages
from itemlake.config import ResponsesConfig
from itemlake.errors import BadInput
from itemlake.lake.reviews import current_reviews
from itemlake.lake.snapshots import pin
from itemlake.lake.store import Store
from itemlake.measure.core.editions import ORIGINAL, Edition
from itemlake.measure.core.responses import Scale, pooled_name
from itemlake.measure.core.selection import selected
from itemlake.provenance import AMOUNTS, Provenance
from itemlake.runner.editions import edition_of, reviews_of
from itemlake.runner.origins import with_provenance
from itemlake.runner.plan import Partition
from itemlake.runner.remembering import RememberingStore
from itemlake.sources.catalogue import worst_score
from itemlake.sources.model_names import MODEL_COLUMNS, merged_models, with_aliases_applied

# Together they bound what a worker keeps to about 200 MB.
_REMEMBERED_PARTITIONS = 8
_MOST_REMEMBERED_ROWS = 1_000_000
_COLUMNS = {
    "responses": ["model", "item", "score", "attempts", "answer", "judge", "condition", "setup", "trial", "status"],
    "preferences": [
        "item",
        "model_a",
        "model_b",
        "winner",
        "both_bad",
        "judge",
        "weight",
        "length_a",
        "length_b",
        "time",
    ],
}


@dataclass(frozen=True)
class _Extras:
    """What only some callers need, and so is not always read."""

    amounts: bool = False
    reviews: bool = False


def load_inputs(store: Store, partition: Partition, device: str) -> Inputs:
    analysis = partition.analysis
    extras = _Extras(analysis.reads_amounts(partition.settings, partition.cohort), analysis.reads_reviews)
    whole = _read_or_recalled(store, partition, extras)
    if analysis.counts_runs_once:
        whole = _with_last_checkpoints(whole, partition.cohort)
    return replace(
        whole,
        name=partition.benchmark,
        models=_keep(whole.models, "model", analysis.model_columns(partition.settings, partition.cohort)),
        items=_keep(whole.items, "item", analysis.item_columns(partition.settings, partition.cohort)),
        cohort=partition.cohort,
        device=device,
    )


def _read_or_recalled(store: Store, partition: Partition, extras: _Extras) -> Inputs:
    """A run's analyses read the same rows. Each gets a copy, so that none depends on what was fitted before it."""
    if not isinstance(store, RememberingStore) or partition.rows > _MOST_REMEMBERED_ROWS:
        return _inputs(store, partition.versions, partition.members, partition.rules, extras)
    versions = tuple(partition.versions.items())
    return deepcopy(_recalled(store, versions, tuple(partition.members), partition.rules.model_dump_json(), extras))


@lru_cache(maxsize=_REMEMBERED_PARTITIONS)
def _recalled(
    store: Store, versions: tuple[tuple[str, int], ...], members: tuple[Source, ...], rules: str, extras: _Extras
) -> Inputs:
    return _inputs(store, dict(versions), members, ResponsesConfig.model_validate_json(rules), extras)


def benchmark_inputs(
    store: Store,
    rules: ResponsesConfig,
    benchmark: str,
    metric: str | None = None,
    only: Sequence[str] = (),
    with_reviews: bool = False,
    versions: Mapping[str, int] | None = None,
) -> Inputs:
    """The primary metric unless one is named, for all models or `only` some. Those come with their cost and tokens."""
    source = Source("responses", benchmark, chosen_metric(store, benchmark, metric))
    return _inputs(store, versions or pin(store), [source], rules, _Extras(bool(only), with_reviews), only)


def chosen_metric(store: Store, benchmark: str, metric: str | None = None) -> str:
    store.require_existing()
    known = store.pinned("metrics", pin(store, ["metrics"])).to_pandas()
    own = known[known["benchmark"] == benchmark]
    if own.empty:
        listed = ", ".join(known["benchmark"].unique()[:20]) or "none"
        raise BadInput(f"The lake has no benchmark of scores called {benchmark!r}. It has: {listed}.")
    chosen = own[own["metric"] == metric if metric else own["primary"]]
    if chosen.empty:
        raise BadInput(f"{benchmark} has no metric called {metric!r}. It has: {', '.join(own['metric'][:20])}.")
    return chosen["metric"].iloc[0]


def _inputs(
    store: Store,
    versions: Mapping[str, int],
    members: Sequence[Source],
    rules: ResponsesConfig,
    extras: _Extras,
    only: Sequence[str] = (),
) -> Inputs:
    aliases = store.aliases(versions)
    benchmarks = sorted({source.benchmark for source in members})
    # With no versions there are no reviews, and nothing is read.
    reviews = current_reviews(store, versions if extras.reviews or rules.edition != ORIGINAL else {})
    editions = {name: edition_of(reviews, [name], rules) for name in benchmarks}
    parts = [_part(store, versions, source, aliases, rules, only, extras.amounts) for source in members]
    parts = [_edited(part, editions[part.source.benchmark]) for part in parts]
    items = store.pinned("items", versions, {"benchmark": benchmarks}).to_pandas()
    if rules.edition != ORIGINAL and len(items):
        items = pd.concat(editions[name].of_items(own) for name, own in items.groupby("benchmark"))
    if len(benchmarks) > 1:
        items = _pooled_items(items, parts)
    present: set[str] = set()
    for part in parts:
        for column in part.rows.columns.intersection(MODEL_COLUMNS):
            present.update(part.rows[column].unique())
    models = with_runs_as_lineages(merged_models(store.pinned("models", versions).to_pandas(), aliases))
    models = _with_entrants(models, parts)
    models = models[models["model"].isin(present)].drop(columns="family_inferred")
    items = items.drop(columns=["benchmark", "content_hash"])
    verdicts = reviews_of(reviews, benchmarks)
    return Inputs(members[0].benchmark, parts, models, items, WHOLE, "cpu", verdicts if len(verdicts) else None)


def _edited(part: Part, edition: Edition) -> Part:
    rows = edition.of_battles(part.rows) if part.source.is_battles else edition.of_responses(part.rows, part.scale).rows
    return replace(part, rows=rows)


def _part(
    store: Store,
    versions: Mapping[str, int],
    source: Source,
    aliases: dict[str, str],
    rules: ResponsesConfig,
    only: Sequence[str],
    with_amounts: bool,
) -> Part:
    where = {"benchmark": [source.benchmark]}
    if not source.is_battles:
        where["metric"] = [source.metric]
    of_models = {"model": [*only, *(alias for alias, model in aliases.items() if model in only)]} if only else {}
    columns = [*_COLUMNS[source.table], *(AMOUNTS if with_amounts else ())]
    table = store.pinned(source.table, versions, where | of_models, columns)
    rows = with_aliases_applied(table.to_pandas(strings_to_categorical=True), aliases)
    if source.is_battles:
        return Part(source, rows)
    (metric,) = store.pinned("metrics", versions, where, ["minimum", "maximum", "higher_is_better"]).to_pylist()
    scale = None if metric["minimum"] is None else Scale(**metric)
    rows = with_provenance(store, versions, source, aliases, rows, worst_score(metric), rules, only)
    if rules.setups == "each":
        # Here, and not in the analysis, so that the entrants get their models' attributes.
        rows = selected(rows).rows
    return Part(source, rows, scale, higher_is_better=metric["higher_is_better"] is not False)


def _with_last_checkpoints(inputs: Inputs, cohort: str) -> Inputs:
    """Where the cohorts are stages of training, each stage keeps its own last checkpoint."""
    is_earlier = are_earlier_checkpoints(inputs.models, [name for name in cohort.split("+") if name in inputs.models])
    if not is_earlier.any():
        return inputs
    earlier = inputs.models["model"][is_earlier]
    parts = []
    for part in inputs.parts:
        provenance = Provenance.of(part.rows)
        noted = replace(provenance, notes=[*provenance.notes, left_out_notice(len(earlier))])
        rows = part.rows[~part.rows["model"].isin(earlier)].reset_index(drop=True)
        rows["model"] = rows["model"].astype("category").cat.remove_unused_categories()
        parts.append(replace(part, rows=noted.onto(rows)))
    return replace(inputs, parts=parts, models=inputs.models[~is_earlier])


def _with_entrants(models: pd.DataFrame, parts: Sequence[Part]) -> pd.DataFrame:
    """Each setup that is an entrant of its own has the attributes of its model."""
    pairs = [part.rows[["model", "base_model"]].drop_duplicates() for part in parts if "base_model" in part.rows]
    if not pairs:
        return models
    entrants = pd.concat(pairs).astype(object).merge(models.rename(columns={"model": "base_model"}))
    return pd.concat([models, entrants[models.columns]], ignore_index=True).drop_duplicates("model")


def _pooled_items(items: pd.DataFrame, parts: Sequence[Part]) -> pd.DataFrame:
    """In a suite, items and subtasks are named after their benchmark, and a benchmark with no subtasks is one."""
    every = pd.concat(
        pd.DataFrame({"benchmark": part.source.benchmark, "item": list(part.rows["item"].unique())}) for part in parts
    )
    items = every.drop_duplicates().merge(items, how="left")
    source = items["benchmark"]
    subtask = pooled_name(source, items["subtask"].fillna("")).where(items["subtask"].notna(), source)
    return items.assign(item=pooled_name(source, items["item"]), subtask=subtask, source_benchmark=source)


def _keep(frame: pd.DataFrame, key: str, columns: Sequence[str] | None) -> pd.DataFrame:
    return frame if columns is None else frame[[name for name in frame if name == key or name in columns]]

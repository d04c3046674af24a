"""What an export holds, read from one state of the lake. No path of the machine is among it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

import pandas as pd

from itemlake.config import ResponsesConfig
from itemlake.errors import InsufficientData
from itemlake.lake.history import all_ingests
from itemlake.lake.reviews import current_reviews
from itemlake.lake.store import Store
from itemlake.measure.core.editions import Edition
from itemlake.measure.core.scales import Scale
from itemlake.provenance import UNNAMED
from itemlake.runner.editions import edition_of
from itemlake.sources.model_names import merged_models, with_aliases_applied
from itemlake.tables import tables

_PRIVATE = ("ingest_id", "source")
_WITHOUT_TEXT = ["benchmark", "item", "subtask", "key"]
_REVIEW_COLUMNS = ["benchmark", "item", "verdict", "key", "note", "reviewer", "time"]


@dataclass(frozen=True)
class Contents:
    benchmark: str
    edition: Edition
    versions: Mapping[str, int]
    # Of the last ingest, so that one state of a lake always gives the same files.
    time: datetime
    # Like the lake's tables. The metrics have the primary one first.
    responses: pd.DataFrame
    items: pd.DataFrame
    models: pd.DataFrame
    metrics: pd.DataFrame
    reviews: pd.DataFrame
    # The ingests whose rows these are.
    ingest_ids: list[str]
    has_text: bool
    # What the edition could not do.
    notes: list[str]


def contents_of(
    store: Store, versions: Mapping[str, int], rules: ResponsesConfig, benchmark: str, withhold_text: bool
) -> Contents:
    own = {"benchmark": [benchmark]}
    aliases = store.aliases(versions)
    reviews = current_reviews(store, versions)
    edition = edition_of(reviews, [benchmark], rules)
    metrics = (
        store.pinned("metrics", versions, own).to_pandas().sort_values(["primary", "metric"], ascending=[False, True])
    )
    stored = with_aliases_applied(store.pinned("responses", versions, own).to_pandas(), aliases).fillna(
        {"setup": UNNAMED}
    )

    parts = []
    notes = []
    for metric in metrics.itertuples():
        scale = (
            None if pd.isna(metric.minimum) else Scale(metric.minimum, metric.maximum, bool(metric.higher_is_better))
        )
        edited = edition.of_responses(stored[stored["metric"] == metric.metric], scale)
        parts.append(edited.rows)
        notes += [f"{metric.metric}: {note}" if len(metrics) > 1 else note for note in edited.notes[1:]]
    responses = pd.concat(parts, ignore_index=True).sort_values(list(tables()["responses"].key), ignore_index=True)
    responses.attrs = {}
    if responses.empty:
        raise InsufficientData(f"No item of {benchmark} is left in this edition. Pass --edition original.")

    items = edition.of_items(store.pinned("items", versions, own).to_pandas()).drop(columns="content_hash")
    items = items[items["item"].isin(responses["item"])].sort_values("item")
    models = merged_models(store.pinned("models", versions).to_pandas(), aliases)
    reviews = reviews.loc[reviews["benchmark"] == benchmark, _REVIEW_COLUMNS]
    return Contents(
        benchmark=benchmark,
        edition=edition,
        versions=versions,
        time=all_ingests(store)[-1].time,
        responses=responses.drop(columns=list(_PRIVATE)),
        items=(items[_WITHOUT_TEXT] if withhold_text else items).dropna(axis=1, how="all"),
        models=models[models["model"].isin(responses["model"])].dropna(axis=1, how="all").sort_values("model"),
        metrics=metrics,
        reviews=reviews.drop(columns="note") if withhold_text else reviews,
        ingest_ids=responses["ingest_id"].dropna().unique().tolist(),
        has_text=not withhold_text and bool(items["text"].notna().any()),
        notes=notes,
    )

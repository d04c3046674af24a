"""What a batch changes in the small tables. It is all worked out, and can be refused, before any of it is written."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from itemlake.errors import BadInput
from itemlake.lake.store import Store
from itemlake.sources import remarks
from itemlake.sources.base import ReadOptions
from itemlake.sources.catalogue import carried_metadata, item_conflicts, settled_metrics
from itemlake.sources.discovery import METADATA_TABLES, Discovery, Skip
from itemlake.sources.facts import Facts
from itemlake.sources.metadata import overlay, read_metadata
from itemlake.sources.model_names import inferred_family, likely_aliases, resolved_aliases
from itemlake.sources.survey import content_hash
from itemlake.sources.tabular.wide import CARRIED
from itemlake.tables import tables


@dataclass(frozen=True)
class Metadata:
    """By table: what the tables of responses carry, and what files of metadata state, which overrides it."""

    carried: dict[str, list[pd.DataFrame]]
    stated: dict[str, list[pd.DataFrame]]

    @classmethod
    def read(cls, found: Discovery, options: ReadOptions) -> "Metadata":
        return cls(
            {table: carried_metadata(found, table, options) for table in CARRIED},
            {table: [read_metadata(file, table, options) for file in found.of(table)] for table in METADATA_TABLES},
        )


class Changes:
    def __init__(
        self,
        store: Store,
        found: Discovery,
        metadata: Metadata,
        facts: Facts,
        benchmarks: Collection[str],
        stamp_of: Callable[[Path], str | None],
    ) -> None:
        self._store, self._found, self._facts, self._stamp_of = store, found, facts, stamp_of
        self.skipped: list[Skip] = [*found.skipped, *facts.unreadable]
        self._known_metrics = store.dataset("metrics").to_table().to_pylist()
        self._metrics = settled_metrics([dict(row) for row in self._known_metrics], facts.of("metric"))
        self._runs = store.frame("harness_runs")

        logged = [*metadata.carried["items"], pd.DataFrame(facts.of("item"), dtype=object)]
        self._conflicts = item_conflicts([store.frame("items"), *logged] if any(map(len, logged)) else logged)
        benchmarks = benchmarks or {row["benchmark"] for row in self._metrics}
        items = [
            *(frame.drop(columns="file") for frame in logged if len(frame)),
            *(_with_benchmark(frame, benchmarks) for frame in metadata.stated["items"]),
        ]
        aliases = overlay([store.frame("model_aliases"), *metadata.stated["model_aliases"]], ["alias"])
        self._aliases = resolved_aliases(dict(zip(aliases["alias"], aliases["model"], strict=True)))
        self._names = {fact["model"] for fact in facts.of("model")}
        self._known_models = store.frame("models")
        models = [_family_as_stated(frame) for frame in (*metadata.carried["models"], *metadata.stated["models"])]
        self._inferred = self._with_inferred_families(models)
        self._upserts = {
            "items": items,
            "models": [self._inferred, *models] if len(self._inferred) else models,
            "model_aliases": metadata.stated["model_aliases"],
        }

    def _with_inferred_families(self, models: list[pd.DataFrame]) -> pd.DataFrame:
        """A row for each model that is new to the lake or has no family, and is not given one here."""
        given = {name for frame in models if "family" in frame for name in frame["model"][frame["family"].notna()]}
        known = self._known_models.set_index("model")["family"]
        rows = [
            {"model": name, "family": family, "family_inferred": True if family else None}
            for name in sorted(self._names - given - set(known.dropna().index))
            if (family := inferred_family(name)) or name not in known.index
        ]
        return pd.DataFrame(rows, columns=["model", "family", "family_inferred"])

    def remarks(self) -> list[str]:
        facts, names = self._facts, {self._aliases.get(name, name) for name in self._names}
        every = names | {self._aliases.get(name, name) for name in self._known_models["model"]}
        return [
            *remarks.what_was_found(self._found, facts),
            *remarks.what_was_skipped(self.skipped),
            *remarks.what_failed(self.skipped),
            *remarks.unused_columns(self._found),
            *remarks.readers_notes(facts),
            *remarks.agreements(facts),
            *remarks.disagreements(facts),
            *remarks.reused_ids(self._conflicts),
            *remarks.repeated_runs(facts.trial_prefixes(self._runs)),
            *remarks.unknown_scales(self._metrics, facts),
            *remarks.inferred_families(self._inferred["family"].dropna().tolist()),
            *remarks.suggested_aliases([pair for pair in likely_aliases(every) if names & set(pair)]),
        ]

    def write(self, ingest_id: str, further_files: list[dict[str, Any]]) -> dict[str, int]:
        """Returns the rows that changed in each table of metadata."""
        store = self._store
        if self._metrics != self._known_metrics:
            store.replace("metrics", pd.DataFrame(self._metrics))
        histories = {
            "harness_runs": pd.DataFrame(self._facts.new_runs(self._runs)),
            "harness_checks": pd.DataFrame(self._facts.of("check")),
            "item_conflicts": self._conflicts,
            "ingest_files": pd.DataFrame(self._files() + further_files),
        }
        for table, rows in histories.items():
            if len(rows):
                store.append(table, rows.assign(ingest_id=ingest_id))
        return {
            table: store.upsert(table, overlay(frames, list(tables()[table].key))) if frames else 0
            for table, frames in self._upserts.items()
        }

    def _files(self) -> list[dict[str, Any]]:
        failed = {skip.file for skip in self.skipped}
        partly_failed = {skip.file.partition(" [")[0] for skip in self.skipped if skip.unreadable}
        read = [
            {"file": str(file.resolved()), "status": "read", "format": file.format, "destination": file.table}
            | {"source": file.identity, "content_hash": file.identity and content_hash(file)}
            | {"stamp": None if str(file.path) in partly_failed else self._stamp_of(file.path)}
            for file in self._found.files
            if str(file) not in failed
        ]
        return read + [
            {"file": os.path.realpath(file), "status": "unreadable" if unreadable else "skipped", "reason": reason}
            for file, reason, unreadable in self.skipped
        ]


def _family_as_stated(models: pd.DataFrame) -> pd.DataFrame:
    if "family" not in models or "family_inferred" in models:
        return models
    return models.assign(family_inferred=[None if pd.isna(family) else False for family in models["family"]])


def _with_benchmark(items: pd.DataFrame, benchmarks: Collection[str]) -> pd.DataFrame:
    if "benchmark" in items:
        return items
    if len(benchmarks) != 1:
        raise BadInput("The items do not say which benchmark they belong to. Add that column, or pass --benchmark.")
    return items.assign(benchmark=next(iter(benchmarks)))

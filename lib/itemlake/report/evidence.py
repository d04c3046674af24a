"""Reading what lies behind a subject's fits: its responses, their transcripts' places, and its votes."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

import pandas as pd

from itemlake.config import ResponsesConfig
from itemlake.errors import InsufficientData
from itemlake.lake.queries.sql import query
from itemlake.lake.snapshots import Moment, pin
from itemlake.lake.store import Store
from itemlake.measure.core.editions import ORIGINAL, REVIEWED
from itemlake.measure.core.responses import Responses, pooled_name
from itemlake.measure.core.scales import Scale
from itemlake.measure.core.selection import selected
from itemlake.provenance import UNNAMED
from itemlake.report.subjects import Subject
from itemlake.runner.reading import benchmark_inputs

_MOST_RESPONSES = 50_000_000
_MOST_SOURCES = 5_000_000
_RUN = ["model", "condition", "setup"]
_SOURCES = """
SELECT model, item, condition, coalesce(setup, ?) AS setup, source FROM responses
WHERE benchmark = ? AND metric = ? AND source IS NOT NULL ORDER BY trial
"""
_VOTES = """
SELECT least(model_a, model_b) AS first, greatest(model_a, model_b) AS second,
       count(*) FILTER (winner = if(model_a = first, 'a', 'b')) AS wins,
       count(*) FILTER (winner = if(model_a = first, 'b', 'a')) AS losses, count(*) FILTER (winner = 'tie') AS ties
FROM preferences WHERE benchmark = ? GROUP BY ALL
"""


class LakeView:
    """One state of the lake, with the small tables that every subject needs."""

    def __init__(self, store: Store, rules: ResponsesConfig) -> None:
        self.store = store
        self.rules = rules
        self.versions: Mapping[str, int] = pin(store)
        metrics = self.query("FROM metrics WHERE minimum IS NOT NULL").itertuples()
        self.scales = {
            (row.benchmark, row.metric): Scale(row.minimum, row.maximum, row.higher_is_better is not False)
            for row in metrics
        }
        self.with_logs = set(self.query("SELECT DISTINCT benchmark FROM harness_runs")["benchmark"])

    def query(self, statement: str, *parameters: object) -> pd.DataFrame:
        return query(self.store, statement, parameters, Moment(ingested=self.versions)).to_pandas()

    @cached_property
    def pooled_items(self) -> pd.DataFrame:
        """Every benchmark's, named as in a suite."""
        items = self.query("FROM items")
        return items.assign(item=pooled_name(items["benchmark"], items["item"])).drop_duplicates("item")


class Evidence:
    """The responses are those that the analyses use. A suite has none of its own, and nor do votes."""

    def __init__(self, lake: LakeView, subject: Subject) -> None:
        self._lake = lake
        self._subject = subject
        self.scale = lake.scales.get((subject.benchmark, subject.metric))
        self.responses: Responses | None = None
        if self.scale is None or max(fit.n_rows for fit in subject.last) > _MOST_RESPONSES:
            return
        newest = max(subject.last, key=lambda fit: (fit.analysis != "rescoring", fit.time))
        rules = lake.rules.model_copy(update={"edition": ORIGINAL if newest.edition in (None, ORIGINAL) else REVIEWED})
        self._inputs = benchmark_inputs(lake.store, rules, subject.benchmark, subject.metric, versions=lake.versions)
        with suppress(InsufficientData):
            self.responses = self._inputs.responses

    @property
    def items(self) -> pd.DataFrame:
        if self.responses is not None:
            return self._inputs.items
        own = self._lake.query("FROM items WHERE benchmark = ?", self._subject.benchmark)
        return own if len(own) else self._lake.pooled_items

    def sources(self) -> pd.DataFrame | None:
        """Only a harness's logs hold transcripts."""
        subject = self._subject
        if subject.benchmark not in self._lake.with_logs or len(self._inputs.parts[0].rows) > _MOST_SOURCES:
            return None
        runs = selected(self._inputs.parts[0].rows).rows[_RUN].drop_duplicates().astype(object).fillna(UNNAMED)
        found = self._lake.query(_SOURCES, UNNAMED, subject.benchmark, subject.metric).merge(runs)
        return found if len(found) else None

    def votes(self) -> pd.DataFrame:
        return self._lake.query(_VOTES, self._subject.benchmark)

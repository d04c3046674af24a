"""What the runner needs to know of an analysis. Importing an analysis loads no torch; running it does."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Generic, Protocol

import pandas as pd
from pydantic import BeforeValidator, Field

from itemlake.analyses.scopes import Scopes, Source, Stock, Suites, each_metric_and_suite
from itemlake.checkpoints import STEP
from itemlake.config import SectionT
from itemlake.errors import InsufficientData
from itemlake.measure.core.responses import Responses, Scale
from itemlake.measure.core.results import Result
from itemlake.measure.core.selection import selected
from itemlake.measure.core.warnings import Warnings

WHOLE = "all"


@dataclass(frozen=True)
class Part:
    """A source's rows as the lake has them, with aliases applied. An unbounded metric has no scale."""

    source: Source
    rows: pd.DataFrame
    scale: Scale | None = None
    higher_is_better: bool = True

    @property
    def responses(self) -> Responses:
        return Responses.from_frame(self.rows, self.known_scale)

    @property
    def in_shares(self) -> pd.DataFrame:
        """The rows, with scores from 0 (worst) to 1 (best)."""
        return self.rows.assign(score=self.known_scale.to_unit(self.rows["score"].to_numpy()))

    @property
    def known_scale(self) -> Scale:
        if self.scale is None:
            metric = self.source.metric
            raise InsufficientData(
                f"The scale of {metric} is not known. Ingest it again with --scale '{metric}=MIN:MAX'."
            )
        return self.scale

    @property
    def selected(self) -> pd.DataFrame:
        """`upward`, under the setups that the rules choose. It can be stacked with other parts' rows."""
        rows = selected(self.upward).rows.drop(columns=["condition", "setup", "status"], errors="ignore")
        rows.attrs = {}
        return rows

    @property
    def upward(self) -> pd.DataFrame:
        """The rows, with a lower-is-better scale turned round."""
        ends = 0 if self.scale is None else self.scale.minimum + self.scale.maximum
        return self.rows if self.higher_is_better else self.rows.assign(score=ends - self.rows["score"])


@dataclass(frozen=True)
class Inputs:
    """One partition. `models` and `items` hold only the columns that the analysis asked for."""

    # The benchmark or suite.
    name: str
    parts: Sequence[Part]
    models: pd.DataFrame
    items: pd.DataFrame
    cohort: str
    device: str
    # The verdicts that stand, for an analysis that reads them. None where there are none.
    reviews: pd.DataFrame | None = None

    @cached_property
    def responses(self) -> Responses:
        if len(self.parts) == 1:
            return self.parts[0].responses
        return Responses.pool({part.source.benchmark: part.responses for part in self.parts})

    def subtasks_of(self, rows: pd.DataFrame) -> pd.Series:
        return rows["item"].astype(object).map(self.items.set_index("item")["subtask"]).astype(object)

    def known(self, attribute: str) -> pd.Series | None:
        """A model attribute by model, for the models that have it. None if none does."""
        if attribute not in self.models or self.models[attribute].isna().all():
            return None
        return self.models.set_index("model", drop=False)[attribute].dropna()


def no_such_attribute(attribute: str) -> InsufficientData:
    return InsufficientData(f"No model here has a {attribute}. Ingest that column with --models FILE.")


@dataclass(frozen=True)
class Output:
    # By lake table, without fit_id, benchmark and metric.
    tables: Mapping[str, pd.DataFrame]
    diagnostics: Mapping[str, Any]
    curves: Mapping[str, Sequence[float]] = field(default_factory=dict)


class Collected:
    """The tables, diagnostics and warnings of an analysis that makes several results."""

    def __init__(self) -> None:
        self.tables: dict[str, pd.DataFrame] = {}
        self.warnings = Warnings()
        self._diagnostics: list[Mapping[str, Any]] = []

    def add(self, result: Result, **tables: pd.DataFrame) -> None:
        self.tables |= tables
        self._diagnostics.append(result.diagnostics)
        self.warnings.extend(result.diagnostics["warnings"])

    @contextmanager
    def optional(self, part: str) -> Iterator[None]:
        """For a part that the data may not support. The rest then stands, with a warning that gives the reason."""
        try:
            yield
        except InsufficientData as error:
            self.warnings.add(f"Left out: {part}. {error}")

    def output(self) -> Output:
        """Where several results have a diagnostic of one name, the first stands."""
        diagnostics = dict(ChainMap(*map(dict, self._diagnostics)))
        diagnostics["converged"] = all(part.get("converged", True) for part in self._diagnostics)
        diagnostics["warnings"] = tuple(self.warnings)
        return Output(self.tables, diagnostics)


class Work(Protocol):
    """A fit too large for one task: each piece gets a Ray task and a device, and a last task joins their values."""

    @property
    def pieces(self) -> Sequence[Callable[[str], Any]]: ...

    @property
    def join(self) -> Callable[[list[Any]], Output]: ...


@dataclass(frozen=True)
class Reward:
    """What a benchmark with few models gains from an analysis, once it has this many under the default settings."""

    least_models: int
    gives: str


@dataclass(frozen=True)
class Analysis(Generic[SectionT]):
    name: str
    # Raised when the same data would give other results, so that old fits are not reused. tests/promises enforces it.
    version: int
    settings: type[SectionT]
    fit: Callable[[Inputs, SectionT], Output | Work]
    # One partition for each of these, in each benchmark and metric.
    cohorts: Callable[[SectionT], Sequence[str]] = lambda settings: [WHOLE]
    # The settings that only list the cohorts, so that asking for one more refits no other.
    lists_cohorts: set[str] = field(default_factory=set)
    # The metadata that a cohort's fit uses, and so its fingerprint covers. None is every column.
    model_columns: Callable[[SectionT, str], Sequence[str] | None] = lambda settings, cohort: []
    item_columns: Callable[[SectionT, str], Sequence[str] | None] = lambda settings, cohort: []
    # Whether it sees only the last checkpoint of each training run, since it would take the others for independent.
    counts_runs_once: bool = False
    # Whether a cohort's fit reads what the responses cost, in dollars, tokens and seconds.
    reads_amounts: Callable[[SectionT, str], bool] = lambda settings, cohort: False
    reads_reviews: bool = False
    # Whether it gets the original responses, whatever edition the others work on.
    reads_original: bool = False
    # Where this is false there is no partition, and so not even a skip to report.
    applies: Callable[[SectionT, str, Stock], bool] | None = None
    # Which sources are analysed together, by the benchmark and metric that the results are filed under.
    scopes: Callable[[Sequence[Source], Suites, SectionT], Scopes] = each_metric_and_suite
    # The table whose `content` is frozen items, which MLflow registers as a model.
    model_table: str | None = None
    # A good fit stands until this share of its data has changed. None refits at any change.
    tolerated_change: Callable[[SectionT], float] | None = None
    # Its settings, completed from those of the other analyses, by name.
    complete: Callable[[SectionT, Mapping[str, Any]], SectionT] = lambda settings, others: settings
    reward: Reward | None = None
    # About how many microseconds it takes for each response. Only the order of a run's fits depends on it.
    effort: float = 3

    def model_columns_read(self, settings: SectionT, cohort: str) -> Sequence[str] | None:
        """Those that the fit asked for, and those by which its checkpoints are chosen."""
        asked = self.model_columns(settings, cohort)
        return [*asked, "lineage", STEP] if asked is not None and self.counts_runs_once else asked


def _listed(value: Any) -> Any:
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


# `--set drift.by=family` means a list of one.
LISTED = BeforeValidator(_listed)
Names = Annotated[list[str], LISTED, Field(min_length=1)]
Rate = Annotated[float, Field(gt=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]

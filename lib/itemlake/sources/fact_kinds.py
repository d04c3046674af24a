"""What a file may say besides its records.

Files are read on Spark's executors, and only rows come back from there. So a fact travels as a row that holds its
`kind` and its fields as JSON. `facts.Facts` gathers those rows again on the driver.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Fact:
    kind: ClassVar[str]

    def to_json(self) -> str:
        return json.dumps(vars(self), ensure_ascii=False)


@dataclass(frozen=True)
class UnreadableFact(Fact):
    """The file failed, so everything else that came from it is void."""

    kind = "unreadable"
    reason: str


@dataclass(frozen=True)
class NoteFact(Fact):
    """Something that the user should know about how the file was read."""

    kind = "note"
    text: str


@dataclass(frozen=True)
class ModelFact(Fact):
    """The file has records of this model."""

    kind = "model"
    model: str


@dataclass(frozen=True)
class ItemFact(Fact):
    """A row for `items`, from a log."""

    kind = "item"
    benchmark: str | None
    item: str | None
    subtask: str | None
    text: str | None
    key: str | None
    # A change in this shows that the id was reused for another item.
    content_hash: str | None
    # Each of these becomes a column of its own.
    attributes: Mapping[str, str | None]

    def to_json(self) -> str:
        columns = {**self.attributes}
        columns.update((name, value) for name, value in vars(self).items() if name != "attributes")
        return json.dumps(columns, ensure_ascii=False)


@dataclass(frozen=True)
class PromptFact(Fact):
    """A row for `items`, from the conversation in a battle."""

    kind = "item"
    benchmark: str | None
    item: str | None
    text: str


@dataclass(frozen=True)
class MetricFact(Fact):
    """The extremes of a metric's good scores in one batch, and the scale that they were held to."""

    kind = "metric"
    benchmark: str
    metric: str
    lowest: float
    highest: float
    # Its place among the batch's metrics. The leading one has the lowest.
    order: int
    minimum: float
    maximum: float
    higher_is_better: bool
    inferred: bool


@dataclass(frozen=True)
class RunFact(Fact):
    """One run of a harness's task by one model under one setup: a row for `harness_runs`, not yet numbered."""

    kind = "run"
    # A hash of what identifies the run. Each of its responses carries it.
    code: str
    # The code under which the first release, which knew no setups, would have recorded it.
    first_code: str
    benchmark: str | None
    model: str | None
    condition: str
    task: str
    run: str
    setup: str
    settings: str | None
    # In seconds since 1970.
    time: float | None
    item_limit: int | None


@dataclass(frozen=True)
class UnscoredFact(Fact):
    """A row for `unscored`, with the code of its run."""

    kind = "unscored"
    row: Mapping[str, object]

    def to_json(self) -> str:
        return json.dumps(self.row, ensure_ascii=False)


@dataclass(frozen=True)
class TallyFact(Fact):
    """How many of a run's responses in one batch have this status, and the best of their scores."""

    kind = "tally"
    benchmark: str
    model: str
    condition: str
    setup: str
    status: str | None
    responses: int
    highest: float | None
    # Tells batches apart whose counts are equal.
    first_line: int


@dataclass(frozen=True)
class CheckFact(Fact):
    """The harness's own mean beside ours: a row for `harness_checks`."""

    kind = "check"
    benchmark: str | None
    model: str | None
    metric: str | None
    condition: str | None
    pool: str | None
    theirs: float
    ours: float
    n_items: int
    agrees: bool
    # Why they may differ, where they do.
    caveat: str | None


@dataclass(frozen=True)
class EstimateFact(Fact):
    """A row for `run_estimates`."""

    kind = "estimate"
    row: Mapping[str, object]

    def to_json(self) -> str:
        return json.dumps(self.row, ensure_ascii=False)

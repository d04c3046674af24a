"""What the reader of a log yields. Identifiers may be of any type, and are kept as text."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias


class Setup(NamedTuple):
    """All the settings under which a response was given. `setup_of` makes one."""

    name: str
    # As JSON.
    settings: str


class Response(NamedTuple):
    """A score of None is a missing response. A score that is not a number, or a word for one, is quarantined."""

    line: int
    benchmark: Any
    item: Any
    model: Any
    score: Any
    metric: str | None = None
    condition: str | None = None
    trial: Any = None
    judge: str | None = None
    answer: Any = None
    attempts: Any = None
    # Which of the file's aggregates it counts towards, such as a split.
    pool: Any = None
    setup: Setup | None = None
    # `errored`, `timed out`, `truncated` or `invalidated`, with or without a score. None is `scored`.
    status: str | None = None
    # In US dollars.
    cost: Any = None
    input_tokens: Any = None
    output_tokens: Any = None
    seconds: Any = None


class Battle(NamedTuple):
    """`winner` is a, b, tie or None."""

    line: int
    benchmark: Any
    item: Any
    model_a: Any
    model_b: Any
    winner: Any
    judge: str | None = None
    weight: float | None = None
    share_b: float | None = None
    length_a: int | None = None
    length_b: int | None = None


class Item(NamedTuple):
    """`content` is whatever must stay the same from run to run. It defaults to the text and the key."""

    benchmark: Any
    item: Any
    subtask: Any = None
    text: Any = None
    key: Any = None
    content: Any = None
    attributes: Mapping[str, Any] = {}


class Metric(NamedTuple):
    """Yield the leading metric first. What is left as None comes from the metric's name, or else from its scores."""

    name: str
    minimum: float | None = None
    maximum: float | None = None
    higher_is_better: bool | None = None


class Run(NamedTuple):
    """Names the run that the file's responses belong to, so that a second run of a task becomes further trials."""

    task: str
    identifier: str
    # In ISO 8601, or in seconds since 1970.
    time: str | float | None = None
    # How many items it was told to do, where that was a declared subset of the task.
    item_limit: int | None = None


class Aggregate(NamedTuple):
    """The harness's own mean, to be compared with ours. `caveat` says why it need not agree."""

    metric: str
    value: Any
    condition: str | None = None
    pool: Any = None
    n_items: int | None = None
    caveat: str | None = None


class Check(NamedTuple):
    """The harness's own figure beside the reader's, where that is not the mean of this file's responses."""

    benchmark: str
    model: str
    metric: str
    theirs: Any
    ours: float
    n_items: int
    pool: Any = None
    caveat: str | None = None


class Estimate(NamedTuple):
    """A run's own result, where it chose its items as it went. Its setup must have the setting `items_chosen` too."""

    benchmark: str
    metric: str
    model: str
    setup: Setup
    # `adaptive`, for which the estimate is a score, or `until-decided`, for which it is a difference.
    items_chosen: str
    n_items: int
    estimate: float
    low: float
    high: float
    verdict: str | None = None


class Note(NamedTuple):
    """A sentence for the user. One that is yielded many times is shown once."""

    text: str


class Broken(NamedTuple):
    """A record that could not be taken apart. It is quarantined with its raw text."""

    line: int
    reason: str
    raw: str


Record: TypeAlias = Response | Battle | Item | Metric | Run | Aggregate | Check | Estimate | Note | Broken

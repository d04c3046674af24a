"""`adaptive` and `until_decided`: any Inspect task, run on only as many of its samples as the question needs."""

import copy
import functools
import warnings
from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any

import pandas as pd
from inspect_ai import Task, task_with
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Metric, Scorer
from inspect_ai.scorer._scorer import unique_scorer_name

from itemlake.errors import BadInput
from itemlake.harness.source import ChosenSamples, Plan, Procedure, chosen_items
from itemlake.measure.comparison import SequentialComparison
from itemlake.measure.core.contents import changed_items, content_hashes
from itemlake.measure.core.scales import Scale, scale_as_read
from itemlake.measure.core.selection import selected
from itemlake.measure.core.tidy import some_names
from itemlake.provenance import ADAPTIVE, ITEMS_CHOSEN, MORE_ITEMS, UNTIL_DECIDED
from itemlake.sources import read
from itemlake.sources.logs.inspect_ai import item_of

_USUAL_BUDGET = 100
_IN_FLIGHT = 10


def adaptive(
    task: Task | Callable[[], Task],
    fit: Any,
    *,
    width: float | None = None,
    budget: float | None = None,
    costs: Mapping[Any, float] | pd.Series | None = None,
    scorer: str | None = None,
    errors: str = "unknown",
    in_flight: int = _IN_FLIGHT,
    seed: int = 0,
) -> Task:
    """The task as an `AdaptiveTest` of all its samples. `fit` is a calibration, or the file that one was saved to.

    With no `width` and no `budget`, it runs 100 items. `scorer` is the task's first unless another is named.
    """
    # Late, since it loads torch and `until_decided` does without.
    from itemlake.measure.subsets import AdaptiveTest, load

    task = task if isinstance(task, Task) else task()
    fit = load(fit) if isinstance(fit, str | PathLike) else fit
    samples = _samples_of(task)
    if width is None and budget is None:
        budget = _USUAL_BUDGET * (1 if costs is None else pd.Series(costs).mean())

    def start() -> Procedure:
        return _Adaptive(AdaptiveTest(fit, seed, width=width, budget=budget, costs=costs, items=samples, errors=errors))

    if start().next() is None:
        raise BadInput(f"The budget of {budget:g} does not cover the first item.")
    _check_items("calibration", pd.Index(fit.items["item"]), samples, fit.changed_items(_described(samples)))
    return _wrapped(task, ADAPTIVE, start, samples, scorer, in_flight)


def until_decided(
    task: Task | Callable[[], Task],
    baseline: pd.Series | Mapping[Any, float] | str | PathLike[str],
    *,
    margin: float = 0.0,
    alpha: float = 0.05,
    about: str = MORE_ITEMS,
    scale: Scale | tuple[float, float] | None = None,
    scorer: str | None = None,
    errors: str = "unknown",
    in_flight: int = _IN_FLIGHT,
    seed: int = 0,
) -> Task:
    """The task as a `SequentialComparison`. `baseline` is its scores by item, or the path of its logs or table."""
    task = task if isinstance(task, Task) else task()
    samples = _samples_of(task)
    changed: list[str] = []
    if isinstance(baseline, str | PathLike):
        rows = _baseline_in(baseline, task, scorer or _score_names(task)[0], scale)
        items = rows.drop_duplicates("item")
        changed = changed_items(items["item"].to_numpy(), content_hashes(items), _described(samples))
        scale = scale or scale_as_read(rows)
        baseline = rows.set_index("item")["score"]
    scores = pd.Series(baseline).dropna().rename(index=str)
    _check_items("baseline", scores.index.unique(), samples, changed)
    shared = scores[scores.index.isin(list(samples))]

    def start() -> Procedure:
        return _Sequential(
            SequentialComparison(shared, seed, margin=margin, alpha=alpha, about=about, scale=scale, errors=errors)
        )

    return _wrapped(task, UNTIL_DECIDED, start, samples, scorer, in_flight)


class _Adaptive:
    def __init__(self, test: Any) -> None:
        self._test = test

    def next(self) -> str | None:
        return self._test.next()

    def record(self, item: str, score: float | None, cost: float | None) -> None:
        self._test.record(item, score, cost=cost)

    def metrics(self) -> Mapping[str, float]:
        found = self._test.estimate
        return {"estimate": found.score, "low": found.low, "high": found.high, "items": found.n_items}


class _Sequential:
    def __init__(self, comparison: SequentialComparison) -> None:
        self._comparison = comparison

    def next(self) -> str | None:
        return self._comparison.next()

    def record(self, item: str, score: float | None, cost: float | None) -> None:
        self._comparison.record(item, score)

    def metrics(self) -> Mapping[str, float]:
        """A metric is a number, so the verdict is one whose name says it."""
        found = self._comparison.estimate
        ends = {"low": found.low, "high": found.high}
        return {"difference": found.difference, **ends, "items": found.n_items, self._comparison.verdict: 1}


def _samples_of(task: Task) -> dict[str, Sample]:
    """By item. One with no id gets its place from 1, as Inspect would give it."""
    if task.sample_source is not None or task.early_stopping is not None:
        raise BadInput(f"The task {task.name} already chooses its samples as it runs.")
    numbered = [
        sample if sample.id is not None else sample.model_copy(update={"id": place})
        for place, sample in enumerate(task.dataset, start=1)
    ]
    samples = {str(sample.id): sample for sample in numbered}
    if len(samples) < len(numbered):
        raise BadInput(f"Some samples of {task.name} have the same id.")
    return samples


def _described(samples: Mapping[str, Sample]) -> pd.DataFrame:
    """Their texts and keys, as the reader of a log would give them."""
    parts = {"id", "input", "choices", "target"}
    items = [item_of("", sample.model_dump(mode="json", include=parts)) for sample in samples.values()]
    return pd.DataFrame(
        [(str(item.item), item.text, item.key or None) for item in items], columns=["item", "text", "key"]
    )


def _check_items(what: str, known: pd.Index, samples: Mapping[str, Sample], changed: list[str]) -> None:
    new = [item for item in samples if item not in known]
    gone = [item for item in known if item not in samples]
    if len(new) == len(samples):
        raise BadInput(f"The task's ids (such as {some_names(new)}) are not the {what}'s (such as {some_names(gone)}).")
    sentences = list(changed)
    if new:
        sentences.append(f"{len(new):,} of the task's items are not in the {what}: {some_names(new)}.")
    if gone:
        sentences.append(f"{len(gone):,} of the {what}'s items are not in the task, so the result is for the rest.")
    for sentence in sentences:
        warnings.warn(sentence, stacklevel=3)


def _baseline_in(path: str | PathLike[str], task: Task, scorer: str, scale: Any) -> pd.DataFrame:
    """Of several benchmarks or metrics, the task's and its scorer's."""
    rows = read(str(path), table="responses", scale=scale if isinstance(scale, tuple) else None)
    for column, wanted in (("benchmark", task.name), ("metric", scorer)):
        if rows[column].nunique() > 1:
            held = some_names(rows[column].unique())
            rows = rows[rows[column] == wanted]
            if rows.empty:
                raise BadInput(f"The baseline has no {column} called {wanted!r}. It has: {held}.")
    if rows["model"].nunique() > 1:
        raise BadInput(f"The baseline holds several models ({some_names(rows['model'].unique())}). Name one's log.")
    return selected(rows).rows


def _score_names(task: Task) -> list[str]:
    """As a log has them."""
    if not task.scorer:
        raise BadInput(f"The task {task.name} has no scorer, so nothing can be learnt as it runs.")
    names: list[str] = []
    for scorer in task.scorer:
        names.append(unique_scorer_name(scorer, names))
    return _given_names(task) or names


def _given_names(task: Task) -> list[str] | None:
    """Of scorers that were given as a dict."""
    return getattr(task, "_score_names", None)


def _wrapped(
    task: Task,
    how: str,
    start: Callable[[], Procedure],
    samples: Mapping[str, Sample],
    scorer: str | None,
    in_flight: int,
) -> Task:
    if in_flight < 1:
        raise BadInput("in_flight should be 1 or more.")
    reducer = task.epochs_reducer[0] if task.epochs_reducer else None
    plan = Plan(start, samples, scorer or _score_names(task)[0], task.epochs or 1, reducer, in_flight)
    noted = {ITEMS_CHOSEN: how, "benchmark": task.name, "scorer": plan.scorer}
    return task_with(
        copy.copy(task),
        dataset=ChosenSamples(plan),
        scorer=_with_own_metrics(task, plan.scorer),
        metrics=None,
        headline_metric=None,
        name=task.name,
        metadata={**(task.metadata or {}), "itemlake": noted},
    )


def _with_own_metrics(task: Task, guiding: str) -> list[Scorer] | dict[str, Scorer]:
    """The scorer that guides the run shows the estimate. The others show nothing, since their means are no scores."""
    names = _score_names(task)
    guide = guiding if guiding in names else guiding.rpartition("/")[0]
    if guide not in names:
        raise BadInput(f"The task has no scorer called {guiding!r}. It has: {', '.join(names)}.")
    twins = [
        _twin(scorer, [chosen_items()] if name == guide else [])
        for name, scorer in zip(names, task.scorer, strict=True)
    ]
    return dict(zip(names, twins, strict=True)) if _given_names(task) else twins


def _twin(scorer: Scorer, metrics: list[Metric]) -> Scorer:
    """A scorer carries its metrics, and the user's task should keep its own."""

    @functools.wraps(scorer)
    async def score(state: Any, target: Any) -> Any:
        return await scorer(state, target)

    return Task(scorer=score, metrics=metrics).scorer[0]

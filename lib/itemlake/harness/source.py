"""Feeding Inspect the items that a procedure draws, and the procedure the scores that come back.

Results are passed on in the order in which their items were drawn, and each lets further items start. So which items
run depends on the seed and the scores alone, and a retry asks for the same ones and finds them in the earlier log.
"""

import logging
import math
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from inspect_ai import SampleSource
from inspect_ai._eval.task.sample_source import get_sample_enqueuer
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalSample
from inspect_ai.scorer import Metric, SampleScore, Score, ScoreReducer, Value, metric

from itemlake.errors import BadInput
from itemlake.sources.logs.common import total
from itemlake.sources.logs.inspect_ai import by_metric, number_of

_log = logging.getLogger(__name__)
_ATTEMPT = "itemlake_attempt"


class Procedure(Protocol):
    def next(self) -> str | None: ...

    def record(self, item: str, score: float | None, cost: float | None) -> None: ...

    def metrics(self) -> Mapping[str, float]: ...


@dataclass(frozen=True)
class Plan:
    # Makes the procedure afresh, for each attempt and each model.
    start: Callable[[], Procedure]
    samples: Mapping[str, Sample]
    # As the lake names the metric: the scorer's name, and after a slash the key where it gives several values.
    scorer: str
    epochs: int
    reducer: ScoreReducer | None
    in_flight: int


@dataclass(frozen=True)
class _Epoch:
    # None if it errored or was abandoned.
    score: float | None
    cost: float | None


class _Attempt:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.procedure = plan.start()
        self._drawn: deque[str] = deque()
        self._epochs: dict[str, dict[int, _Epoch]] = defaultdict(dict)
        self._has_warned = False
        self.first_samples = self._draw()

    def finished(self, item: str, number: int, epoch: _Epoch) -> list[Sample]:
        if number <= self.plan.epochs:
            self._epochs[item][number] = epoch
        elif not self._has_warned:
            self._has_warned = True
            _log.warning("itemlake counts only the task's own epochs. Give further ones to the task, not to the eval.")
        return self._pass_on(lambda item: len(self._epochs[item]) == self.plan.epochs)

    def idle(self) -> list[Sample]:
        """Nothing is running, so an item that lacks an epoch will never get it."""
        return self._pass_on(lambda item: bool(self._epochs[item]))

    def _pass_on(self, is_done: Callable[[str], bool]) -> list[Sample]:
        samples = []
        while self._drawn and is_done(self._drawn[0]):
            item = self._drawn.popleft()
            epochs = [epoch for _, epoch in sorted(self._epochs.pop(item).items())]
            self.procedure.record(item, self._reduced(epochs), total([epoch.cost for epoch in epochs]))
            samples += self._draw()
        return samples

    def _reduced(self, epochs: Sequence[_Epoch]) -> float | None:
        scores = [epoch.score for epoch in epochs if epoch.score is not None]
        if not scores:
            return None
        if self.plan.reducer is None:
            return sum(scores) / len(scores)
        return self.plan.reducer([Score(value=score) for score in scores]).as_float()

    def _draw(self) -> list[Sample]:
        samples = []
        while len(self._drawn) < self.plan.in_flight and (item := self.procedure.next()) is not None:
            self._drawn.append(item)
            samples.append(self.plan.samples[item])
        return samples


class ChosenSamples(SampleSource):
    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def initial_samples(self) -> list[Sample]:
        return _Attempt(self._plan).first_samples

    async def sample_complete(self, sample: EvalSample) -> list[Sample]:
        cost = total([usage.total_cost for usage in sample.model_usage.values()])
        epoch = _Epoch(self._score_of(sample), cost)
        return self._attempt().finished(str(sample.id), sample.epoch, epoch)

    async def sample_abandoned(self, sample: Sample, epoch: int) -> list[Sample]:
        return self._attempt().finished(str(sample.id), epoch, _Epoch(None, None))

    async def next_samples(self) -> list[Sample] | None:
        return self._attempt().idle() or None

    def _attempt(self) -> _Attempt:
        """Inspect shares one task among models and retries. Only its queue of added samples is each one's own."""
        queue = get_sample_enqueuer()
        if not hasattr(queue, _ATTEMPT):
            setattr(queue, _ATTEMPT, _Attempt(self._plan))
        return getattr(queue, _ATTEMPT)

    def _score_of(self, sample: EvalSample) -> float | None:
        values = {
            name: value
            for scorer, score in (sample.scores or {}).items()
            for name, value in by_metric(scorer, score.value).items()
        }
        if self._plan.scorer not in values:
            if sample.error or not values:
                return None
            raise BadInput(f"No score is called {self._plan.scorer!r}. Pass as scorer one of: {', '.join(values)}.")
        score = number_of(values[self._plan.scorer])
        return None if isinstance(score, float) and math.isnan(score) else score


@metric
def chosen_items() -> Metric:
    """The procedure's estimate, in place of the mean."""

    def compute(scores: list[SampleScore]) -> Value:
        attempt: _Attempt | None = getattr(get_sample_enqueuer(), _ATTEMPT, None)
        # There is none when a finished log is scored again.
        return {} if attempt is None else dict(attempt.procedure.metrics())

    return compute

"""Running partitions as Ray tasks. Import it only after `start_ray`."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import ray

from itemlake.analyses.base import Output
from itemlake.config import RayConfig
from itemlake.lake.store import Store
from itemlake.runner.plan import Partition
from itemlake.runner.task import Outcome, attempt, start_fit
from itemlake.runner.workers import Workers, on_cpu


@dataclass(frozen=True)
class _Split:
    """Work to be done in pieces. It stays serialised on the driver, which then needs no torch."""

    work: bytes
    pieces: int


def _start(device: str, store: Store, partition: Partition) -> Outcome:
    outcome = attempt(partial(start_fit, store, partition), device)
    if outcome.status != "ok" or isinstance(outcome.value, Output):
        return outcome
    return replace(outcome, value=_Split(ray.cloudpickle.dumps(outcome.value), len(outcome.value.pieces)))


def _piece(device: str, started: Outcome, number: int) -> Outcome:
    return attempt(pickle.loads(started.value.work).pieces[number], device)


def _join(device: str, started: Outcome, *pieces: Outcome) -> Outcome:
    failure = next((piece for piece in pieces if piece.status != "ok"), None)
    joined = failure or attempt(lambda _: pickle.loads(started.value.work).join([p.value for p in pieces]), device)
    seconds = sum(step.seconds for step in (started, *pieces)) + (0 if failure else joined.seconds)
    reason = next((step.reason for step in (joined, started, *pieces) if step.reason), None)
    return replace(joined, reason=reason, seconds=seconds, device=started.device)


def execute(store: Store, partitions: Sequence[Partition], config: RayConfig) -> Iterator[tuple[Partition, Outcome]]:
    """Each partition's outcome as it arrives. The largest start first."""
    # By a partition's position: its start, then its pieces.
    steps: dict[int, list[Any]] = {}
    with Workers(config) as workers:
        for at in reversed(range(len(partitions))):
            workers.submit((at, None), partitions[at].memory, _start, store, partitions[at])
        for (at, number), done in workers.finished():
            if number is not None:
                steps[at][1 + number] = done
                if None not in steps[at]:
                    workers.submit((at, None), None, _join, *steps.pop(at))
            elif isinstance((outcome := _fetched(done)).value, _Split):
                steps[at] = [done, *[None] * outcome.value.pieces]
                for number in range(outcome.value.pieces):
                    workers.submit((at, number), partitions[at].memory, _piece, done, number)
                if not outcome.value.pieces:
                    workers.submit((at, None), None, _join, *steps.pop(at))
            else:
                yield partitions[at], outcome


def _fetched(done: Any) -> Outcome:
    try:
        return ray.get(done)
    except ray.exceptions.RayError as error:
        return Outcome(
            "failed", reason=f"Its Ray task was lost: {str(error).strip().splitlines()[0]}", trace=str(error)
        )


def map_on_ray(function: Callable[[Any], Any], values: Sequence[Any]) -> Iterator[Any]:
    return map(ray.get, [on_cpu.remote(_without_device, function, value) for value in values])


def _without_device(device: str, function: Callable[[Any], Any], value: Any) -> Any:
    return function(value)

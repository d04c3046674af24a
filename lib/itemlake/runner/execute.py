"""Running partitions as Ray tasks. Import it only after `start_ray`.

A partition starts as one task. That either finishes the fit, or splits it into pieces, each a task of its own, whose
values a last task joins.
"""

import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import ray

from itemlake.config import RayConfig
from itemlake.lake.store import Store
from itemlake.runner.plan import Partition, longest_first
from itemlake.runner.task import Outcome, attempt, is_unfinished, join_fit, start_fit
from itemlake.runner.workers import Workers, on_cpu

_LONGEST_A_CORE = 4


@dataclass(frozen=True)
class _Split:
    """Work to be done in pieces. It stays serialised on the driver, which then needs no torch."""

    work: bytes
    n_pieces: int


@dataclass
class _UnderWay:
    """Ray's references to the steps of a split fit that have ended."""

    started: Any
    n_pieces: int
    pieces: dict[int, Any] = field(default_factory=dict)


def execute(store: Store, partitions: Sequence[Partition], config: RayConfig) -> Iterator[tuple[Partition, Outcome]]:
    """Each partition's outcome as it arrives."""
    partitions = longest_first(partitions, _LONGEST_A_CORE * int(ray.cluster_resources().get("CPU", 1)))
    under_way: dict[int, _UnderWay] = {}
    with Workers(config) as workers:
        # A step's label is its partition's position and, for a piece, its number.
        for position in reversed(range(len(partitions))):
            workers.submit((position, None), partitions[position].memory, _start, store, partitions[position])
        for (position, piece), reference in workers.finished():
            partition = partitions[position]
            if piece is not None:
                under_way[position].pieces[piece] = reference
            else:
                outcome = _fetched(reference)
                if not isinstance(outcome.value, _Split):
                    yield partition, outcome
                    continue
                under_way[position] = _UnderWay(reference, outcome.value.n_pieces)
                for number in range(outcome.value.n_pieces):
                    workers.submit((position, number), partition.memory, _piece, reference, number)
            if len(under_way[position].pieces) == under_way[position].n_pieces:
                fit = under_way.pop(position)
                in_order = [fit.pieces[number] for number in range(fit.n_pieces)]
                workers.submit((position, None), None, _join, partition, fit.started, *in_order)


def _start(device: str, store: Store, partition: Partition) -> Outcome:
    started = start_fit(device, store, partition)
    if not is_unfinished(started):
        return started
    return replace(started, value=_Split(ray.cloudpickle.dumps(started.value), len(started.value.pieces)))


def _piece(device: str, started: Outcome, number: int) -> Outcome:
    return attempt(pickle.loads(started.value.work).pieces[number], device)


def _join(device: str, partition: Partition, started: Outcome, *pieces: Outcome) -> Outcome:
    return join_fit(device, partition, replace(started, value=pickle.loads(started.value.work)), pieces)


def _fetched(reference: Any) -> Outcome:
    try:
        return ray.get(reference)
    except ray.exceptions.RayError as error:
        cause = str(error).strip().splitlines()[0]
        return Outcome("failed", reason=f"Its Ray task was lost: {cause}", trace=str(error))


def map_on_ray(function: Callable[[Any], Any], values: Sequence[Any]) -> Iterator[Any]:
    return map(ray.get, [on_cpu.remote(_without_device, function, value) for value in values])


def _without_device(device: str, function: Callable[[Any], Any], value: Any) -> Any:
    return function(value)

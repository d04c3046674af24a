"""Running partitions as Ray tasks. Import it only after `start_ray`."""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import ray

from itemlake.analyses.base import Output
from itemlake.config import RayConfig
from itemlake.lake.store import Store
from itemlake.runner.cluster import restore_home
from itemlake.runner.plan import Partition
from itemlake.runner.task import Outcome, attempt, start_fit


@dataclass(frozen=True)
class _Split:
    """Work to be done in pieces. It stays serialised on the driver, which then needs no torch."""

    work: bytes
    pieces: int


def _device() -> str:
    """A GPU only if Ray gave this task one."""
    restore_home()
    import torch

    return "cuda" if ray.get_gpu_ids() and torch.cuda.is_available() else "cpu"


# max_calls=0 keeps a GPU worker alive between tasks, with its torch import and CUDA context.
@ray.remote(max_calls=0)
def _start(store: Store, partition: Partition) -> Outcome:
    device = _device()
    outcome = attempt(partial(start_fit, store, partition), device)
    if outcome.status != "ok" or isinstance(outcome.value, Output):
        return outcome
    return replace(outcome, value=_Split(ray.cloudpickle.dumps(outcome.value), len(outcome.value.pieces)))


@ray.remote(max_calls=0)
def _piece(started: Outcome, number: int) -> Outcome:
    device = _device()
    return attempt(pickle.loads(started.value.work).pieces[number], device)


@ray.remote
def _join(started: Outcome, *pieces: Outcome) -> Outcome:
    failure = next((piece for piece in pieces if piece.status != "ok"), None)
    joined = failure or attempt(lambda _: pickle.loads(started.value.work).join([p.value for p in pieces]), "cpu")
    seconds = sum(step.seconds for step in (started, *pieces)) + (0 if failure else joined.seconds)
    reason = next((step.reason for step in (joined, started, *pieces) if step.reason), None)
    return replace(joined, reason=reason, seconds=seconds, device=started.device)


def execute(store: Store, partitions: Sequence[Partition], config: RayConfig) -> Iterator[tuple[Partition, Outcome]]:
    """Each partition's outcome as it arrives. The largest start first."""
    resources: dict[str, Any] = {"num_gpus": config.gpus_per_task if ray.cluster_resources().get("GPU") else 0}
    start, piece, join = (task.options(**resources) for task in (_start, _piece, _join))
    pending = {start.remote(store, one): one for one in sorted(partitions, key=lambda one: -one.rows)}
    while pending:
        (done,), _ = ray.wait(list(pending))
        partition = pending.pop(done)
        try:
            outcome = ray.get(done)
        except ray.exceptions.RayError as error:
            outcome = Outcome("failed", reason=f"Its Ray task was lost: {str(error).splitlines()[0]}", trace=str(error))
        if isinstance(outcome.value, _Split):
            pieces = [piece.remote(done, number) for number in range(outcome.value.pieces)]
            pending[join.remote(done, *pieces)] = partition
        else:
            yield partition, outcome

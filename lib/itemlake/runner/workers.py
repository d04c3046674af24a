"""Where a step runs: as a Ray task on a CPU, or on a long-lived worker that holds a share of one GPU.

A process keeps the first GPU that it used, whichever Ray assigns it later. So GPU steps go to actors, never to tasks.
"""

import gc
import time
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import ray

from itemlake.config import RayConfig
from itemlake.runner.cluster import restore_home

# For the workers' CUDA contexts and the allocator's slack.
_USABLE_SHARE = 0.8
# If no GPU worker has started by then, as when another job holds the GPUs, the CPUs take the steps until one does.
_PATIENCE_SECONDS = 120
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def _prepare_process() -> None:
    restore_home()
    # By default, a new worker spends seconds searching the libraries' lasting objects for cycles.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


@ray.remote
def on_cpu(function: Callable[..., Any], *arguments: Any) -> Any:
    _prepare_process()
    return function("cpu", *arguments)


@ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=1)
class _GpuWorker:
    def describe(self, gigabytes: float | None) -> tuple[Hashable, float] | None:
        """Which GPU this is, and how many bytes of it fits may plan on. None if CUDA cannot use it, as with Apple's."""
        gpu = ray.get_runtime_context().get_node_id(), tuple(ray.get_gpu_ids())
        if gigabytes is not None:
            return gpu, gigabytes * 2**30
        import torch

        return (gpu, _USABLE_SHARE * torch.cuda.mem_get_info()[1]) if torch.cuda.is_available() else None

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        _prepare_process()
        import torch

        from itemlake.measure.core.devices import release_gpu_memory

        try:
            return function("cuda" if torch.cuda.is_available() else "cpu", *arguments)
        finally:
            # Its neighbours' next fits are planned on this memory.
            release_gpu_memory()


@dataclass(eq=False)
class _Slot:
    actor: Any
    gpu: Hashable = None
    capacity: float = 0
    # The bytes planned for its step. None while it is idle.
    load: float | None = None


@dataclass(frozen=True, eq=False)
class _Step:
    label: Any
    memory: float
    call: tuple[Any, ...]


class Workers:
    def __init__(self, config: RayConfig) -> None:
        gpus = int(ray.cluster_resources().get("GPU", 0)) if config.gpus_per_task else 0
        sharing = int(1 / config.gpus_per_task + 1e-9) if gpus else 1
        # Ray counts in ten-thousandths.
        worker = _GpuWorker.options(num_gpus=10_000 // sharing / 10_000)  # type: ignore[attr-defined]
        self._slots = [_Slot(worker.remote()) for _ in range(gpus * sharing)]
        self._starting = {slot.actor.describe.remote(config.gpu_memory_gb): slot for slot in self._slots}
        # Enough to keep Ray busy, and to show an autoscaler that there is more to do.
        self._most_queued = 16 + 4 * ray.cluster_resources().get("CPU", 0)
        self._waiting: list[_Step] = []
        self._running: dict[Any, tuple[_Step, _Slot | None]] = {}
        self._patience_ends = time.monotonic() + _PATIENCE_SECONDS

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *error: object) -> None:
        for slot in self._slots:
            ray.kill(slot.actor)

    def submit(self, label: Any, memory: float | None, function: Callable[..., Any], *arguments: Any) -> None:
        """`function` takes the device first. A step with no `memory` needs no GPU."""
        step = _Step(label, memory or 0, (function, *arguments))
        if memory is None:
            self._start_on_cpu(step)
        else:
            self._waiting.append(step)

    def finished(self) -> Iterator[tuple[Any, Any]]:
        """Each step's label and Ray reference, including steps that are submitted meanwhile."""
        while self._waiting or self._running:
            self._place()
            ended, _ = ray.wait([*self._starting, *self._running], timeout=_PATIENCE_SECONDS / 10)
            for done in ended:
                if done in self._starting:
                    self._enlist(self._starting.pop(done), done)
                    continue
                step, slot = self._running.pop(done)
                if slot is not None:
                    slot.load = None
                if slot is not None and _was_lost(done):
                    self._start_on_cpu(step)
                else:
                    yield step.label, done

    def _enlist(self, slot: _Slot, description: Any) -> None:
        described = None if _was_lost(description) else ray.get(description)
        if described is None:
            ray.kill(slot.actor)
            self._slots.remove(slot)
        else:
            slot.gpu, slot.capacity = described

    def _start_on_cpu(self, step: _Step) -> None:
        self._running[on_cpu.remote(*step.call)] = step, None

    def _place(self) -> None:
        """The newest step first, so that fits under way finish before others start."""
        has_gpus = any(slot.gpu is not None for slot in self._slots)
        if has_gpus:
            self._place_on_gpus()
        elif not self._slots or time.monotonic() > self._patience_ends:
            while self._waiting and len(self._running) < self._most_queued:
                self._start_on_cpu(self._waiting.pop())

    def _place_on_gpus(self) -> None:
        """The largest first, each on the GPU with the most room. One too large for any gets a GPU to itself."""
        self._waiting.sort(key=lambda step: step.memory)
        for step in self._waiting[::-1]:
            idle = [slot for slot in self._slots if slot.gpu is not None and slot.load is None]
            if not idle:
                return
            used = dict.fromkeys((slot.gpu for slot in self._slots), 0.0)
            for slot in self._slots:
                used[slot.gpu] += slot.load or 0
            slot = max(idle, key=lambda slot: (slot.capacity - used[slot.gpu], -used[slot.gpu]))
            if not used[slot.gpu] or used[slot.gpu] + step.memory <= slot.capacity:
                slot.load = step.memory
                self._waiting.remove(step)
                self._running[slot.actor.run.remote(*step.call)] = step, slot


def _was_lost(reference: Any) -> bool:
    """As when a GPU's driver takes its process down."""
    try:
        ray.get(reference)
    except ray.exceptions.RayError:
        return True
    return False

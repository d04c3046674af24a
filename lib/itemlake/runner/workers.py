"""Where a step runs: as a Ray task on a CPU, or on a long-lived worker that holds a share of one GPU.

A process keeps the first GPU that it used, whichever Ray assigns it later. So GPU steps go to actors, never to tasks.
"""

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import ray

from itemlake.config import RayConfig
from itemlake.runner.cluster import restore_home

# For the workers' CUDA contexts and the allocator's slack.
_USABLE_SHARE = 0.8


@ray.remote
def on_cpu(function: Callable[..., Any], *arguments: Any) -> Any:
    restore_home()
    return function("cpu", *arguments)


@ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=2)
class _GpuWorker:
    def describe(self, gigabytes: float | None) -> tuple[Hashable, float]:
        """Which GPU this is, and how many bytes of it fits may plan on."""
        gpu = ray.get_runtime_context().get_node_id(), tuple(ray.get_gpu_ids())
        if gigabytes is not None:
            return gpu, gigabytes * 2**30
        import torch

        return gpu, _USABLE_SHARE * torch.cuda.mem_get_info()[1] if torch.cuda.is_available() else math.inf

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        restore_home()
        import torch

        try:
            return function("cuda" if torch.cuda.is_available() else "cpu", *arguments)
        finally:
            # Its neighbours' next fits are planned on this memory.
            torch.cuda.empty_cache()


@dataclass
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
        self._running: dict[Any, tuple[Any, _Slot | None]] = {}

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *error: object) -> None:
        for slot in self._slots:
            ray.kill(slot.actor)

    def submit(self, label: Any, memory: float | None, function: Callable[..., Any], *arguments: Any) -> None:
        """`function` takes the device first. A step with no `memory` needs no GPU."""
        if memory is None:
            self._running[on_cpu.remote(function, *arguments)] = label, None
        else:
            self._waiting.append(_Step(label, memory, (function, *arguments)))

    def finished(self) -> Iterator[tuple[Any, Any]]:
        """Each step's label and Ray reference, including steps that are submitted meanwhile."""
        while self._waiting or self._running:
            self._place()
            (done,), _ = ray.wait([*self._starting, *self._running])
            if done in self._starting:
                ready = self._starting.pop(done)
                ready.gpu, ready.capacity = ray.get(done)
                continue
            label, slot = self._running.pop(done)
            if slot is not None:
                slot.load = None
            yield label, done

    def _place(self) -> None:
        """The largest step first and, among equals, the newest, so that fits under way finish before others start."""
        self._waiting.sort(key=lambda step: step.memory)
        if self._slots:
            self._place_on_gpus()
        while not self._slots and self._waiting and len(self._running) < self._most_queued:
            step = self._waiting.pop()
            self._running[on_cpu.remote(*step.call)] = step.label, None

    def _place_on_gpus(self) -> None:
        """Each on the GPU with the most room. One too large for any gets a GPU to itself."""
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
                self._running[slot.actor.run.remote(*step.call)] = step.label, slot

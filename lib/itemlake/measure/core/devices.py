"""Choosing a device and a number of threads, and leaving a GPU that fails."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import cache, wraps
from importlib import import_module
from typing import Any, ParamSpec, TypeVar

import pandas as pd
import torch
from threadpoolctl import ThreadpoolController

from itemlake.errors import BadInput
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.warnings import Warnings

FELL_BACK = "The GPU ran out of memory, so this ran on the CPU."
_MOST_FOR_ONE_THREAD = 1_000_000
P = ParamSpec("P")
T = TypeVar("T")
ResultT = TypeVar("ResultT", bound=Result)


def has_cuda() -> bool:
    return torch.cuda.is_available()


def resolve_device(device: str | None) -> torch.device:
    try:
        resolved = torch.device(device or "cpu")
    except RuntimeError:
        raise BadInput(f"device={device!r} is not a device. Use 'cpu' or 'cuda'.") from None
    is_available = resolved.type == "cpu" or (resolved.type == "cuda" and has_cuda())
    if not is_available:
        raise BadInput(f"device={device!r} is not available here. Use 'cpu'.")
    return resolved


def on_device_or_cpu(work: Callable[[str], T], device: str | None) -> tuple[T, str | None]:
    """The value and, if it took a second try on the CPU, a sentence that says so."""
    try:
        return work(device or "cpu"), None
    except RuntimeError as error:
        # CUDA and its libraries raise nothing narrower. A fault that is not the GPU's comes up again below.
        if resolve_device(device).type == "cpu":
            raise
        cause = str(error).partition("\n")[0]
        is_full = isinstance(error, torch.OutOfMemoryError)
        remark = FELL_BACK if is_full else f"The GPU failed ({cause}), so this ran on the CPU."
    # Outside the handler, whose traceback holds the failed attempt's tensors.
    release_gpu_memory()
    return work("cpu"), remark


def release_gpu_memory() -> None:
    # After some faults, every later call to CUDA fails too.
    with suppress(RuntimeError):
        torch.cuda.empty_cache()


@contextmanager
def one_thread() -> Iterator[None]:
    """On small arrays, threads gain little, and spend most of their time waiting if another process takes a core."""
    n_threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _thread_pools().limit(limits=1):
            yield
    finally:
        torch.set_num_threads(n_threads)


@cache
def _thread_pools() -> ThreadpoolController:
    # SciPy has a pool of its own, which is found only once it has been loaded.
    import_module("scipy.linalg")
    return ThreadpoolController()


def falls_back_to_cpu(analyse: Callable[P, ResultT]) -> Callable[P, ResultT]:
    """For a public function with a keyword `device`. A result from the second try warns that it is one."""

    @wraps(analyse)
    def guarded(*arguments: Any, **settings: Any) -> ResultT:
        def on(device: str) -> ResultT:
            placed: Any = settings | {"device": device}
            return analyse(*arguments, **placed)

        is_large = max(map(_n_responses, (None, *arguments, *settings.values()))) > _MOST_FOR_ONE_THREAD
        with nullcontext() if is_large else one_thread():
            result, remark = on_device_or_cpu(on, settings.get("device"))
        return result if remark is None else _with_warning(result, remark)

    return guarded


def _n_responses(argument: object) -> int:
    if isinstance(argument, Responses):
        return argument.scores.size
    return len(argument) if isinstance(argument, pd.DataFrame) else 0


def _with_warning(result: ResultT, remark: str) -> ResultT:
    warnings = Warnings(result.diagnostics["warnings"])
    warnings.add(remark)
    diagnostics = {**result.diagnostics, "warnings": warnings}
    return replace(result, diagnostics=Diagnostics(**diagnostics))

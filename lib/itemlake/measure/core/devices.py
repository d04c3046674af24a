"""Choosing a device, and leaving a GPU that has run out of memory."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import torch

from itemlake.errors import BadInput
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.warnings import Warnings

FELL_BACK = "The GPU ran out of memory, so this ran on the CPU."
P = ParamSpec("P")
T = TypeVar("T")
ResultT = TypeVar("ResultT", bound=Result)


def resolve_device(device: str | None) -> torch.device:
    try:
        resolved = torch.device(device or "cpu")
    except RuntimeError:
        raise BadInput(f"device={device!r} is not a device. Use 'cpu' or 'cuda'.") from None
    is_available = resolved.type == "cpu" or (resolved.type == "cuda" and torch.cuda.is_available())
    if not is_available:
        raise BadInput(f"device={device!r} is not available here. Use 'cpu'.")
    return resolved


def on_device_or_cpu(work: Callable[[str], T], device: str | None) -> tuple[T, bool]:
    """The value, and whether it took a second try on the CPU."""
    try:
        return work(device or "cpu"), False
    except torch.OutOfMemoryError:
        if resolve_device(device).type == "cpu":
            raise
    # Outside the handler, whose traceback holds the failed attempt's tensors.
    torch.cuda.empty_cache()
    return work("cpu"), True


def falls_back_to_cpu(analyse: Callable[P, ResultT]) -> Callable[P, ResultT]:
    """For a public function with a keyword `device`. A result from the second try warns that it is one."""

    @wraps(analyse)
    def guarded(*arguments: Any, **settings: Any) -> ResultT:
        def on(device: str) -> ResultT:
            placed: Any = settings | {"device": device}
            return analyse(*arguments, **placed)

        result, fell_back = on_device_or_cpu(on, settings.get("device"))
        return _saying_it_fell_back(result) if fell_back else result

    return guarded


def _saying_it_fell_back(result: ResultT) -> ResultT:
    warnings = Warnings(result.diagnostics["warnings"])
    warnings.add(FELL_BACK)
    diagnostics = {**result.diagnostics, "warnings": warnings}
    return replace(result, diagnostics=Diagnostics(**diagnostics))

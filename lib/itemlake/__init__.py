"""Item-level psychometrics for AI benchmarks.

Names load on first use, so importing the package starts nothing and costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from itemlake.errors import BadInput, InsufficientData, ItemlakeError

if TYPE_CHECKING:
    from itemlake.measure.calibration import calibrate
    from itemlake.measure.cohort_drift import drift
    from itemlake.measure.dif import invariance
    from itemlake.measure.learned_groups import discover_groups
    from itemlake.measure.missingness import adjust_scores
    from itemlake.measure.responses import Responses
    from itemlake.measure.sparsity import sparsity_study
    from itemlake.sources import read

_HOMES = {
    "Responses": "measure.responses",
    "adjust_scores": "measure.missingness",
    "calibrate": "measure.calibration",
    "discover_groups": "measure.learned_groups",
    "drift": "measure.cohort_drift",
    "invariance": "measure.dif",
    "read": "sources",
    "sparsity_study": "measure.sparsity",
}

__all__ = [
    "BadInput",
    "InsufficientData",
    "ItemlakeError",
    "Responses",
    "adjust_scores",
    "calibrate",
    "discover_groups",
    "drift",
    "invariance",
    "read",
    "sparsity_study",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("itemlake")
    if name in _HOMES:
        return getattr(import_module(f"itemlake.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'itemlake' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

"""What runs inside Inspect: tasks that choose their items as they go, and a hook that ingests finished logs.

Inspect imports `registry` whenever it starts, so this package loads nothing until it is used.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from itemlake.errors import SetupError

if TYPE_CHECKING:
    from itemlake.harness.tasks import adaptive, until_decided

__all__ = ["adaptive", "until_decided"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'itemlake.harness' has no attribute {name!r}")
    if find_spec("inspect_ai") is None:
        raise SetupError("This needs Inspect. Install itemlake with its extra: pip install '.[inspect]'.")
    return getattr(import_module("itemlake.harness.tasks"), name)

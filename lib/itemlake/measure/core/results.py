"""What every result shares."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Z95 = 1.959963984540054


class Diagnostics(Mapping[str, Any]):
    """A read-only mapping of plain Python values. `warnings` is always there."""

    def __init__(self, **values: Any) -> None:
        self._values = {name: v.item() if isinstance(v, np.generic) else v for name, v in values.items()}
        self._values["warnings"] = tuple(self._values.get("warnings", ()))

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(self._values)


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    diagnostics: Diagnostics
    # The attributes that charts and findings read, by their tables' names in the lake.
    _shown: ClassVar[Mapping[str, str]] = {}

    def plot(self, *charts: str) -> "Figure":
        """The report's charts of this result, or those named, as a matplotlib figure."""
        return _notebook().as_figure(self._tables(), charts)

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {table: getattr(self, name) for table, name in self._shown.items()}

    def _frames(self) -> dict[str, pd.DataFrame]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, pd.DataFrame)}

    def __repr__(self) -> str:
        return _notebook().as_text(type(self).__name__, self._frames(), self._tables(), self.diagnostics["warnings"])

    def _repr_html_(self) -> str:
        return _notebook().as_html(type(self).__name__, self._frames(), self._tables(), self.diagnostics["warnings"])


def _notebook() -> ModuleType:
    """The one way out of `measure`. It is taken only when a result is shown, so computing needs no matplotlib."""
    from itemlake.display import notebook

    return notebook

"""What every result shares."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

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

    def __repr__(self) -> str:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        sizes = [f"{name}: {len(value):,} rows" for name, value in values.items() if isinstance(value, pd.DataFrame)]
        return "\n  ".join([f"{type(self).__name__}({', '.join(sizes)})", *self.diagnostics["warnings"]])

"""How `mlflow.pyfunc` loads a registered calibration. Saved models name this module, so it must not move."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from itemlake.measure.calibration import FrozenItems


@dataclass(frozen=True)
class Scorer:
    items: FrozenItems

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """From rows of model, item and score to a row for each model."""
        return self.items.score(pd.DataFrame(model_input))


def _load_pyfunc(path: str) -> Scorer:
    return Scorer(FrozenItems.from_bytes(Path(path).read_bytes()))

"""What the runner needs to know of an analysis. Importing an analysis loads no torch; running it does."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Generic, Protocol

import pandas as pd
from pydantic import BeforeValidator, Field

from itemlake.config import SectionT
from itemlake.errors import InsufficientData

if TYPE_CHECKING:
    from itemlake.measure.responses import Responses

WHOLE = "all"


@dataclass(frozen=True)
class Inputs:
    """One partition. `models` and `items` hold only the columns that the analysis asked for."""

    responses: "Responses"
    models: pd.DataFrame
    items: pd.DataFrame
    cohort: str
    device: str

    def known(self, attribute: str) -> pd.Series | None:
        """A model attribute by model, for the models that have it. None if none does."""
        if attribute not in self.models or self.models[attribute].isna().all():
            return None
        return self.models.set_index("model", drop=False)[attribute].dropna()


def no_such_attribute(attribute: str) -> InsufficientData:
    return InsufficientData(f"No model here has a {attribute}. Ingest that column with --models FILE.")


@dataclass(frozen=True)
class Output:
    # By lake table, without fit_id, benchmark and metric.
    tables: Mapping[str, pd.DataFrame]
    diagnostics: Mapping[str, Any]
    curves: Mapping[str, Sequence[float]] = field(default_factory=dict)


class Work(Protocol):
    """A fit too large for one task: each piece gets a Ray task and a device, and a last task joins their values."""

    @property
    def pieces(self) -> Sequence[Callable[[str], Any]]: ...

    @property
    def join(self) -> Callable[[list[Any]], Output]: ...


@dataclass(frozen=True)
class Analysis(Generic[SectionT]):
    name: str
    # Raise it when the same data would give other results, so that old fits are not reused.
    version: int
    settings: type[SectionT]
    fit: Callable[[Inputs, SectionT], Output | Work]
    # One partition for each of these, in each benchmark and metric.
    cohorts: Callable[[SectionT], Sequence[str]] = lambda settings: [WHOLE]
    # The metadata that a cohort's fit uses, and so its fingerprint covers. None is every column.
    model_columns: Callable[[SectionT, str], Sequence[str] | None] = lambda settings, cohort: []
    item_columns: Callable[[SectionT, str], Sequence[str] | None] = lambda settings, cohort: []


def _listed(value: Any) -> Any:
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


# `--set drift.by=family` means a list of one.
Names = Annotated[list[str], BeforeValidator(_listed), Field(min_length=1)]
Rate = Annotated[float, Field(gt=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]

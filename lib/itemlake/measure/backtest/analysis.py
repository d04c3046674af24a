"""`backtest`: every analysis's claims, tried on the user's own data.

Each analysis keeps its own backtest beside its method. This module runs them and gathers their records.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import ClassVar

import pandas as pd

from itemlake.errors import BadInput
from itemlake.measure import calibration, drift, invariance, missingness, reliability, subsets
from itemlake.measure.backtest.inputs import backtest_data
from itemlake.measure.core.claims import BacktestData, Record
from itemlake.measure.core.devices import falls_back_to_cpu
from itemlake.measure.core.pieces import Pieces
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.warnings import Warnings
from itemlake.wording import failure_notice

_Test = Callable[[BacktestData], list[Record]]
CLAIMS = (
    *calibration.CLAIMS,
    *missingness.CLAIMS,
    *subsets.CLAIMS,
    *invariance.CLAIMS,
    *drift.CLAIMS,
    *reliability.CLAIMS,
)


@dataclass(frozen=True, eq=False, repr=False)
class Backtest(Result):
    # A row for each claim and split.
    claims: pd.DataFrame
    _shown: ClassVar = {"backtests": "claims"}


@falls_back_to_cpu
def backtest(
    data: pd.DataFrame | Responses,
    models: pd.DataFrame | None = None,
    items: pd.DataFrame | None = None,
    *,
    analyses: Sequence[str] | None = None,
    form_size: float = 0.05,
    form_strategy: str = "auto",
    seed: int = 0,
    device: str | None = None,
) -> Backtest:
    """Hide parts of these data as real use would, and record for each claim what was stated and what was observed.

    `models` may give `lineage` and `released`, and `items` may give `subtask`; each allows further splits. `analyses`
    names those to test, by default all. `form_size` and `form_strategy` are those of the short form to test.
    """
    prepared = backtest_data(data, models, items, seed=seed)
    return plan_backtest(prepared, analyses, form_size, form_strategy).run(device)


def plan_backtest(
    data: BacktestData, analyses: Sequence[str] | None, form_size: float, form_strategy: str
) -> Pieces[Backtest]:
    """A piece for each test."""
    tests = _tests(form_size, form_strategy)
    if isinstance(analyses, str):
        analyses = [analyses]
    for name in analyses or ():
        if name not in tests:
            raise BadInput(f"There is no backtest of {name!r}. Choose from {', '.join(tests)}.")
    chosen = [tests[name] for name in dict.fromkeys(analyses or tests)]
    return Pieces([partial(_run, test, data) for test in chosen], partial(_gather, data.responses.cautions))


def _tests(form_size: float, form_strategy: str) -> dict[str, _Test]:
    """By the analysis whose claims they try."""
    return {
        "calibration": calibration.backtest_calibration,
        "missingness": missingness.backtest_missingness,
        "subsets": partial(subsets.backtest_subsets, size=form_size, strategy=form_strategy),
        "invariance": invariance.backtest_invariance,
        "drift": drift.backtest_drift,
        "reliability": reliability.backtest_reliability,
    }


def _run(test: _Test, data: BacktestData, device: str) -> list[Record]:
    return test(replace(data, device=device))


def _gather(cautions: tuple[str, ...], by_test: list[list[Record]]) -> Backtest:
    records = [record for of_test in by_test for record in of_test]
    claims = pd.DataFrame(map(asdict, records)).astype({"holds": "boolean"})
    warnings = Warnings(cautions)
    for record in records:
        if record.holds is False:
            warnings.add(failure_notice(record.split, record.note))
    verdicts = [record.holds for record in records]
    diagnostics = Diagnostics(
        converged=True,
        held=verdicts.count(True),
        failed=verdicts.count(False),
        undecided=verdicts.count(None),
        warnings=warnings,
    )
    return Backtest(diagnostics, claims)

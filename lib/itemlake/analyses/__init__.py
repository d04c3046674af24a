"""The analyses that `itemlake run` knows, in the order in which it starts them."""

from typing import Any

from itemlake.analyses.anomalies import ANOMALIES
from itemlake.analyses.audit import AUDIT
from itemlake.analyses.backtest import BACKTEST
from itemlake.analyses.base import Analysis
from itemlake.analyses.calibration import CALIBRATION
from itemlake.analyses.comparison import COMPARISON
from itemlake.analyses.dimensions import DIMENSIONS
from itemlake.analyses.drift import DRIFT
from itemlake.analyses.invariance import INVARIANCE
from itemlake.analyses.joint import JOINT
from itemlake.analyses.judges import JUDGES
from itemlake.analyses.lineages import LINEAGES
from itemlake.analyses.missingness import MISSINGNESS
from itemlake.analyses.prediction import PREDICTION
from itemlake.analyses.preferences import PREFERENCES
from itemlake.analyses.progress import PROGRESS
from itemlake.analyses.reliability import RELIABILITY
from itemlake.analyses.rescoring import RESCORING
from itemlake.analyses.subsets import SUBSETS

_IN_ORDER: list[Analysis[Any]] = [
    CALIBRATION,
    COMPARISON,
    INVARIANCE,
    DRIFT,
    MISSINGNESS,
    AUDIT,
    RESCORING,
    DIMENSIONS,
    SUBSETS,
    ANOMALIES,
    RELIABILITY,
    PREFERENCES,
    JOINT,
    JUDGES,
    PREDICTION,
    LINEAGES,
    PROGRESS,
    BACKTEST,
]
ANALYSES = {analysis.name: analysis for analysis in _IN_ORDER}

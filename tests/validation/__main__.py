"""Error rates and coverage on real data and on simulated truth: `python -m tests.validation [SECTION...]`.

It prints the tables in the docs, and fails if a figure leaves its band.
"""

import sys

from tests.validation import (
    anomalies,
    audit,
    backtest,
    calibration,
    comparison,
    dimensions,
    drift,
    halves,
    invariance,
    joint,
    judges,
    live,
    missingness,
    prediction,
    preferences,
    progress,
    relatives,
    reliability,
    rescoring,
    subsets,
)
from tests.validation.bands import validate

SECTIONS = {
    "backtest": backtest.main,
    "calibration": calibration.main,
    "comparison": comparison.main,
    "halves": halves.main,
    "invariance": invariance.main,
    "relatives": relatives.main,
    "drift": drift.main,
    "missingness": missingness.main,
    "audit": audit.main,
    "rescoring": rescoring.main,
    "dimensions": dimensions.main,
    "anomalies": anomalies.main,
    "subsets": subsets.main,
    "adaptive": live.adaptive,
    "sequential": live.sequential,
    "savings": live.savings,
    "reliability": reliability.main,
    "preferences": preferences.main,
    "joint": joint.main,
    "judges": judges.main,
    "prediction": prediction.main,
    "progress": progress.main,
}

if __name__ == "__main__":
    sys.exit(validate(SECTIONS))

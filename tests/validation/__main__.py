"""Error rates and coverage on simulated truth, over several seeds. Prints the tables in the docs."""

from tests.report import run_sections
from tests.validation import (
    audit,
    calibration,
    drift,
    invariance,
    joint,
    judges,
    missingness,
    prediction,
    preferences,
    reliability,
)

MODULES = calibration, invariance, drift, missingness, audit, reliability, preferences, joint, judges, prediction

run_sections({module.__name__.rpartition(".")[2]: module.main for module in MODULES})

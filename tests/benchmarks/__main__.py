"""Timings beside peers, in one run. Prints the tables in docs/performance.md."""

from tests.benchmarks import (
    audit,
    calibration,
    everyday,
    first_release,
    growth,
    invariance,
    live,
    logs,
    operations,
    prediction,
    preferences,
    progress,
    reliability,
    scale,
)
from tests.report import run_sections

if __name__ == "__main__":
    run_sections(
        {
            "everyday": everyday.main,
            "real-run": first_release.real,
            "simulated-runs": first_release.simulated,
            "growth": growth.main,
            "live": live.main,
            "speed": calibration.speed,
            "holdout": calibration.holdout,
            "scale": scale.main,
            "invariance": invariance.main,
            "audit": audit.main,
            "reliability": reliability.main,
            "preferences": preferences.main,
            "progress": progress.main,
            "cells": prediction.cells,
            "new-items": prediction.new_items,
            "ingest": operations.ingest,
            "jobs": operations.jobs,
            "report": operations.report,
            "logs": logs.main,
        }
    )

"""One lake with every analysis run on it, which these tests only read."""

import numpy as np
import pandas as pd
import pytest

from itemlake.config import load_config
from itemlake.lake.ingest import ingest
from itemlake.runner.job import run
from itemlake.sources.options import ReadOptions
from tests.presenting.names import BENCHMARK, MARKUP, ODD_BENCHMARK
from tests.simulated import tidy, two_pl


@pytest.fixture(scope="package")
def fitted(tmp_path_factory, ray_cluster):
    """Simulated. A second run has added one model to `BENCHMARK`."""
    folder = tmp_path_factory.mktemp("fitted")
    scores = two_pl(70, 60, 0, observed=0.9).scores
    scores[0] = 1
    names = np.array([MARKUP, *(f"sim-{number}" for number in range(1, 70))])
    rows = tidy(scores).assign(model=lambda one: names[one["model"].astype(int)], benchmark=BENCHMARK)
    late = rows["model"] == "sim-69"
    pd.concat([rows[~late], tidy(two_pl(6, 12, 0).scores).assign(benchmark=ODD_BENCHMARK)]).to_csv(
        folder / "first.csv", index=False
    )
    rows[late].to_csv(folder / "late.csv", index=False)
    models = {"model": names, "family": np.where(np.arange(70) % 2, "a", "<i>b</i>"), "released": "2025-01-15"}
    pd.DataFrame(models).to_csv(folder / "models.csv", index=False)
    items = {
        "benchmark": BENCHMARK,
        "item": range(60),
        "subtask": np.arange(60) % 5,
        "text": [f"{MARKUP} word{n}x" for n in range(60)],
    }
    pd.DataFrame(items).to_csv(folder / "items.csv", index=False)

    config = load_config(lake=str(folder / "lake"), settings={"ray.gpus_per_task": 0, "drift.permutations": 19})
    ingest(config, [folder / name for name in ("first.csv", "models.csv", "items.csv")], ReadOptions())
    first = run(config)
    ingest(config, [folder / "late.csv"], ReadOptions())
    second = run(config, ["calibration"])
    assert not (first.failed or first.tracking_problem or second.tracking_problem)
    return config


@pytest.fixture
def cli(cli, fitted):
    cli.lake = fitted.lake
    return cli

"""One lake with every analysis run on it, which these tests only read."""

import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from itemlake.config import load_config
from itemlake.demo.logs import write_logs
from itemlake.lake.ingest import ingest
from itemlake.runner.job import run
from itemlake.sources.options import MetricScale, ReadOptions
from tests.presenting.names import BENCHMARK, MARKUP, ODD_BENCHMARK
from tests.presenting.reading import Reader
from tests.simulated import tidy, two_pl
from tests.simulated_judging import rated_by_categories, votes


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
    second = run(config, ["calibration", "comparison"])
    assert not (first.failed or first.tracking_problem or second.tracking_problem)
    return config


@pytest.fixture
def cli(cli, fitted):
    cli.lake = fitted.lake
    return cli


@pytest.fixture(scope="package")
def quiz(tmp_path_factory):
    """A lake of simulated logs, whose items have options, keys and transcripts, and of ratings and votes."""
    folder = tmp_path_factory.mktemp("quiz")
    write_logs(folder / "logs")
    ratings = rated_by_categories(0, models=6, items=40).replace({"judge": {0: "human"}})
    ratings.assign(benchmark="stories", subtask=ratings["item"].astype(int) % 3).to_csv(
        folder / "ratings.csv", index=False
    )
    strengths = {"people": [2, 0, -1, -1], "llm": [0, 3, -1, -2]}
    by_judge = [
        votes(seed, 4, 600, 40, position=seed, strength=np.array(own))[0].assign(judge=judge)
        for seed, (judge, own) in enumerate(strengths.items())
    ]
    pd.concat(by_judge).assign(benchmark="arena").to_csv(folder / "votes.csv", index=False)

    config = load_config(lake=str(folder / "lake"), settings={"ray.engine": "local", "mlflow.plots": False})
    ingest(config, [folder / "logs", folder / "votes.csv"], ReadOptions())
    ingest(config, [folder / "ratings.csv"], ReadOptions(scale=MetricScale(1, 5)))
    assert not run(config, ["calibration", "comparison", "audit", "judges", "preferences", "lineages"]).failed
    return config


@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def reader(browser):
    """On a phone, offline. It fails on any error, and on any request that is not for a file."""
    context, faults = browser.new_context(offline=True, viewport={"width": 360, "height": 740}), []
    page = context.new_page()
    page.set_default_timeout(20_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(("file:", "blob:")) or faults.append(request.url))
    yield Reader(page)
    context.close()
    assert faults == []

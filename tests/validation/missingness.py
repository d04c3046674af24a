import numpy as np
import pandas as pd

from itemlake import Responses, adjust_scores
from tests.report import REAL_DATA, print_header, print_row
from tests.simulated import hide_by_attributes, skill_gaps

SEEDS = range(100, 108)


def simulated(term):
    for seed in SEEDS:
        truth, responses, items = skill_gaps(seed, term)
        yield truth, adjust_scores(responses, items=items).scores


def masked(name, benchmark, model_attribute, item_attribute):
    """A complete real matrix, with cells hidden by a rule on two of its attributes."""
    folder = REAL_DATA / name
    frame = pd.read_parquet(folder / "responses.parquet").query("benchmark == @benchmark")
    matrix = frame.pivot(index="model", columns="item", values="score").astype(float)
    models = pd.read_csv(folder / "models.csv").set_index("model").loc[matrix.index]
    items = pd.read_parquet(folder / "items.parquet").set_index("item").loc[matrix.columns]
    items["rule"] = item_attribute(items)
    for seed in SEEDS:
        shown = hide_by_attributes(
            matrix.to_numpy(), model_attribute(models).to_numpy(), items["rule"].to_numpy(), seed
        )
        rows = pd.DataFrame(shown, matrix.index, matrix.columns).stack().rename("score").reset_index()
        yield matrix.mean(axis=1).to_numpy(), adjust_scores(rows, models.reset_index(), items.reset_index()).scores


def thinned_subtasks():
    frame = pd.read_parquet(REAL_DATA / "openllm-subtasks/responses.parquet").query("benchmark == 'bbh'")
    matrix = frame.pivot(index="model", columns="item", values="score").to_numpy()
    for seed in SEEDS:
        kept = np.random.default_rng(seed).random(matrix.shape).argsort(1) < 4
        yield matrix.mean(1), adjust_scores(Responses.from_matrix(np.where(kept, matrix, np.nan))).scores


def main():
    cases = {
        f"simulated, hidden {how}": simulated(term)
        for term, how in [("random", "at random"), ("feature", "by an item feature"), ("score", "by the score itself")]
    }
    if REAL_DATA.is_dir():
        cases["IFEval, by model size and instruction count"] = masked(
            "openllm-v2-items",
            "ifeval",
            lambda m: np.log(m["parameters"].fillna(7).clip(0.1)),
            lambda i: i["tags"].str.count(";"),
        )
        cases["SWE-bench Verified, by date and rated complexity"] = masked(
            "swebench-verified",
            "swebench_verified",
            lambda m: pd.to_datetime(m["released"]).astype("int64") / 1e15,
            lambda i: i["feature_solution_complexity"],
        )
        cases["BBH, 4 of 24 subtask means kept at random"] = thinned_subtasks()
    print_header("case", "naive", "ipw", "irt", "dr", "interval covers", "band covers", "extrapolated")
    for name, runs in cases.items():
        scores = pd.concat([table.assign(truth=truth) for truth, table in runs])
        errors = [scores[column] - scores["truth"] for column in ("naive", "ipw", "irt", "dr")]
        covers = [
            scores["truth"].between(scores[f"{band}low"] - 1e-12, scores[f"{band}high"] + 1e-12)
            for band in ("", "sensitivity_")
        ]
        shares = (f"{share.mean():.1%}" for share in (*covers, scores["extrapolated"]))
        print_row(name, *(f"{error.mean():+.4f} / {(error**2).mean() ** 0.5:.3f}" for error in errors), *shares)

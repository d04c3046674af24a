"""`fit_predictor` on real data, scored on cells and items that it never saw."""

import numpy as np
import pandas as pd

import itemlake
from itemlake.measure.prediction.scorecard import log_losses
from tests.benchmarks.measuring import timed
from tests.real import table
from tests.report import REAL_DATA, print_header, print_row


def binary_sets():
    for path in sorted(REAL_DATA.glob("*/responses.parquet")):
        for benchmark, rows in pd.read_parquet(path).groupby("benchmark"):
            if rows["score"].isin([0, 1]).all():
                items = table(path.parent.name, "items", benchmark=benchmark)
                # mmlu-redux's labels of flawed items are what an audit looks for, not something known beforehand.
                yield (
                    f"{path.parent.name}: {benchmark}",
                    rows,
                    None if items is None else items.drop(columns="error_type", errors="ignore"),
                )


def loss(rows, predicted):
    return log_losses(rows["score"].to_numpy(dtype=float), np.asarray(predicted)).mean()


def cells():
    print_header("data", "2PL", "auto", "ratio", "chosen", "time")
    for name, rows, items in binary_sets():
        hidden = np.random.default_rng(0).random(len(rows)) < 0.2
        shown = rows[~hidden]
        held = rows[hidden & rows["item"].isin(shown["item"])]
        seconds, fit = timed(lambda shown=shown, items=items: itemlake.fit_predictor(shown, items))
        plain, ours = loss(held, itemlake.calibrate(shown, "2pl").predict(held)), loss(held, fit.predict(held))
        print_row(name, f"{plain:.4f}", f"{ours:.4f}", f"{ours / plain:.3f}", fit.kind, f"{seconds:.0f} s")


def new_items():
    print_header("data", "seed", "model's mean", "auto", "ratio", "chosen", "pass rates covered")
    for name, rows, items in binary_sets():
        for seed in range(3 if "ifeval" in name else int(any(one in name for one in ("swebench", "mmlu-pro")))):
            names = np.sort(rows["item"].unique())
            hidden = rows["item"].isin(np.random.default_rng(seed).permutation(names)[: len(names) // 4])
            shown, held = rows[~hidden], rows[hidden]
            fit = itemlake.fit_predictor(shown, items)
            plain, ours = (
                loss(held, held["model"].map(shown.groupby("model")["score"].mean())),
                loss(held, fit.predict(held)),
            )
            rates = held.groupby("item")["score"].agg(lambda one: (one.sum() + 0.5) / (len(one) + 1))
            new = fit.new_items.set_index("item").loc[rates.index]
            covered = rates.between(new["low"], new["high"]).mean()
            print_row(
                name, seed, f"{plain:.4f}", f"{ours:.4f}", f"{ours / plain:.3f}", fit.new_item_kind, f"{covered:.0%}"
            )

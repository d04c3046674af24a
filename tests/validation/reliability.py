import numpy as np
import pandas as pd

from itemlake import compare, generalizability, repeat_sampling
from tests.report import print_header, print_row
from tests.simulated import tidy
from tests.simulated_judging import COMPONENTS, crossed_study, true_coefficients

LATENT = COMPONENTS | {"residual": np.pi**2 / 3}
CASES = {
    "10 × 40 × 3, balanced": (400, {"model": 10, "item": 40, "judge": 3}, {}),
    "20 × 60 × 6, 30% missing, REML": (400, {"model": 20, "item": 60, "judge": 6, "missing": 0.3}, {}),
    "the same, Henderson": (400, {"model": 20, "item": 60, "judge": 6, "missing": 0.3}, {"method": "henderson"}),
    "20 × 40 × 6, ordinal": (
        100,
        {"model": 20, "item": 40, "judge": 6, "cuts": [-2, -0.5, 0.5, 2]},
        {"likelihood": "ordinal"},
    ),
    "20 × 40 × 6, binomial": (100, {"model": 20, "item": 40, "judge": 6, "cuts": [0]}, {"likelihood": "binomial"}),
}


def covered(seed, study, settings):
    result = generalizability(crossed_study(seed, **study), ["item", "judge"], seed=seed, **settings)
    truth, plan = LATENT if "cuts" in study else COMPONENTS, result.design(item=100, judge=3)
    coefficients = zip(("generalizability", "dependability"), true_coefficients(truth, item=100, judge=3), strict=True)
    table = result.components.set_index("component")[:-1]
    inside = pd.Series(truth)[table.index].between(table["low"], table["high"])
    return (
        *(plan[f"{name}_low"] <= value <= plan[f"{name}_high"] for name, value in coefficients),
        inside.mean(),
        *inside,
    )


def comparisons():
    print_header("paired right/wrong items", "false verdicts", "interval covers")
    random = np.random.default_rng(100)
    for items, differing in ((40, 0.1), (500, 0.2)):
        found = []
        for shift in np.repeat([0, differing / 2], 500):
            gaps = random.choice([1, -1, 0], items, p=[(differing + shift) / 2, (differing - shift) / 2, 1 - differing])
            row = compare(tidy(np.array([gaps < 0, gaps > 0]) * 1.0), "0", "1").benchmarks.iloc[0]
            found.append([np.nan if shift else row["verdict"] != "open", row["low"] <= shift <= row["high"]])
        print_row(f"{items}, {differing:.0%} differing", *(f"{one:.1%}" for one in np.nanmean(found, axis=0)))
    models = repeat_sampling(tidy(random.binomial(5, random.beta(1, 1, (500, 90))) / 5).assign(attempts=5)).models
    inside = (models["correlation_low"] < 1 / 3) & (models["correlation_high"] > 1 / 3)
    print(f"\nThe trial correlation's interval covers {inside.mean():.1%}.")


def main():
    print_header("models × items × judges", "seeds", "Eρ²", "dependability", "components", "the worst component")
    for name, (seeds, study, settings) in CASES.items():
        rates = np.mean([covered(seed, study, settings) for seed in range(100, 100 + seeds)], axis=0)
        print_row(name, seeds, *(f"{one:.1%}" for one in (*rates[:3], rates[3:].min())))
    comparisons()

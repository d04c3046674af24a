"""Large matrices, each in a process of its own, beside the time to read the matrix once."""

import numpy as np
import torch
from scipy.special import expit

from itemlake import Responses, calibrate
from itemlake.measure.irt import em, fitting
from tests.benchmarks.measuring import in_fresh_process, timed
from tests.report import print_header, print_row


def simulated(models, items, per_model):
    """Row by row, so that simulating takes no more memory than the data."""
    random = np.random.default_rng(0)
    theta, a, b = random.normal(size=models), random.lognormal(0, 0.4, items), random.normal(0, 1.2, items)
    scores, met = np.empty((models, per_model), dtype=np.float32), []
    for row in range(models):
        at = slice(None) if per_model == items else np.sort(random.choice(items, per_model, replace=False))
        scores[row] = random.random(per_model) < expit(a[at] * (theta[row] - b[at]))
        met.append(at)
    if per_model == items:
        return lambda: Responses.from_matrix(scores), scores
    index = np.repeat(np.arange(models), per_model), np.concatenate(met)
    return lambda: Responses(
        np.arange(models).astype(str), np.arange(items).astype(str), scores.ravel(), index=index
    ), scores


def measure(*size):
    build, scores = simulated(*size)
    seconds, fit = timed(lambda: calibrate(build(), "2pl"))
    fit_seconds, _ = timed(lambda: fitting.fit(build(), fitting.Model("2pl"), torch.device("cpu")))
    solution = fit.engine.solution

    def passes(count):
        return timed(lambda: em.solve(solution.family, solution.parameters, solution.prior, 0, count))[0]

    return (
        seconds,
        fit_seconds,
        fit.diagnostics["passes"],
        (passes(6) - passes(1)) / 5,
        timed(torch.as_tensor(scores).sum, 5)[0],
    )


def main():
    print_header(
        "models × items",
        "observed cells",
        "`calibrate`",
        "its fit",
        "passes",
        "one pass",
        "one read of the scores",
        "peak memory",
    )
    for models, items, per_model in [(5000, 40000, 40000), (5000, 40000, 400), (5000, 40000, 1600)]:
        seconds, fit_seconds, passes, one_pass, one_read, peak = in_fresh_process(measure, models, items, per_model)
        cells = f"{models * per_model / 1e6:.0f} million"
        print_row(
            f"{models:,} × {items:,}",
            cells,
            f"{seconds:.1f} s",
            f"{fit_seconds:.1f} s",
            passes,
            f"{one_pass * 1e3:.0f} ms",
            f"{one_read * 1e3:.1f} ms",
            f"{peak:.2f} GB",
        )

"""The 2PL beside PyPI's mirt 1.2 and, where it is installed, torch-measure."""

from contextlib import nullcontext
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
import torch

from itemlake import Responses, calibrate
from itemlake.measure.core.devices import one_thread
from itemlake.measure.irt import fitting
from tests.benchmarks.measuring import in_fresh_process, timed
from tests.report import REAL_DATA, print_header, print_row
from tests.simulated import two_pl

SIZES = [(12, 2000, 1), (100, 500, 1), (400, 5000, 1), (2000, 5000, 1), (1000, 10000, 0.1)]
TORCH_MEASURE_SECONDS = 45


def ours(scores, device="cpu"):
    """From the raw array to the tables, with standard errors and ranks."""
    return calibrate(Responses.from_matrix(scores), "2pl", device=device)


def fit_alone(scores):
    """What mirt's time covers, and the standard errors as well."""
    with one_thread() if scores.size <= 1_000_000 else nullcontext():
        return fitting.fit(Responses.from_matrix(scores), fitting.Model("2pl"), torch.device("cpu"))


def peer(scores):
    """The fit's time without standard errors or abilities, and its probabilities."""
    import mirt

    coded = np.nan_to_num(scores, nan=-1).astype(int)
    seconds, fit = timed(lambda: mirt.fit_mirt(coded, "2PL", compute_standard_errors=False))
    return seconds, fit.model.probability(np.reshape(mirt.fscores(fit, coded).theta, (-1, 1)))


def torch_measure(models, items, observed):
    from torch_measure.models import TwoPL

    truth, model = two_pl(models, items, 0, observed), TwoPL(models, items)
    seconds, _ = timed(lambda: model.fit(torch.as_tensor(truth.scores, dtype=torch.float32), verbose=False))
    chance = (model.discrimination * (model.ability[:, None] - model.difficulty)).sigmoid()
    return seconds, error(chance.detach().numpy(), truth)


def error(chance, truth):
    return f"{np.sqrt(((chance - truth.chance) ** 2).mean()):.4f}"


def speed():
    gpu = ["ours on the GPU"] * torch.cuda.is_available()
    print_header(
        "models × items",
        "our error",
        "mirt's error",
        "mirt's time",
        "our fit",
        "speed-up",
        "`calibrate`",
        "speed-up",
        "torch-measure",
        *gpu,
    )
    for models, items, observed in SIZES:
        truth = two_pl(models, items, 0, observed)
        seconds, fit = timed(partial(ours, truth.scores), repeats=7)
        fit_seconds, _ = timed(partial(fit_alone, truth.scores), repeats=7)
        peer_seconds, peer_chance = peer(truth.scores)
        other = "not installed"
        if find_spec("torch_measure"):
            run = in_fresh_process(torch_measure, models, items, observed, timeout=TORCH_MEASURE_SECONDS)
            other = f"over {TORCH_MEASURE_SECONDS} s" if run is None else f"{run[0]:.1f} s, error {run[1]}"
        print_row(
            f"{models:,} × {items:,}" + f", {observed:.0%} observed" * (observed < 1),
            error(fit.engine.predict_matrix(), truth),
            error(peer_chance, truth),
            f"{peer_seconds:.2f} s",
            f"{fit_seconds:.3f} s",
            f"{peer_seconds / fit_seconds:.0f}",
            f"{seconds:.3f} s",
            f"{peer_seconds / seconds:.0f}",
            other,
            *(f"{timed(partial(ours, truth.scores, 'cuda'), repeats=7)[0]:.3f} s" for _ in gpu),
        )


def holdout():
    print_header("data", "models × items", "our 2PL", "our auto", "mirt")
    for path in sorted(REAL_DATA.glob("*/responses.parquet")):
        for benchmark, rows in pd.read_parquet(path).groupby("benchmark"):
            if not rows["score"].isin([0, 1]).all():
                continue
            scores = Responses.from_frame(rows).matrix()
            hidden = (np.random.default_rng(0).random(scores.shape) < 0.2) & ~np.isnan(scores)
            shown = np.where(hidden, np.nan, scores)
            auto = calibrate(Responses.from_matrix(shown))
            chances = ours(shown).engine.predict_matrix(), auto.engine.predict_matrix(), peer(shown)[1]
            given = [np.where(scores == 1, chance, 1 - chance)[hidden].clip(1e-6) for chance in chances]
            losses = [f"{-np.log(chance).mean():.4f}" for chance in given]
            size = f"{len(scores):,} × {scores.shape[1]:,}"
            print_row(f"{path.parent.name}: {benchmark}", size, losses[0], f"{losses[1]} ({auto.kind})", losses[2])

"""Short forms, tried on models that had no part in them and that stand to the panel as the next models will.

Every model that is scored on one form shares that form's luck, so several forms are drawn from each panel.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import t

from itemlake.errors import InsufficientData
from itemlake.measure.core.claims import BacktestData, Claim, Record, met_nearly_all
from itemlake.measure.core.results import Z95
from itemlake.measure.core.splits import folds_of_clusters
from itemlake.measure.core.thinning import thinned
from itemlake.measure.subsets.form import count_of, strategy_named, validated_form
from itemlake.measure.subsets.panel import Panel
from itemlake.measure.subsets.scoring import Scorer
from itemlake.measure.subsets.strategies import STRATEGIES

COVERAGE = Claim("subsets", "form_coverage", 0.95, 0.9, "A short form's intervals covered {:.0%} of full scores", 10)
ERROR = Claim("subsets", "form_error", 1.0, 1.1, "A short form erred {:.2f} times as much as random items", 10)
CLAIMS = (COVERAGE, ERROR)
SPLITS = ("like_the_panel", "newest", "strongest", "weakest")

_SHARE_AT_AN_END = 0.2
_MOST_MODELS = 400
_MOST_ITEMS = 2000
_FORMS = 5
_RANDOM_FORMS = 100


def backtest_subsets(data: BacktestData, *, size: float = 0.05, strategy: str = "auto") -> list[Record]:
    """`size` and `strategy` are as for `select_items`. A share is of the items in the sample that is tested."""
    random = np.random.default_rng(data.seed)
    most_items = _MOST_ITEMS if size < 1 else max(_MOST_ITEMS, 4 * int(size))
    data = thinned(data, _MOST_MODELS, most_items, random)
    records = []
    for split in SPLITS:
        try:
            trials = form_trials(data, held_out_models(data, split, random), size, strategy, random)
        except InsufficientData as refusal:
            records += [claim.untested(split, str(refusal)) for claim in CLAIMS]
            continue
        records.append(COVERAGE.of_shares(split, trials["covered"].to_numpy(), trials["lineage"].to_numpy()))
        records.append(_error_record(split, trials))
    return records


def held_out_models(data: BacktestData, split: str, random: np.random.Generator) -> np.ndarray:
    """A mask of a random third of the lineages, or of the fifth of the models at one end."""
    if split == "like_the_panel":
        return folds_of_clusters(data.lineages, 3, random) == 0
    if split == "newest":
        if data.released is None:
            raise InsufficientData("This needs the models' release dates.")
        order = pd.Series(data.released)
    else:
        order = pd.Series(data.responses.model_means * (1 if split == "strongest" else -1))
    return (order.rank(pct=True) > 1 - _SHARE_AT_AN_END).to_numpy()


def form_trials(
    data: BacktestData, held: np.ndarray, size: float, strategy: str, random: np.random.Generator
) -> pd.DataFrame:
    """A row for each form and `held` model: lineage, covered, and the width, error and random_error, from 0 to 1."""
    scorer = _scorer(data, ~held, size, strategy)
    panel = scorer.panel
    count = len(scorer.selection.columns)
    scores = data.responses.scores[:, pd.Index(data.responses.items).get_indexer(panel.responses.items)]
    judged = held & met_nearly_all(scores)
    if not judged.any():
        raise InsufficientData("This needs held-out models that met nearly every item.")
    scores = scores[judged].astype(np.float64)
    truth = np.nanmean(scores, axis=1)
    # The few gaps get the model's own mean, which leaves its full score as it is.
    scores = np.where(np.isnan(scores), truth[:, None], scores)
    random_forms = [random.permutation(scores.shape[1])[:count] for _ in range(_RANDOM_FORMS)]
    random_error = np.mean([np.abs(scores[:, columns].mean(1) - truth) for columns in random_forms], axis=0)

    trials = []
    for form in range(_FORMS):
        selection = STRATEGIES[strategy_named(strategy)](panel, count, random)
        found = replace(scorer, selection=selection).predict(scores[:, selection.columns])
        trial = {
            "form": form,
            "lineage": data.lineages[judged],
            "covered": (found.worst <= truth + 1e-9) & (truth <= found.best + 1e-9),
            "width": found.best - found.worst,
            "error": np.abs(found.estimate - truth),
            "random_error": random_error,
        }
        trials.append(pd.DataFrame(trial))
    return pd.concat(trials, ignore_index=True)


def _scorer(data: BacktestData, known: np.ndarray, size: float, strategy: str) -> Scorer:
    responses = data.responses.select(known)
    items = pd.DataFrame({"item": data.responses.items, "subtask": data.subtasks})
    panel = Panel.of(responses, items, data.device)
    name = strategy_named(strategy)
    count = count_of(size, panel.responses.shape[1])
    lineages = pd.Series(data.lineages, data.responses.models)
    return validated_form(panel, {name: STRATEGIES[name]}, name, count, lineages, data.seed).scorer


def _error_record(split: str, trials: pd.DataFrame) -> Record:
    """A ratio of sums over lineages, with its error by the delta method. The forms' own luck adds to that."""
    sums = trials.groupby("lineage")[["error", "random_error"]].sum()
    baseline = sums["random_error"].sum()
    if len(sums) < 2 or baseline < 1e-9:
        return ERROR.untested(split, "This needs unrelated models on which random items would err.")
    ratio = sums["error"].sum() / baseline
    of_lineages = (sums["error"] - ratio * sums["random_error"]).std() * len(sums) ** 0.5 / baseline
    of_forms = trials.groupby("form")["error"].mean().sem() / trials["random_error"].mean()
    reach = np.hypot(Z95 * of_lineages, t.ppf(0.975, _FORMS - 1) * of_forms)
    return ERROR.judged(split, ratio, max(ratio - reach, 0), ratio + reach, len(sums))

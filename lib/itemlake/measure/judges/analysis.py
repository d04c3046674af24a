"""`rate_judges`: how much of a rating belongs to the judge.

Four analyses look at the same ratings. `consensus` sets each judge against the others, and always runs. `agreement` and
`detection` set it against the humans, where there are any. `rater_model` takes scales of a few whole numbers.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from itemlake.errors import BadInput
from itemlake.measure.core.connectivity import describe_parts, parts_by_sharing
from itemlake.measure.core.devices import falls_back_to_cpu, resolve_device
from itemlake.measure.core.labels import Labels
from itemlake.measure.core.responses import scale_as_read, scored
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.judges.agreement import Agreement, agreement
from itemlake.measure.judges.consensus import Consensus, consensus
from itemlake.measure.judges.detection import LEAST_EACH, Detection, detection
from itemlake.measure.judges.kinship import own_answers, solver_against_judge, solver_scores
from itemlake.measure.judges.rater_model import rater_model
from itemlake.measure.judges.ratings import LEAST_SHARED, Ratings, chosen_ratings, comparable_ratings, find_humans

# What the rater model takes.
_CATEGORY_COUNTS = range(3, 12)
_MOST_MODELLED_RATINGS = 1_000_000
_FEW_ITEMS = 20
_MOST_NAMED = 5
# A judge is said to favour its own answers when the 99% interval lies above zero.
_Z99 = 2.576


@dataclass(frozen=True, eq=False, repr=False)
class JudgeReport(Result):
    judges: pd.DataFrame
    # These four need human ratings, and the last two of them features.
    agreement: pd.DataFrame
    corrected: pd.DataFrame
    effects: pd.DataFrame
    calibrated: pd.DataFrame
    # By the hierarchical rater model.
    models: pd.DataFrame
    _shown: ClassVar = {"judge_quality": "judges", "judge_agreement": "agreement"}


@falls_back_to_cpu
def rate_judges(
    frame: pd.DataFrame,
    *,
    humans: Collection[str] | None = None,
    families: "Labels | None" = None,
    features: Sequence[str] = (),
    abilities: "Labels | None" = None,
    scale: tuple[float, float] | None = None,
    seed: int = 0,
    device: str | None = None,
) -> JudgeReport:
    """From columns model, item, judge and score. Severity is positive for a harsh judge.

    `humans` names the judges to trust; by default, those called human, human-1 and so on. `families` maps judges and
    models to families, for self-preference. `features` names columns, such as length, that ought not to sway a judge.
    `abilities` maps judges to their skill as solvers; by default it is their mean rating by the other judges.
    """
    features = [features] if isinstance(features, str) else list(features)
    selection = chosen_ratings(frame, features)
    ratings, left_out = comparable_ratings(scored(selection.rows), features)
    is_human = find_humans(ratings.judges, humans, left_out)
    reference = is_human if is_human.any() else np.ones_like(is_human)
    where = resolve_device(device)
    lowest, highest = _ends_of_scale(frame, ratings, scale)

    shared_view = consensus(ratings, own_answers(ratings, families, is_human), reference, where)
    # A mean that lands on the middle of the scale must not pass it by rounding.
    pass_mark = (lowest + highest) / 2 + 1e-9
    detected = detection(ratings, is_human, pass_mark, seed)
    agreed = agreement(ratings, is_human, pass_mark)
    judges = pd.DataFrame({"judge": ratings.judges, "human": is_human, "n_ratings": np.bincount(ratings.judge)})
    judges = judges.join(shared_view.table)
    effects = detected.effects
    models = pd.DataFrame(columns=["model"])
    converged = shared_view.converged and detected.converged

    warnings = Warnings(selection.notes)
    _warn_of_panel(warnings, ratings, is_human, left_out)
    _warn_of_findings(warnings, judges, detected)
    _warn_of_missing_parts(warnings, is_human, shared_view, agreed, detected)

    n_categories = highest - lowest + 1
    has_categories = n_categories in _CATEGORY_COUNTS and lowest % 1 == 0
    if has_categories and _admit_to_rater_model(warnings, ratings, is_human):
        raters = rater_model(ratings, int(lowest), int(n_categories), reference, where)
        judges = judges.join(raters.by_judge)
        effects = effects.merge(raters.by_feature, how="outer") if len(effects) else raters.by_feature
        models = raters.by_model if _models_share_items(warnings, ratings) else raters.by_model[:0]
        converged = converged and raters.converged
    elif features and not is_human.any():
        warnings.add("The features are not used: their effects need human ratings, or the rater model.")
    if not converged:
        warnings.add("A fit did not converge.")

    judges["solver_score"] = solver_scores(ratings, judges["severity"].to_numpy(), abilities).where(~is_human)
    diagnostics = Diagnostics(
        converged=converged,
        n_judges=ratings.n_judges,
        n_humans=is_human.sum(),
        n_answers=ratings.n_answers,
        **solver_against_judge(judges["solver_score"].to_numpy(), _skill_as_judges(judges, agreed)),
        warnings=warnings,
    )
    return JudgeReport(
        diagnostics=diagnostics,
        judges=judges,
        agreement=agreed.table.merge(detected.rates, how="left"),
        corrected=detected.corrected,
        effects=effects,
        calibrated=detected.calibrated,
        models=models,
    )


def _ends_of_scale(frame: pd.DataFrame, ratings: Ratings, given: tuple[float, float] | None) -> tuple[float, float]:
    """As given, or as noted when the data were read, or else the lowest and highest ratings."""
    noted = scale_as_read(frame)
    if given:
        lowest, highest = given
    elif noted:
        lowest = noted.minimum
        highest = noted.maximum
    else:
        return ratings.score.min(), ratings.score.max()
    if not lowest <= ratings.score.min() <= ratings.score.max() <= highest:
        raise BadInput(f"Some scores lie outside the scale {lowest:g} to {highest:g}.")
    return lowest, highest


def _admit_to_rater_model(warnings: Warnings, ratings: Ratings, is_human: np.ndarray) -> bool:
    """Whether it can take these ratings. A warning says why not, or what it must do to them."""
    if len(ratings.score) > _MOST_MODELLED_RATINGS:
        warnings.add(f"The rater model is left out: it takes at most {_MOST_MODELLED_RATINGS:,} ratings.")
        return False
    if ratings.n_judges < 3 and not is_human.any():
        warnings.add("The rater model is left out: it needs three judges, or a human.")
        return False
    if (ratings.score % 1).any():
        warnings.add("The rater model rounds fractional ratings.")
    return True


def _models_share_items(warnings: Warnings, ratings: Ratings) -> bool:
    parts = parts_by_sharing(ratings.model, ratings.item)
    if parts.max() > 1:
        warnings.add(f"The models get no scores. {describe_parts(ratings.models, parts)}")
    return parts.max() == 1


def _skill_as_judges(judges: pd.DataFrame, agreed: Agreement) -> np.ndarray:
    """Each judge's correlation with the humans or, where there are none, its reliability."""
    if not judges["human"].any():
        return judges["reliability"].to_numpy(dtype=float)
    correlations = agreed.table.set_index("judge")["correlation"]
    return judges["judge"].map(correlations).to_numpy(dtype=float)


def _warn_of_panel(warnings: Warnings, ratings: Ratings, is_human: np.ndarray, left_out: list[str]) -> None:
    if left_out:
        names = ", ".join(left_out[:_MOST_NAMED])
        warnings.add(f"Left out, with under {LEAST_SHARED} answers that another judge rated: {names}.")
    if not is_human.any():
        warnings.add("No judge is human, so a bias that all the judges share does not show.")
    if ratings.n_judges == 2:
        warnings.add("With two judges, both are taken to be equally sensitive.")
    if len(ratings.items) < _FEW_ITEMS:
        warnings.add(f"With under {_FEW_ITEMS} items, the intervals are rough.")


def _warn_of_findings(warnings: Warnings, judges: pd.DataFrame, detected: Detection) -> None:
    favouring = judges["judge"][judges["self_preference"] > _Z99 * judges["self_preference_se"]]
    if len(favouring):
        warnings.add(f"These judges favour their own model or family: {', '.join(favouring)}.")
    if detected.corrected.isna().any(axis=None):
        warnings.add(
            "Some pass rates cannot be corrected: the judge errs differently from model to model, or is no better than "
            "chance. The corrected scores need neither."
        )


def _warn_of_missing_parts(
    warnings: Warnings, is_human: np.ndarray, shared_view: Consensus, agreed: Agreement, detected: Detection
) -> None:
    """Why some judges lack a part of the report that the others may have."""
    if len(shared_view.untested):
        warnings.add(
            f"Self-preference is not tested, with under {LEAST_SHARED} own answers that an unrelated judge also rated, "
            f"or under {LEAST_SHARED} other answers: {', '.join(shared_view.untested)}."
        )
    if agreed.left_out:
        warnings.add(
            f"Not compared with the humans, with under {LEAST_SHARED} answers that they also rated: "
            f"{', '.join(agreed.left_out)}."
        )
    too_few_labels = [name for name in detected.too_few_labels if name not in agreed.left_out]
    if is_human.any() and too_few_labels:
        warnings.add(
            f"No d′, corrected rates or criterion shifts, with under {LEAST_EACH} answers that the humans call good or "
            f"under {LEAST_EACH} that they call bad: {', '.join(too_few_labels)}."
        )
    if detected.unvarying:
        warnings.add(
            "No criterion shifts, with the same rating for every answer that the humans rated: "
            f"{', '.join(detected.unvarying)}."
        )

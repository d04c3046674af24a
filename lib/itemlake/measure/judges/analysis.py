"""`rate_judges`: how much of a rating belongs to the judge."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.devices import falls_back_to_cpu, resolve_device
from itemlake.measure.core.labels import Labels, labels_for
from itemlake.measure.core.ranks import rank_correlation
from itemlake.measure.core.responses import scale_as_read, scored
from itemlake.measure.core.results import Z95, Diagnostics, Result
from itemlake.measure.core.tidy import require_columns, require_one_benchmark
from itemlake.measure.judges.agreement import agreement
from itemlake.measure.judges.consensus import consensus
from itemlake.measure.judges.detection import detection
from itemlake.measure.judges.rater_model import rater_model
from itemlake.measure.judges.ratings import LEAST_SHARED, Ratings

_HUMAN = re.compile(r"humans?(?![a-z])", re.IGNORECASE)
_CATEGORIES, _MOST_MODELLED_RATINGS, _FEW_ITEMS, _LEAST_SOLVERS = range(3, 12), 1_000_000, 20, 4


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
    require_columns(frame, ["model", "item", "judge", "score", *features])
    require_one_benchmark(frame)
    ratings, left_out = _comparable(scored(frame), features)
    trusted, where = _humans(ratings.judges, humans, left_out), resolve_device(device)
    reference = trusted if trusted.any() else ~trusted
    read = scale_as_read(frame)
    lowest, highest = scale or ((read.minimum, read.maximum) if read else (ratings.score.min(), ratings.score.max()))
    if not lowest <= ratings.score.min() <= ratings.score.max() <= highest:
        raise BadInput(f"Some scores lie outside the scale {lowest:g} to {highest:g}.")

    table, converged = consensus(ratings, _own(ratings, families, trusted), reference, where)
    judges = pd.DataFrame({"judge": ratings.judges, "human": trusted, "n_ratings": np.bincount(ratings.judge)}).join(
        table
    )
    detected = detection(ratings, trusted, (lowest + highest) / 2, seed)
    agreed, effects = agreement(ratings, trusted), detected["effects"]
    models, categories = pd.DataFrame(columns=["model"]), highest - lowest + 1
    is_rated = categories in _CATEGORIES and lowest % 1 == 0 and len(ratings.score) <= _MOST_MODELLED_RATINGS
    if modelled := is_rated and (len(judges) > 2 or trusted.any()):
        by_judge, by_feature, models, settled = rater_model(ratings, int(lowest), int(categories), reference, where)
        judges, converged = judges.join(by_judge), converged and settled
        effects = effects.merge(by_feature, how="outer") if len(effects) else by_feature
    judges["solver_score"] = _as_solvers(ratings, judges["severity"].to_numpy(), abilities).where(~trusted)
    skill = judges["judge"].map(agreed.set_index("judge")["correlation"]) if trusted.any() else judges["reliability"]

    favouring = judges["judge"][judges["self_preference"] > 2.576 * judges["self_preference_se"]]
    conditions = {
        f"Left out, with under {LEAST_SHARED} answers that another judge rated: {', '.join(left_out[:5])}.": left_out,
        "No judge is human, so a bias that all the judges share does not show.": not trusted.any(),
        "With two judges, both are taken to be equally sensitive.": len(judges) == 2,
        f"With under {_FEW_ITEMS} items, the intervals are rough.": len(ratings.items) < _FEW_ITEMS,
        f"These judges favour their own model or family: {', '.join(favouring)}.": len(favouring),
        "Some pass rates cannot be corrected: the judge errs differently from model to model, or is no better than "
        "chance.": detected["corrected"].isna().any(axis=None),
        "The rater model rounds fractional ratings.": modelled and (ratings.score % 1).any(),
        "A fit did not converge.": not converged,
    }
    diagnostics = Diagnostics(
        converged=converged,
        n_judges=len(judges),
        n_humans=trusted.sum(),
        n_answers=len(ratings.model),
        **_solver_against_judge(judges["solver_score"].to_numpy(), skill.to_numpy(dtype=float)),
        warnings=[warning for warning, holds in conditions.items() if holds],
    )
    agreed = agreed.merge(detected["detection"], how="left")
    return JudgeReport(diagnostics, judges, agreed, detected["corrected"], effects, detected["calibrated"], models)


def _comparable(rows: pd.DataFrame, features: list[str]) -> tuple[Ratings, list[str]]:
    ratings, left_out = Ratings.from_frame(rows, features), []
    while (rare := ratings.shared < LEAST_SHARED).any():
        if (~rare).sum() < 2:
            raise InsufficientData(f"Rating judges needs two or more who rated {LEAST_SHARED} of the same answers.")
        left_out += list(ratings.judges[rare])
        ratings = Ratings.from_frame(rows := rows[~rare[ratings.judge]], features)
    seen = (ratings.counts > 0).astype(np.float32)
    if (parts := connected_components(seen.T @ seen)[1]).any():
        one, other = ratings.judges[0], ratings.judges[parts.argmax()]
        raise InsufficientData(
            f"No chain of shared answers joins the judges {one!r} and {other!r}. Rate each group apart."
        )
    if not np.nanstd(ratings.means) > 1e-12:
        raise InsufficientData("Every rating is the same.")
    if constant := [name for name in features if not ratings.features[name].std() > 0]:
        raise InsufficientData(f"The feature {constant[0]} does not vary between answers.")
    return ratings, left_out


def _humans(judges: np.ndarray, named: Collection[str] | None, left_out: list[str]) -> np.ndarray:
    if named is None:
        return np.array([bool(_HUMAN.match(judge)) for judge in judges])
    names = [named] if isinstance(named, str) else [str(name) for name in named]
    if unknown := sorted(set(names) - {*judges, *left_out}):
        raise BadInput(f"No judge is called {unknown[0]!r}. The judges are: {', '.join(judges[:20])}.")
    return np.isin(judges, names)


def _folded(names: np.ndarray) -> np.ndarray:
    return np.array([name.casefold() for name in names], dtype=object)


def _own(ratings: Ratings, families: "Labels | None", humans: np.ndarray) -> np.ndarray:
    own = _folded(ratings.models)[:, None] == _folded(ratings.judges)
    if families is not None:
        known = labels_for(np.append(ratings.models, ratings.judges), families, "families")
        of_models, of_judges = np.split(pd.factorize(known)[0], [len(ratings.models)])
        own |= (of_models[:, None] == of_judges) & (of_judges >= 0)
    return (own & ~humans)[ratings.model]


def _as_solvers(ratings: Ratings, severity: np.ndarray, abilities: "Labels | None") -> pd.Series:
    if abilities is not None:
        return pd.to_numeric(pd.Series(labels_for(ratings.judges, abilities, "abilities")), errors="coerce").astype(
            float
        )
    by_others = _folded(ratings.models)[ratings.model][ratings.answer] != _folded(ratings.judges)[ratings.judge]
    fair = pd.Series(ratings.score + severity[ratings.judge])[by_others]
    means = fair.groupby(_folded(ratings.models)[ratings.model[ratings.answer[by_others]]]).mean()
    return pd.Series(_folded(ratings.judges)).map(means).astype(float)


def _solver_against_judge(solving: np.ndarray, judging: np.ndarray) -> dict[str, float]:
    if (count := int((~np.isnan(solving + judging)).sum())) < _LEAST_SOLVERS:
        return {}
    spearman = rank_correlation(solving, judging)
    # A perfect order among a few is no certainty, so the centre is drawn in by one swap.
    centre = np.arctanh(np.clip(spearman, *np.array([-1, 1]) * (1 - 6 / (count * (count**2 - 1)))))
    low, high = np.tanh(centre + np.array([-Z95, Z95]) * np.sqrt(1.06 / (count - 3)))
    name = "solver_judge_spearman"
    return {name: spearman, f"{name}_low": min(low, spearman), f"{name}_high": max(high, spearman)}

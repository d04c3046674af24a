"""Simulated truth, shared by the tests, the validation and the benchmarks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from itemlake import Responses


def by_position(values):
    """Labels for the rows of `Responses.from_matrix`."""
    return {str(row): value for row, value in enumerate(values)}


def tidy(matrix):
    rows, columns = np.nonzero(~np.isnan(matrix))
    return pd.DataFrame({"model": rows.astype(str), "item": columns.astype(str), "score": matrix[rows, columns]})


@dataclass
class TwoPL:
    theta: np.ndarray
    discrimination: np.ndarray
    difficulty: np.ndarray
    chance: np.ndarray
    scores: np.ndarray

    @property
    def responses(self):
        return Responses.from_matrix(self.scores)

    @property
    def standard_theta(self):
        """On the fit's scale, which these very models define."""
        return (self.theta - self.theta.mean()) / self.theta.std()

    @property
    def standard_discrimination(self):
        return self.discrimination * self.theta.std()


def two_pl(models, items, seed, observed=1.0, bimodal=False, spread=0.4, guessing=0.0, slope=1.0):
    random = np.random.default_rng(seed)
    theta = random.normal(size=models)
    if bimodal:
        theta = 0.45 * theta + random.choice([-0.9, 0.9], models)
    a, b = slope * random.lognormal(0, spread, items), random.normal(0, 1.2, items)
    chance = guessing + (1 - guessing) * expit(a * (theta[:, None] - b))
    scores = (random.random(chance.shape) < chance).astype(float)
    if observed < 1:
        scores[random.random(chance.shape) > observed] = np.nan
    return TwoPL(theta, a, b, chance, scores)


@dataclass
class TwoGroups:
    responses: Responses
    groups: dict
    lineages: dict | None
    shifted: np.ndarray


def two_groups(
    seed, size=300, items=500, gap=0.7, shifted=0.0, lineages=0, slope_ratio=1.0, precision=None, observed=1.0
):
    """Group `b` is `gap` stronger. A share of items is 1.2 logits easier for it, or has another slope."""
    random = np.random.default_rng(seed)
    focal = np.arange(2 * size) >= size
    theta = random.normal(size=2 * size)
    a, b = random.lognormal(0, 0.3, items), random.normal(0.3, 1, items)
    lineage, noise = np.arange(2 * size) * lineages // (2 * size), 0
    if lineages:
        theta = 0.6 * random.normal(size=lineages)[lineage] + 0.8 * theta
        noise = random.normal(size=(lineages, items))[lineage]
    chosen = np.arange(items) < round(shifted * items)
    affected = focal[:, None] & chosen
    logit = a * ((theta + gap * focal)[:, None] - b)
    logit = np.where(affected, logit + 1.2 if slope_ratio == 1 else logit * slope_ratio, logit) + noise
    chance = expit(logit)
    if precision:
        scores = random.beta(chance * precision, (1 - chance) * precision)
    else:
        scores = (random.random(chance.shape) < chance).astype(np.float32)
    if observed < 1:
        # The focal group meets the easier items more often.
        lean = np.where(focal[:, None], -np.tanh(b), 0) * 0.3
        scores[random.random(chance.shape) > observed + lean] = np.nan
    groups = by_position(np.where(focal, "b", "a"))
    return TwoGroups(Responses.from_matrix(scores), groups, by_position(lineage) if lineages else None, chosen)


def growing_cohorts(seed, factor=1.0, size=250, subtasks=24, binary=False, lineages=0):
    """Four cohorts, each 0.4 SD stronger. In the last, the first four discriminations are multiplied by `factor`."""
    random = np.random.default_rng(seed)
    cohort = np.repeat(np.arange(4), size)
    theta = random.normal(size=4 * size) + 0.4 * cohort
    a, b = random.lognormal(-0.2, 0.3, subtasks), random.normal(0.6, 1, subtasks)
    slopes = np.where((cohort == 3)[:, None] & (np.arange(subtasks) < 4), a * factor, a)
    lineage = np.arange(4 * size) * lineages // (4 * size)
    noise = random.normal(0, 0.3, (lineages, subtasks))[lineage] if lineages else 0
    mean = expit(slopes * (theta[:, None] - b) + noise)
    scores = (random.random(mean.shape) < mean) * 1.0 if binary else random.beta(mean * 30, (1 - mean) * 30)
    cohorts = by_position([f"q{one}" for one in cohort])
    return Responses.from_matrix(scores), cohorts, theta, by_position(lineage) if lineages else None


def hide_by_attributes(matrix, model_attribute, item_attribute, seed):
    """Hides about half of the cells: those of items high in their attribute, and more so for models low in theirs."""
    u, v = ((values - values.mean()) / values.std() for values in (model_attribute, item_attribute))
    u, v = u.clip(-2, 2), v.clip(-2, 2)
    seen = np.random.default_rng(seed).random(matrix.shape) < expit(0.3 * u[:, None] - v + 0.3 * u[:, None] * v)
    return np.where(seen, matrix, np.nan)


def skill_gaps(seed, term, models=60, items=1000):
    """The design of the methods note: a second skill, and cells hidden at random, by a feature or by their score."""
    random = np.random.default_rng(seed)
    theta, u, x = random.normal(size=(models, 1)), random.normal(size=(models, 1)), random.normal(size=items)
    b = 0.7 * x + 0.7 * random.normal(size=items)
    full = (random.random((models, items)) < expit(theta - b + 0.5 * u * x)) * 1.0
    lean = {"random": 0, "feature": -x, "score": full - 0.5}[term]
    shown = np.where(random.random(full.shape) < expit(lean), full, np.nan)
    return full.mean(1), Responses.from_matrix(shown), pd.DataFrame({"item": range(items), "x": x})


def factors(seed, count, models=200, items=120, correlation=0.4):
    """Each item measures one of `count` correlated abilities. Returns the scores and each item's ability."""
    random = np.random.default_rng(seed)
    theta = correlation**0.5 * random.normal(size=(models, 1))
    theta = theta + (1 - correlation) ** 0.5 * random.normal(size=(models, count))
    home = np.arange(items) % count
    chance = expit(random.lognormal(0.3, 0.3, items) * (theta[:, home] - random.normal(0, 1, items)))
    return (random.random(chance.shape) < chance) * 1.0, home


def guessing_on_a_third(scores, seed, share=0.1, options=4):
    """A `share` of the models answer a random third of the items at random."""
    random = np.random.default_rng(seed)
    guessers = random.permutation(len(scores)) < max(1, round(share * len(scores)))
    cells = guessers[:, None] & (random.random(scores.shape) < 1 / 3) & ~np.isnan(scores)
    return np.where(cells, random.random(scores.shape) < 1 / options, scores), guessers

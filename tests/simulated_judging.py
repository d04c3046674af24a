"""Simulated ratings, votes and rewards with known truth."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from tests.simulated import tidy, two_pl

COMPONENTS = {
    "model": 0.5,
    "item": 0.8,
    "judge": 0.3,
    "model:item": 0.4,
    "model:judge": 0.1,
    "item:judge": 0.2,
    "residual": 1.0,
}


def crossed_study(seed, missing=0.0, components=COMPONENTS, cuts=None, judge_scales=None, **sizes):
    """With `cuts`, scores are categories and the residual is logistic."""
    random = np.random.default_rng(seed)
    scores = np.zeros(list(sizes.values()), dtype=np.float32)
    for name, variance in components.items():
        if name != "residual":
            shape = [size if facet in name.split(":") else 1 for facet, size in sizes.items()]
            scores += random.normal(0, variance**0.5, shape)
    kept = np.flatnonzero(random.random(scores.size) >= missing)
    frame = pd.DataFrame(
        {name: at.astype(np.int32) for name, at in zip(sizes, np.unravel_index(kept, scores.shape), strict=True)}
    )
    if cuts is None:
        return frame.assign(score=scores.ravel()[kept] + random.normal(0, components["residual"] ** 0.5, len(kept)))
    scale = 1 if judge_scales is None else np.array(judge_scales)[frame["judge"]]
    return frame.assign(score=np.searchsorted(cuts, scores.ravel()[kept] + scale * random.logistic(size=len(kept))))


def true_coefficients(components, **sizes):
    """Eρ² and dependability for models."""
    errors = {
        name: variance / np.prod([size for facet, size in sizes.items() if name == "residual" or facet in name])
        for name, variance in components.items()
        if name != "model"
    }
    relative = sum(error for name, error in errors.items() if "model" in name or name == "residual")
    return [components["model"] / (components["model"] + error) for error in (relative, sum(errors.values()))]


def votes(seed, models=20, count=6000, prompts=200, quirks=0.0, nu=0.0, position=0.0, length=0.0, strength=None):
    """Battles, and the true strengths. `quirks` is the SD of a model's strength from prompt to prompt."""
    random = np.random.default_rng(seed)
    strength = random.normal(0, 0.7, models) if strength is None else strength
    first, item = random.integers(models, size=count), random.integers(prompts, size=count)
    second = (first + random.integers(1, models, size=count)) % models
    local = strength[:, None] + quirks * random.normal(size=(models, prompts))
    lengths = random.lognormal(np.linspace(5, 6, models)[[first, second]], 0.5)
    contrast = (lengths[0] - lengths[1]) / lengths.sum(0)
    gap = local[first, item] - local[second, item] + position + length * contrast / np.sqrt((contrast**2).mean())
    chances = softmax([gap / 2, -gap / 2, np.full(count, np.log(nu + 1e-300))], axis=0)
    winner = np.array(["a", "b", "tie"])[(random.random(count) > chances.cumsum(0)[:2]).sum(0)]
    frame = pd.DataFrame({"model_a": first.astype(str), "model_b": second.astype(str), "winner": winner, "item": item})
    frame = frame.assign(length_a=lengths[0], length_b=lengths[1]) if length else frame
    return frame, pd.Series(strength - strength.mean(), index=np.arange(models).astype(str))


def several_sources(seed, models=18, items=60, prompts=60, noise=2.0, battles=1500):
    """Right/wrong scores, rewards and battles from one ability, which is returned with mean 0 and SD 1."""
    truth, random = two_pl(models, items, seed), np.random.default_rng([seed, 1])
    slopes, offsets = random.lognormal(0, 0.4, prompts), random.normal(0, 1, prompts)
    rewards = 10 + 3 * (truth.theta[:, None] * slopes + offsets + noise * random.normal(size=(models, prompts)))
    frame, _ = votes([seed, 2], models, battles, prompts, strength=0.7 * truth.theta)
    return (
        tidy(truth.scores),
        tidy(rewards),
        frame,
        pd.Series(truth.standard_theta, index=np.arange(models).astype(str)),
    )


SEVERITY, NOISE = np.array([-0.6, -0.2, 0.0, 0.3, 0.5]), np.array([0.3, 0.5, 0.7, 0.4, 1.0])


def panel(seed, models=10, items=80, missing=0.0, favour=0.0):
    """Five judges, named j0 to j4. The strongest model is also called j0, and that judge adds `favour` to it."""
    random = np.random.default_rng(seed)
    quality = (
        3 + np.linspace(1, -1, models)[:, None] + random.normal(0, 0.5, items) + random.normal(0, 0.6, (models, items))
    )
    scores = quality[..., None] - SEVERITY + NOISE * random.normal(size=(models, items, 5))
    scores[0, :, 0] += favour
    model, item, judge = np.nonzero(random.random(scores.shape) >= missing)
    names = np.array(["j0", *(f"m{number}" for number in range(1, models))])
    return pd.DataFrame(
        {
            "model": names[model],
            "item": item,
            "judge": np.char.add("j", judge.astype(str)),
            "score": scores[model, item, judge],
        }
    )


HRM_BIAS, HRM_SPREAD = np.array([0.4, 0.0, -0.1, -0.3]), np.array([0.5, 0.7, 0.4, 0.9])


def rated_by_categories(seed, models=12, items=100, length_bias=0.0):
    """The hierarchical rater model: a partial-credit ideal from 1 to 5, and four judges' reports of it."""
    random, steps = np.random.default_rng(seed), np.arange(5)

    def drawn(logits):
        return (logits + random.gumbel(size=logits.shape)).argmax(-1)

    gap = random.normal(0, 0.7, (models, 1)) - random.normal(0, 0.6, items)
    ideal, length = drawn(gap[..., None] * steps - np.cumsum([0, -1, -0.3, 0.3, 1])), random.normal(size=gap.shape)
    aim = ideal[..., None] + HRM_BIAS + length[..., None] * [length_bias, 0, 0, 0]
    scores = 1 + drawn(-((steps - aim[..., None]) ** 2) / (2 * HRM_SPREAD[:, None] ** 2))
    model, item, judge = np.indices(scores.shape).reshape(3, -1)
    return pd.DataFrame(
        {"model": model, "item": item, "judge": judge, "score": scores.ravel(), "length": length[model, item]}
    )


def verdicts(seed, models=10, items=200, sensitivity=1.5, criterion=-0.4, lean=0.5, cuts=(0,)):
    """A human's right/wrong label, and a judge who passes longer answers more readily."""
    random = np.random.default_rng(seed)
    good = random.random((models, items)) < expit(np.linspace(-1, 1, models))[:, None]
    length = random.normal(size=good.shape)
    felt = sensitivity * (good - 0.5) - criterion + lean * length + random.normal(size=good.shape)
    frame = tidy(good * 1.0).assign(length=length.ravel())
    judged = frame.assign(judge="robot", score=np.searchsorted(cuts, felt.ravel()) / len(cuts))
    return pd.concat([frame.assign(judge="human"), judged], ignore_index=True)

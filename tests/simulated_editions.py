"""Simulated data for the checks of editions, corrected scores and dependent items."""

import numpy as np
import pandas as pd
from scipy.special import expit

from tests.simulated import tidy, two_pl


def wrongly_keyed(seed, models=30, items=200, wrong=20):
    """Four options, of which A is right. The first items have the key B. Returns the rows and the items."""
    random = np.random.default_rng([seed, 1])
    rows = tidy(two_pl(models, items, seed, guessing=0.25).scores)
    answers = np.where(rows["score"] == 1, "A", random.choice(list("BCD"), len(rows)))
    numbers = np.arange(items)
    keys = np.where(numbers < wrong, "B", "A")
    rows = rows.assign(answer=answers, score=(answers == keys[rows["item"].astype(int)]) * 1.0)
    return rows, pd.DataFrame({"item": numbers.astype(str), "key": keys, "subtask": (numbers % 4).astype(str)})


def judged(seed, models=6, items=200, labelled=50, noise=0.5, binary=False, same_items=True):
    """A judge with another bias for each model. Returns the ratings, and the humans' means here and in general."""
    random = np.random.default_rng(seed)
    levels = np.linspace(-0.6, 0.6, models)[:, None]
    quality = levels + 0.7 * random.normal(size=items) + 0.7 * random.normal(size=(models, items))
    seen = quality + random.normal(0.3, 0.5, (models, 1)) + noise * random.normal(size=quality.shape)
    in_general = levels[:, 0]
    if binary:
        quality, seen = (quality > 0) * 1.0, (seen > 0) * 1.0
        in_general = (levels + 0.7 * 2**0.5 * random.normal(size=100_000) > 0).mean(1)
    is_labelled = np.tile(random.permutation(items) < labelled, (models, 1))
    if not same_items:
        is_labelled = random.permuted(is_labelled, axis=1)
    human = tidy(np.where(is_labelled, quality, np.nan)).assign(judge="human")
    ratings = pd.concat([tidy(seen).assign(judge="llm"), human.dropna(subset="score")])
    names = np.arange(models).astype(str)
    return ratings, pd.Series(quality.mean(1), names), pd.Series(in_general, names)


def with_passages(seed, models=300, items=100, passages=5, size=4, strength=2.5):
    """The first items come in passages, each of which a model understands or not. Returns rows and true clusters."""
    random = np.random.default_rng(seed)
    numbers = np.arange(items)
    clusters = np.where(numbers < passages * size, numbers // size, numbers)
    shared = strength * random.normal(size=(models, items))[:, clusters] * (numbers < passages * size)
    logits = random.lognormal(0, 0.3, items) * (random.normal(size=(models, 1)) - random.normal(size=items)) + shared
    return tidy((random.random(logits.shape) < expit(logits)) * 1.0), pd.Series(clusters, numbers.astype(str))


def at_temperatures(seed, correlations, items=400, trials=8):
    """One model's ratings, whose trials correlate as given at each temperature."""
    random = np.random.default_rng(seed)
    truth = random.normal(size=items)
    frames = []
    for temperature, rho in correlations.items():
        scores = rho**0.5 * truth + (1 - rho) ** 0.5 * random.normal(size=(trials, items))
        frames.append(tidy(scores).rename(columns={"model": "trial"}).assign(model="m", temperature=temperature))
    return pd.concat(frames)

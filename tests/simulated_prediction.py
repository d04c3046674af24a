"""Simulated truths for the predictors."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from tests.simulated import tidy


def _drawn(random, logits, **truths):
    chance = expit(logits)
    return SimpleNamespace(chance=chance, frame=tidy((random.random(chance.shape) < chance).astype(float)), **truths)


def cells_of(truth, frame):
    return truth.chance[frame["model"].astype(int), frame["item"].astype(int)]


def low_rank(seed, rank=3, models=120, items=200):
    random = np.random.default_rng(seed)
    loadings = random.normal(0, 0.9, (items, rank)) * (np.arange(rank) > 0) + (np.arange(rank) == 0)
    return _drawn(random, random.normal(size=(models, rank)) @ loadings.T + random.normal(size=items))


def explained(seed, models=40, items=200, effect=1.0, residual=0.7, ease=0.0):
    """Difficulty rises with `steps` and in the topic `c`. `noise` has no effect."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"item": np.arange(items).astype(str), "steps": random.normal(3, 2, items), "noise": random.normal(size=items)}
    )
    table["topic"] = np.array(list("aabc"))[np.arange(items) % 4]
    difficulty = effect * (0.5 * (table["steps"] - 3) + (table["topic"] == "c")).to_numpy() + random.normal(
        0, residual, items
    )
    total = effect**2 * (1 + 3 / 16) + residual**2
    return _drawn(random, random.normal(size=(models, 1)) + ease - difficulty, items=table, share=effect**2 / total)


def skilled(seed, spread=0.6, models=50, items=240, skills=6):
    random = np.random.default_rng(seed)
    skill, edges = np.arange(items) % skills, random.normal(0, spread, (models, skills))
    logits = (
        random.normal(size=(models, 1)) * random.lognormal(0, 0.3, items) + random.normal(size=items) + edges[:, skill]
    )
    table = pd.DataFrame({"item": np.arange(items).astype(str), "subtask": skill.astype(str)})
    return _drawn(random, logits, items=table, edges=edges - edges.mean(1, keepdims=True), skill=skill)


def worded(seed, models=60, items=240):
    """Each text names a topic, in which models differ. Every other item has a paraphrase with no responses."""
    random = np.random.default_rng(seed)
    topic = random.integers(4, size=items)

    def text(number):
        return " ".join([f"topic{topic[number]}"] * 3 + [f"filler{word}" for word in random.integers(40, size=4)])

    rows = [{"item": str(number), "text": text(number)} for number in range(items)]
    rows += [
        {"item": f"again-{number}", "text": text(number), "paraphrase_of": str(number)} for number in range(0, items, 2)
    ]
    logits = (
        random.normal(size=(models, 1)) + random.normal(size=(models, 4))[:, topic] + np.linspace(-1.5, 1.5, 4)[topic]
    )
    return _drawn(random, logits + random.normal(0, 0.3, items), items=pd.DataFrame(rows))


def detections(seed, family, models=6, cases=300, subtypes=4):
    random = np.random.default_rng(seed)
    truth = random.random((cases, subtypes)) < 0.2
    sensitivity, criterion = random.normal(1.5, 0.5, (models, 1, 1)), random.normal(0.9, 0.3, (models, 1, 1))
    deviation = random.normal(0, 0.5, (models, 1, subtypes)) * (family != "common")
    cascade = random.normal(0.5, 0.2, (models, 1, 1)) * (family == "cascade")
    probit = (
        truth * (sensitivity + deviation - deviation.mean(2, keepdims=True))
        - criterion
        - np.linspace(-0.2, 0.2, subtypes)
    )
    flags = random.random(probit.shape) < ndtr(probit + cascade * ~truth * truth.any(1, keepdims=True))
    model, case, subtype = np.indices(flags.shape).reshape(3, -1)
    frame = pd.DataFrame(
        {"model": model, "case": case, "subtype": subtype, "truth": truth[case, subtype], "flag": flags.ravel()}
    )
    return SimpleNamespace(frame=frame, sensitivity=sensitivity.ravel(), cascade=cascade.ravel())

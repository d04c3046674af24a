"""Simulated leaderboards, agents and training runs, with their truth."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from tests.simulated import tidy


def dated(years):
    dates = pd.Timestamp("2022-01-01") + pd.to_timedelta(np.round(365.25 * years), unit="D")
    return pd.DataFrame({"model": np.arange(len(years)).astype(str), "released": dates.strftime("%Y-%m-%d")})


@dataclass
class World:
    frame: pd.DataFrame
    models: pd.DataFrame
    truth: object
    items: pd.DataFrame | None = None


def totals(seed, models=80, benchmarks=16, skills=0.4, floor=0.0):
    """Ability grows by 1 a year. Models run the benchmarks near their level, each of which needs one of four skills."""
    random = np.random.default_rng(seed)
    years = np.sort(random.uniform(0, 3, models))
    theta = years + random.normal(0, 0.5, models)
    difficulty = np.linspace(-0.3, 3.5, benchmarks)
    knack = random.normal(0, skills, (models, 4))[:, np.arange(benchmarks) % 4]
    logits = random.lognormal(0.2, 0.25, benchmarks) * (theta[:, None] - difficulty) + knack
    scores = floor + (1 - floor) * expit(logits + random.normal(0, 0.25, logits.shape))
    scores[random.random(scores.shape) > 0.8 * np.exp(-((years[:, None] - difficulty) ** 2) / 4)] = np.nan
    return World(tidy(scores), dated(years), pd.Series(theta, np.arange(models).astype(str)))


def rising(seed, models=60, items=400, pace=0.8, start=-2.5):
    """Right/wrong scores that rise at `pace` logits a year. The truth is the year in which the best reach 90%."""
    random = np.random.default_rng(seed)
    years = np.sort(random.uniform(0, 3, models))
    chance = expit(start + pace * years - random.exponential(0.6, models))
    scores = (random.random((models, items)) < chance[:, None]).astype(float)
    return World(tidy(scores), dated(years), 2022 + (logit(0.9) - start) / pace)


def timed(seed, models=30, subtasks=12, each=20, doubling=0.5):
    """Horizons that double every `doubling` years. The truth is in minutes, and subtasks differ in difficulty."""
    random = np.random.default_rng(seed)
    years = np.sort(random.uniform(0, 2.5, models))
    horizon = 2.5 + years / doubling + random.normal(0, 0.4, models)
    subtask = np.repeat(np.arange(subtasks), each)
    times = random.uniform(0, 10, len(subtask))
    luck = random.normal(0, 0.4, subtasks)[subtask] + random.normal(0, 0.8, len(subtask))
    chance = expit(random.lognormal(-0.4, 0.15, (models, 1)) * (horizon[:, None] - times) + luck)
    items = pd.DataFrame({"item": np.arange(len(times)).astype(str), "subtask": subtask, "human_minutes": 2**times})
    frame = tidy((random.random(chance.shape) < chance).astype(float))
    return World(frame, dated(years), pd.Series(2**horizon, np.arange(models).astype(str)), items)


def priced(seed, items=300):
    """Skewed costs, which failures raise by half. Model 2 is dearer and worse than 1, and 3 lies under the hull."""
    random = np.random.default_rng(seed)
    chance = np.array([0.3, 0.6, 0.45, 0.68, 0.9])
    price = np.array([0.1, 0.3, 0.9, 1.6, 2.4])
    scores = (random.random((5, items)) < chance[:, None]).astype(float)
    costs = price[:, None] * random.lognormal(-0.32, 0.8, scores.shape) * (1.5 - scores / 2)
    mean_cost = price * (1.5 - chance / 2)
    truth = pd.DataFrame({"cost": mean_cost, "cost_per_solved": mean_cost / chance})
    return World(tidy(scores).assign(cost=costs.ravel()), dated(np.arange(5.0)), truth)


def agents(seed, llms=14, scaffolds=6, items=120, scaffold_sd=0.4, gift=0.0):
    """Half of the pairs run. Each LLM and scaffold has its own luck on each item, and s0 a `gift` for one language."""
    random = np.random.default_rng(seed)
    effects = {"llm": random.normal(0, 1, llms), "scaffold": random.normal(0, scaffold_sd, scaffolds)}
    llm, scaffold = np.nonzero((random.random((llms, scaffolds)) < 0.4) | (np.arange(scaffolds) == 0))
    ability = effects["llm"][llm] + effects["scaffold"][scaffold] + random.normal(0, 0.15, len(llm))
    luck = random.normal(0, 0.4, (llms, items))[llm] + random.normal(0, 0.3, (scaffolds, items))[scaffold]
    language = np.arange(items) % 4
    logits = ability[:, None] - random.normal(0, 1.2, items) + luck + gift * np.outer(scaffold == 0, language == 0)
    models = dated(np.zeros(len(llm))).assign(llm=[f"l{n}" for n in llm], scaffold=[f"s{n}" for n in scaffold])
    described = pd.DataFrame({"item": np.arange(items).astype(str), "language": np.array(list("abcd"))[language]})
    truth = {f"{name[0]}{n}": effect for name, values in effects.items() for n, effect in enumerate(values)}
    return World(tidy((random.random(logits.shape) < expit(logits)).astype(float)), models, pd.Series(truth), described)


def training(seed, final=(0.0, 0.0, 0.5, 1.0), steps=12, items=300):
    """Runs that climb to their `final` abilities from step 3 on. The subtask `flat` stays at chance."""
    random = np.random.default_rng(seed)
    run, step = np.divmod(np.arange(len(final) * steps), steps)
    climbed = ((step - 2) / 4).clip(0, 1)
    luck = random.normal(0, 0.05, len(final))[run] + random.normal(0, 0.05, len(run))
    ability = -3 + climbed * (3 + np.array(final)[run]) + luck
    is_flat = np.arange(items) % 3 == 0
    quirks = random.normal(0, 0.5, (len(final), items))[run]
    chance = np.where(is_flat, 0.25, expit(ability[:, None] - random.normal(0, 1, items) + quirks))
    names = np.arange(len(run)).astype(str)
    models = pd.DataFrame({"model": names, "lineage": [f"run{n}" for n in run], "step": 1000 * step})
    described = pd.DataFrame({"item": np.arange(items).astype(str), "subtask": np.where(is_flat, "flat", "learned")})
    return World(tidy((random.random(chance.shape) < chance).astype(float)), models, ability, described)

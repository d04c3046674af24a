"""Fixed, simulated inputs that take each analysis down its main paths. Add a case for each path that you add."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from itemlake.analyses.base import WHOLE, Part
from itemlake.analyses.scopes import BATTLES, Source
from itemlake.measure.core.responses import Scale
from tests import simulated, simulated_editions, simulated_judging, simulated_prediction, simulated_progress
from tests.simulated import tidy, two_pl

_ROW_DEFAULTS = {"attempts": np.nan, "answer": None, "judge": "default", "condition": "default", "trial": "1"}


@dataclass(frozen=True)
class Data:
    """What the runner would read from a lake."""

    parts: list
    models: pd.DataFrame
    items: pd.DataFrame
    reviews: pd.DataFrame | None = None


@dataclass(frozen=True)
class Case:
    data: object
    settings: dict = field(default_factory=dict)
    cohort: str = WHOLE


def scores(rows, metric="score", ends=(0, 1)):
    rows = rows.assign(**{name: value for name, value in _ROW_DEFAULTS.items() if name not in rows})
    rows = rows.astype(dict.fromkeys(["model", "item", "judge", "condition", "trial"], str))
    return Part(Source("responses", "b", metric, True), rows, Scale(*ends) if ends else None)


def battles(rows):
    times = pd.date_range("2025-01-01", periods=len(rows), freq="h", tz="UTC")
    rows = rows.assign(item=rows["item"].astype(str), judge=(rows.index % 2).astype(str), time=times)
    return Part(Source("preferences", "b", BATTLES), rows)


def described(*parts, related=False, items=None, **item_attributes):
    """The models fall into two families and two quarters, and the items into four subtasks."""
    rows = parts[0].rows
    numbers = np.arange(rows["model" if "model" in rows else "model_a"].nunique())
    models = pd.DataFrame(
        {
            "model": numbers.astype(str),
            "family": np.where(numbers < len(numbers) / 2, "a", "b"),
            "released": np.where(numbers % 2, "2025-01-15", "2025-04-15"),
            "lineage": (numbers // 3).astype(str) if related else None,
        }
    )
    if items is None:
        items = pd.DataFrame({"item": np.arange(rows["item"].nunique()).astype(str)})
    defaults = {"subtask": (np.arange(len(items)) % 4).astype(str), "key": None}
    return Data(list(parts), models, items.assign(**defaults | item_attributes))


def quiz():
    return described(scores(tidy(two_pl(64, 48, 0).scores)))


def gappy():
    """Related models, and items with text."""
    truth = simulated_prediction.worded(0, models=66, items=60)
    kept = np.random.default_rng(0).random(len(truth.frame)) < 0.75
    return described(scores(truth.frame[kept]), related=True, items=truth.items)


def skipping():
    """Half of the models skip one of the four subtasks."""
    rows = tidy(two_pl(40, 48, 0).scores)
    return described(scores(rows[rows["model"].astype(int) % 8 != rows["item"].astype(int) % 4]))


def sharp_items():
    return described(scores(tidy(two_pl(60, 60, 0, slope=2.5).scores)))


def near_copies():
    originals = two_pl(20, 150, 0).scores
    return described(scores(tidy(np.vstack([originals, originals[:5]]))))


def sparse():
    return described(scores(tidy(two_pl(80, 120, 0, observed=0.12).scores)))


def biased():
    return described(scores(simulated.two_groups(0, size=60, items=40, shifted=0.1).responses.to_frame()))


def fractional():
    return described(scores(simulated.two_groups(0, size=35, items=16, precision=30).responses.to_frame()))


def counted():
    chance = expit(np.linspace(-1.5, 1.5, 14)[:, None] - np.linspace(-2, 2, 24))
    return described(scores(tidy(np.random.default_rng(0).binomial(8, chance) / 8).assign(attempts=8)))


def multiple_choice():
    """The first item's key is wrong."""
    rows = tidy(two_pl(60, 40, 0, guessing=0.25).scores)
    answers = np.where(rows["score"] == 1, "A", np.random.default_rng(0).choice(list("BCD"), len(rows)))
    keys = np.where(np.arange(40) == 0, "B", "A")
    rows = rows.assign(answer=answers, score=(answers == keys[rows["item"].astype(int)]) * 1.0)
    return described(scores(rows), key=keys)


def reviewed():
    verdicts = pd.DataFrame({"item": list("012345"), "verdict": ["rekey", "drop", *["keep"] * 4], "key": "A"})
    return replace(multiple_choice(), reviews=verdicts)


def passages():
    return described(scores(simulated_editions.with_passages(0, models=150, items=30, passages=2, strength=4)[0]))


def shared_mistakes():
    """Odd and even models are drawn to different distractors."""
    rows = tidy(two_pl(100, 200, 0, spread=0).scores)
    at_random = np.random.default_rng(0).choice(list("BCDEF"), len(rows))
    favourite = np.where(rows["model"].astype(int) % 2, "B", "C")
    wrong = np.where(at_random > "D", favourite, at_random)
    return described(scores(rows.assign(answer=np.where(rows["score"] == 1, "A", wrong))))


def two_abilities():
    return described(scores(tidy(simulated.factors(0, 2, models=150, items=40, correlation=0.1)[0])))


def ratings():
    rows = simulated_judging.rated_by_categories(0, models=8, items=24).replace({"judge": {0: "human"}})
    lengths = rows.drop_duplicates(["model", "item"]).assign(score=lambda rows: rows["length"])
    return described(scores(rows, ends=(1, 5)), scores(lengths, "length", None))


def patchy_ratings():
    rows = ratings().parts[0].rows
    return described(scores(rows[np.random.default_rng(0).random(len(rows)) < 0.8], ends=(1, 5)))


def one_judges_ratings():
    rows = simulated_judging.rated_by_categories(0, models=40, items=16)
    return described(scores(rows[rows["judge"] == 0], ends=(1, 5)))


def verdicts():
    rows = simulated_judging.verdicts(0, models=6, items=60)
    return described(scores(rows), scores(rows.assign(score=rows["length"]), "length", None))


def votes():
    return described(battles(simulated_judging.votes(0, 8, 800, 40, nu=0.4, position=0.2, length=0.3)[0]))


def several_sources():
    right_or_wrong, rewards, pairs, _ = simulated_judging.several_sources(0, items=30, prompts=20, battles=400)
    return described(scores(right_or_wrong), scores(rewards, "reward", None), battles(pairs))


def explained():
    truth = simulated_prediction.explained(0, models=20, items=80)
    return described(scores(truth.frame), items=truth.items)


def mostly_passed():
    truth = simulated_prediction.explained(0, models=8, items=120, ease=4.0)
    return described(scores(truth.frame), items=truth.items)


def detections():
    flags = simulated_prediction.detections(0, "cascade", cases=40).frame
    flags = flags.assign(item=(flags["case"] * 4 + flags["subtype"]).astype(str))
    items = flags.drop_duplicates("item")[["item", "case", "truth"]].astype(str)
    rows = flags[["model", "item"]].assign(score=(flags["flag"] == flags["truth"]) * 1.0)
    return described(scores(rows), items=items)


FEW_PERMUTATIONS = {"permutations": 19}


def few_models():
    rows = tidy(two_pl(4, 60, 0).scores)
    answers = np.random.default_rng(0).choice(["B", "C"], len(rows))
    return described(scores(rows.assign(answer=np.where(rows["score"] == 1, "A", answers))))


def of_progress(simulate, **settings):
    def data():
        world = simulate(0, **settings)
        items = world.frame[["item"]].drop_duplicates() if world.items is None else world.items
        return Data([scores(world.frame)], world.models, items)

    return data


CASES = {
    "calibration": {
        "auto": Case(quiz),
        "sparse": Case(sparse, {"kind": "2pl"}),
        "3pl": Case(multiple_choice, {"kind": "3pl", "guessing": 0.25}),
        "counts": Case(counted),
        "beta": Case(fractional),
        "graded": Case(one_judges_ratings),
    },
    "invariance": {
        "shifted items": Case(biased, cohort="family"),
        "lineages": Case(gappy, cohort="family"),
        "fractional": Case(fractional, cohort="family"),
        "study mode": Case(biased, {"mode": "bbh-study"}, "family"),
        "learned groups": Case(two_abilities, {"min_group": 6}, "skill_profile"),
        "wrong answers": Case(shared_mistakes, {"multigroup": False}, "wrong_answers"),
    },
    "drift": {
        "subtasks": Case(quiz, FEW_PERMUTATIONS, "family"),
        "items": Case(fractional, FEW_PERMUTATIONS | {"level": "item"}, "quarter"),
        "lineages": Case(gappy, FEW_PERMUTATIONS, "family"),
    },
    "missingness": {
        "complete": Case(quiz),
        "gaps": Case(gappy),
        "skipped subtasks": Case(skipping),
        "best outcome": Case(gappy, {"outcome": "best"}),
    },
    "audit": {
        "wrong key": Case(multiple_choice),
        "reviewed": Case(reviewed),
        "gaps": Case(gappy, {"weights": {"b": {"0": 2, "1": 1, "2": 1, "3": 1}}}),
        "fractional": Case(fractional),
    },
    "rescoring": {
        "verdicts": Case(reviewed),
        "rule and weights": Case(reviewed, {"rule": "negative-discrimination", "weights": {"b": {"7": 3}}}),
    },
    "dimensions": {
        "passages": Case(passages, {"max_factors": 1}),
        "two abilities": Case(two_abilities, {"max_factors": 3}),
        "gaps": Case(gappy, {"max_factors": 2}),
    },
    "comparison": {"many": Case(gappy), "few": Case(few_models)},
    "lineages": {"inferred": Case(near_copies), "given": Case(gappy)},
    "backtest": {"complete": Case(quiz, {"form_size": "10", "form_strategy": "auto"})},
    "subsets": {
        "auto": Case(quiz, cohort="10"),
        "lineages": Case(gappy, {"strategy": "stratified"}, "25%"),
    },
    "anomalies": {"complete": Case(quiz), "surprises": Case(sharp_items), "gaps": Case(gappy)},
    "reliability": {
        "subtasks": Case(quiz),
        "counts": Case(counted),
        "unbalanced": Case(patchy_ratings, {"method": "reml"}),
        "ordinal": Case(patchy_ratings, {"likelihood": "ordinal", "facets": ["item", "judge"]}),
    },
    "preferences": {
        "plain": Case(votes),
        "controlled": Case(votes, {"ties": "davidson", "position": True, "style": ["length"]}),
    },
    "progress": {
        "index": Case(of_progress(simulated_progress.totals, models=40, benchmarks=6), cohort="index"),
        "epoch": Case(of_progress(simulated_progress.totals, models=40), {"modes": {"index": "epoch"}}, "index"),
        "life": Case(of_progress(simulated_progress.rising, items=100), cohort="life"),
        "horizons": Case(of_progress(simulated_progress.timed, each=8), cohort="horizons"),
        "cost": Case(of_progress(simulated_progress.priced), cohort="cost"),
        "factors": Case(of_progress(simulated_progress.agents), {"features": ["language"]}, "factors"),
        "training": Case(of_progress(simulated_progress.training, items=90), cohort="training"),
    },
    "joint": {"weighted": Case(several_sources, {"replicates": 20})},
    "judges": {
        "ratings": Case(ratings, {"features": ["length"]}),
        "verdicts": Case(verdicts, {"features": ["length"]}),
    },
    "prediction": {
        "text": Case(gappy),
        "attributes": Case(explained, {"kind": "2pl"}),
        "unanimous items": Case(mostly_passed, {"kind": "rasch"}),
        "detection": Case(detections, {"kind": "rasch"}),
    },
}

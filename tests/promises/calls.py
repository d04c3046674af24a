"""Every public function and method, called once on small simulated data as a user's program would."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import itemlake
from tests import simulated, simulated_editions, simulated_judging, simulated_prediction, simulated_progress
from tests.simulated import tidy, two_pl


@cache
def quiz():
    return tidy(two_pl(60, 40, 0).scores)


@cache
def quiz_items():
    return pd.DataFrame({"item": np.arange(40).astype(str), "subtask": (np.arange(40) % 4).astype(str)})


@cache
def calibration():
    return itemlake.calibrate(quiz(), "2pl", items=quiz_items(), holdout=True)


@cache
def short_form():
    return itemlake.select_items(calibration(), 8)


@cache
def coverage():
    return itemlake.difficulty_coverage(quiz(), sampled=False)


@cache
def study():
    ratings = simulated_judging.crossed_study(0, model=10, item=20, judge=3)
    return itemlake.generalizability(ratings, ["item", "judge"])


@cache
def predictor():
    return itemlake.fit_predictor(quiz().iloc[30:], kind="2pl")


def invariance():
    data = simulated.two_groups(0, size=50, items=30, shifted=0.1)
    return itemlake.invariance(data.responses, data.groups)


def drift():
    responses, cohorts, _, _ = simulated.growing_cohorts(0, size=35, subtasks=8)
    return itemlake.drift(responses, cohorts, permutations=19)


def joint():
    scores, rewards, battles, _ = simulated_judging.several_sources(0, items=30, prompts=20, battles=400)
    return itemlake.calibrate_jointly(scores, rewards, battles, replicates=20)


def judges():
    ratings = simulated_judging.rated_by_categories(0, items=30).replace({"judge": {0: "human"}})
    return itemlake.rate_judges(ratings, features=["length"])


def preferences():
    battles, _ = simulated_judging.votes(0, models=6, count=600, prompts=40)
    times = pd.date_range("2025-01-01", periods=len(battles), freq="h")
    return itemlake.rank_preferences(battles.assign(time=times))


def explanation():
    truth = simulated_prediction.explained(0, models=20, items=80)
    return itemlake.explain_difficulty(truth.frame, truth.items)


def placed_items():
    candidates = tidy(two_pl(60, 3, 0).scores)
    return coverage().place(candidates.assign(item="new-" + candidates["item"]))


def with_subtasks():
    return quiz().merge(quiz_items())


def repeated_attempts():
    successes = np.random.default_rng(0).binomial(4, np.linspace(0.1, 0.9, 40), (3, 40))
    return tidy(successes / 4).assign(attempts=4)


def compared_runs():
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{model}.csv") for model in "01"]
        for path in paths:
            with_subtasks().query(f"model == '{path.stem}'").to_csv(path, index=False)
        return itemlake.compare_runs(*paths)


@cache
def index():
    world = simulated_progress.totals(0, models=30, benchmarks=6)
    return itemlake.capability_index(world.frame, world.models)


def life():
    world = simulated_progress.rising(0, items=50)
    return itemlake.benchmark_life(world.frame, world.models)


def horizons():
    world = simulated_progress.timed(0, each=5)
    return itemlake.time_horizons(world.frame, world.items, world.models)


def explained_ability():
    world = simulated_progress.agents(0)
    return itemlake.explain_ability(
        world.frame, world.models, ["llm", "scaffold"], items=world.items, features="language"
    )


def signal():
    world = simulated_progress.training(0, items=60)
    return itemlake.training_signal(world.frame, world.models, items=world.items)


CALLS = {
    "Responses.from_frame": lambda: itemlake.Responses.from_frame(quiz()),
    "adjust_scores": lambda: itemlake.adjust_scores(tidy(two_pl(30, 40, 0, observed=0.7).scores)),
    "audit": lambda: itemlake.audit(quiz(), quiz_items()),
    "backtest": lambda: itemlake.backtest(quiz(), items=quiz_items(), analyses=["reliability"]),
    "calibrate": calibration,
    "choose_setups": lambda: itemlake.choose_setups(quiz()),
    "calibrate.bootstrap": lambda: calibration().bootstrap(replicates=20),
    "calibrate.frozen": lambda: calibration().frozen,
    "calibrate.link": lambda: calibration().link(calibration()),
    "calibrate.score": lambda: calibration().score(quiz()),
    "calibrate_jointly": joint,
    "compare": lambda: itemlake.compare(with_subtasks(), "0", "1"),
    "compare_models": lambda: itemlake.compare_models(with_subtasks()),
    "compare_runs": compared_runs,
    "load": lambda: itemlake.load(Path(__file__).parent / "saved/form.npz"),
    "plan_comparison": lambda: itemlake.plan_comparison(with_subtasks(), "0", "1", 0.01),
    "difficulty_coverage": coverage,
    "difficulty_coverage.place": placed_items,
    "dimensions": lambda: itemlake.dimensions(quiz(), quiz_items(), max_factors=2),
    "discover_groups": lambda: itemlake.discover_groups(quiz(), quiz_items(), min_group=6),
    "drift": drift,
    "explain_difficulty": explanation,
    "find_lineages": lambda: itemlake.find_lineages(quiz()),
    "fit_predictor": predictor,
    "fit_predictor.unseen": lambda: predictor().unseen(),
    "generalizability": study,
    "generalizability.design": lambda: study().design(item=50),
    "generalizability.flips_under": lambda: study().flips_under(item=50),
    "invariance": invariance,
    "next_item": lambda: itemlake.next_item(calibration(), {"0": 1}),
    "person_fit": lambda: itemlake.person_fit(quiz()),
    "profile_skills": lambda: itemlake.profile_skills(quiz(), quiz_items(), permutations=19),
    "rank_preferences": preferences,
    "rate_detectors": lambda: itemlake.rate_detectors(simulated_prediction.detections(0, "common", cases=60).frame),
    "rate_judges": judges,
    "repeat_sampling": lambda: itemlake.repeat_sampling(repeated_attempts()),
    "select_items": short_form,
    "select_items.score": lambda: short_form().score(quiz()),
    "sparsity_study": lambda: itemlake.sparsity_study(replicates=2),
    "benchmark_life": life,
    "capability_index": index,
    "capability_index.predict_intervals": lambda: index().predict_intervals(index().predictions),
    "correct_scores": lambda: itemlake.correct_scores(simulated_editions.judged(0)[0]),
    "find_dependence": lambda: itemlake.find_dependence(quiz()),
    "rescore": lambda: itemlake.rescore(quiz(), pd.DataFrame({"item": ["0"], "verdict": "drop"}), rule="unanimous"),
    "cost_frontier": lambda: itemlake.cost_frontier(simulated_progress.priced(0).frame),
    "explain_ability": explained_ability,
    "time_horizons": horizons,
    "training_signal": signal,
    "validity": lambda: itemlake.validity(with_subtasks(), "subtask"),
}

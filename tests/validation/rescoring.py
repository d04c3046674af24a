"""Reviews and editions on `mmlu-redux`, corrected scores on HANNA, dependent items, and the joint fit's checks."""

from itertools import pairwise

import numpy as np
import pandas as pd

from itemlake import audit, calibrate_jointly, correct_scores, find_dependence, rescore
from itemlake.measure.audit.learning import learned
from tests.real import benchmark, table
from tests.simulated import tidy, two_pl
from tests.simulated_editions import judged, with_passages
from tests.simulated_judging import several_sources
from tests.validation.bands import COVERAGE_TARGET, NOMINAL_SIZE, at_least, at_most, covers, exact, mean, share


def reviewing(card, redux):
    """The labels are those of the set's authors. Only a reviewed item's label is shown to the queue."""
    items = redux.items.set_index("item")
    queue = audit(redux.frame, redux.items[["item", "key", "subtask"]]).items
    labels = pd.DataFrame({"verdict": np.where(items["error_type"] == "ok", "keep", "drop")}, items.index)
    is_flawed = labels["verdict"] == "drop"
    card.header("batches of", "flawed in 200", "in 400", "forecast for the next 100 after 200", "found")
    card.row("no learning", is_flawed[queue["item"][:200]].sum(), is_flawed[queue["item"][:400]].sum(), "", "")
    for batch in (100, 20):
        seen = list(queue["item"][:batch])
        while len(seen) < 400:
            chances = pd.Series(learned(queue, items["subtask"], labels.loc[seen], 0).fault_chance, queue["item"])
            following = chances.drop(seen).nlargest(100)
            if len(seen) == 200:
                forecast = (f"{following.sum():.0f}", is_flawed[following.index].sum())
            seen += list(following.index[:batch])
        met = is_flawed[seen]
        card.row(batch, exact(met[:200].sum(), at_least(96)), met.sum(), *forecast)

    covered = []
    for seed in range(100):
        sampled = sorted({*queue["item"][:150], *queue["item"].sample(300, random_state=seed)})
        levels = learned(queue, items["subtask"], labels.loc[sampled], seed).levels
        left = queue[~queue["item"].isin(sampled)]
        bounds = pairwise([np.inf, *levels["suspicion_from"]])
        truth = [is_flawed[left["item"][left["suspicion"].between(low, high, "left")]].sum() for high, low in bounds]
        covered.append(covers(levels, np.array(truth))[levels["n_unreviewed"] > 0])
    opening = "After the first 150 items and 300 at random, the intervals of the faults left cover"
    card.sentence(opening, share(covered, COVERAGE_TARGET))


def editions(card, redux):
    """The set gives no corrected keys, so the new ones are model-labelled: the models' commonest answer."""
    majority = redux.frame.groupby("item")["answer"].agg(lambda answers: answers.mode().iloc[0])
    flawed = redux.items[redux.items["error_type"] != "ok"].assign(new_key=lambda rows: rows["item"].map(majority))
    is_rekeyed = (flawed["error_type"] == "wrong_groundtruth") & (flawed["new_key"] != flawed["key"])
    reviews = flawed[["item", "new_key"]].assign(verdict=np.where(is_rekeyed, "rekey", "drop"))
    card.header("edition", "dropped", "rekeyed", "change in points", "pairs swapped", "at random")
    for name, own, rule in [
        ("the flawed items dropped", reviews.assign(verdict="drop"), None),
        ("with model-labelled keys", reviews, None),
        ("negative discrimination", None, "negative-discrimination"),
    ]:
        result = rescore(redux.frame, own, redux.items, rule=rule)
        found, change = result.diagnostics, 100 * result.scores["change"]
        span = f"{change.min():+.1f} to {change.max():+.1f}"
        at_random = f"{found['reversed_at_random']:.1f}"
        card.row(name, found["n_dropped"], found["n_rekeyed"], span, found["reversed_pairs"], at_random)
    print(result.rule_check.round(3).to_string())


def false_changes(card):
    random = np.random.default_rng(0)
    flags = []
    for seed in range(60):
        dropped = pd.DataFrame({"item": random.permutation(300)[:30].astype(str), "verdict": "drop"})
        flags.append(rescore(tidy(two_pl(20, 300, seed).scores), dropped, seed=seed).scores)
    card.header("simulated", "`exceeds_noise`", "`change_beyond_random`", "`rank_beyond_random`")
    names = ("exceeds_noise", "change_beyond_random", "rank_beyond_random")
    card.row("a tenth dropped at random", *(share([own[name] for own in flags], NOMINAL_SIZE) for name in names))


def _corrected_row(card, name, draws):
    covered, pairs, errors = [], [], []
    for ratings, truth in draws:
        result = correct_scores(ratings)
        scores, gaps = result.scores.set_index("model").loc[truth.index], result.differences
        covered.append(covers(scores, truth))
        pairs.append(covers(gaps, gaps["model"].map(truth) - gaps["other"].map(truth)))
        errors.append(scores[["corrected", "labels_only", "judged"]].sub(truth, axis=0))
    rmse = (pd.concat(errors) ** 2).mean() ** 0.5
    ratio = mean([rmse["corrected"] / rmse["labels_only"]], at_most(1))
    card.row(name, share(covered, COVERAGE_TARGET), share(pairs, COVERAGE_TARGET), *rmse.round(3), ratio)


def corrections(card):
    card.header("labels", "scores cover", "differences cover", "error", "of the labels", "of the judges", "ratio")
    for name, design in {"ratings": {}, "pass or fail": {"binary": True}, "other items": {"same_items": False}}.items():
        _corrected_row(card, f"simulated {name}", (judged(seed, **design)[:2] for seed in range(200)))
    if (hanna := table("hanna-judges")) is None:
        return
    random = np.random.default_rng(0)
    for metric, rows in hanna.groupby("metric", observed=True):
        rows = rows.groupby(["model", "item", "judge"], observed=True, as_index=False)["score"].mean()
        is_human = rows["judge"].str.startswith("human")
        truth = rows[is_human].groupby("model", observed=True)["score"].mean()
        quarters = (rows["item"].isin(random.permutation(rows["item"].unique())[:24]) for _ in range(100))
        _corrected_row(card, f"HANNA {metric}", ((rows[~is_human | quarter], truth) for quarter in quarters))


def dependence(card):
    card.header("simulated", "runs with a false pair", "true pairs found", "false among those found")
    for models in (60, 300):
        nulls = [len(find_dependence(tidy(two_pl(models, 100, seed).scores)).pairs) > 0 for seed in range(40)]
        found, false = [], []
        for seed in range(10):
            rows, truth = with_passages(seed, models)
            pairs = find_dependence(rows).pairs
            is_true = pairs["item"].map(truth) == pairs["other"].map(truth)
            found.append(is_true.sum() / 30)
            false.append(~is_true)
        card.row(f"{models} models", share(nulls, NOMINAL_SIZE), f"{np.mean(found):.0%}", share(false, NOMINAL_SIZE))
    if (ifeval := benchmark("ifeval")) is None:
        return
    tags = ifeval.items.set_index("item")["tags"].str.split(";").map(set)
    pairs = find_dependence(ifeval.frame).pairs
    shuffled = pairs.assign(other=tags.sample(len(pairs), random_state=0).index)
    alike = [[bool(tags[row.item] & tags[row.other]) for row in own.itertuples()] for own in (pairs, shuffled)]
    opening = f"Of IFEval's {len(pairs)} pairs ({np.mean(alike[1]):.0%} of random ones), these share an instruction:"
    card.sentence(opening, share([alike[0]], at_least(0.8)))


def joint_checks(card):
    checks, gains = [], []
    for seed in range(20):
        scores, rewards, _, _ = several_sources(seed, models=30, items=100, prompts=100)
        result = calibrate_jointly(scores, rewards, replicates=20, holdout=True, form_size=0.1)
        checks.append(result.form_check)
        gains.append(result.validation["gain_high"] < 0)
    checks = pd.concat(checks)
    card.header("simulated", "form's error", "a random form's", "a source is said to be misled")
    errors = (mean(checks["error"], at_most(checks["random_error"].mean())), f"{checks['random_error'].mean():.3f}")
    card.row("30 models, 100 items, 100 prompts", *errors, share(gains, NOMINAL_SIZE))


def main(card):
    if redux := benchmark("mmlu-redux"):
        reviewing(card, redux)
        editions(card, redux)
    for section in (false_changes, corrections, dependence, joint_checks):
        section(card)

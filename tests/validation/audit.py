import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from itemlake import Responses, audit, dimensions, person_fit, select_items
from itemlake.measure.core.ranks import rank_correlation
from tests.real import table
from tests.report import print_header, print_row
from tests.simulated import factors, guessing_on_a_third, two_pl

SHORT_FORM_SETS = [("openllm-v2-items", "ifeval"), ("helm-lite", "mmlu"), ("swebench-verified", "swebench_verified")]


def found_in_redux(with_answers=True, with_subtasks=True):
    """Wrong keys and flawed items among the top 100. The labels never reach the audit."""
    responses, items = table("mmlu-redux"), table("mmlu-redux", "items")
    responses = responses[["model", "item", "score", *["answer"] * with_answers]]
    queue = audit(responses, items[["item", "key", *["subtask"] * with_subtasks]]).items
    labels = items.set_index("item")["error_type"][queue["item"][:100]]
    return (labels == "wrong_groundtruth").sum(), (labels != "ok").sum()


def queue():
    print_header("mmlu-redux, given", "wrong keys in the top 100", "flawed items")
    for name, *given in [
        ("answers and subtasks", True, True),
        ("answers", True, False),
        ("subtasks", False, True),
        ("scores alone", False, False),
    ]:
        print_row(name, *found_in_redux(*given))
    print_header("simulated, no faulty item", "items with suspicion over 0.5", "alpha's interval covers")
    for models in (15, 100):
        suspect, covered = [], []
        for seed in range(100, 140):
            population = two_pl(5000, 200, seed).scores
            alpha = 200 / 199 * (1 - population.var(0).sum() / population.sum(1).var())
            facts = audit(Responses.from_matrix(population[:models])).diagnostics
            suspect.append(facts["suspect_items"] / 200)
            covered.append(facts["alpha_low"] < alpha < facts["alpha_high"])
        print_row(f"{models} models × 200 items", f"{np.mean(suspect):.2%}", f"{np.mean(covered):.0%}")


def counts():
    print_header("simulated models × items", "one factor", "three factors")
    for size in [(200, 120), (60, 600), (30, 1500)]:
        right = [
            np.mean(
                [dimensions(Responses.from_matrix(factors(seed, n, *size)[0])).n_factors == n for seed in range(20)]
            )
            for n in (1, 3)
        ]
        print_row(f"{size[0]} × {size[1]:,}", *(f"{share:.0%}" for share in right))


def unseen_models(name, benchmark, seed, folds=5):
    """Error over a random 5%'s, Spearman, and coverage. No held-out model helps to choose the strategy or the items."""
    frame, items = table(name, benchmark=benchmark), table(name, "items", benchmark=benchmark)
    matrix, random = frame.pivot(index="model", columns="item", values="score"), np.random.default_rng(seed)
    fold, parts = random.permutation(len(matrix)) % folds, []
    for number in range(folds):
        held = frame["model"].isin(matrix.index[fold == number])
        form = select_items(frame[~held], 0.05, items=items, seed=seed)
        parts.append(form.score(frame[held & frame["item"].isin(form.items["item"])]))
    scored, truth = pd.concat(parts).set_index("model").loc[matrix.index], matrix.mean(axis=1)
    draws = (matrix.iloc[:, random.permutation(matrix.shape[1])[: len(form.items)]].mean(axis=1) for _ in range(200))
    error, plain = (scored["estimate"] - truth).abs().mean(), np.mean([(one - truth).abs().mean() for one in draws])
    spearman = rank_correlation(scored["estimate"].to_numpy(), truth.to_numpy())
    return len(form.items), error, error / plain, spearman, truth.between(scored["low"], scored["high"]).mean()


def short_forms():
    print_header("data", "items", "mean error", "over a random 5%'s", "Spearman", "intervals cover")
    for name, benchmark in [*SHORT_FORM_SETS, ("helm-lite", "gsm8k"), ("mmlu-pro", "mmlu_pro")]:
        size, *figures, covered = np.mean([unseen_models(name, benchmark, seed) for seed in range(100, 103)], axis=0)
        print_row(f"{name}: {benchmark}", f"{size:.0f}", *(f"{one:.3f}" for one in figures), f"{covered:.1%}")


def guessers_found(name, benchmark, seed):
    scores, guessers = guessing_on_a_third(Responses.from_frame(table(name, benchmark=benchmark)).matrix(), seed)
    models = person_fit(Responses.from_matrix(scores)).models
    signs = {"oddity": 1, "lz_star": -1, "ht": -1, "u3": 1}
    areas = [roc_auc_score(guessers, sign * models[column].fillna(0)) for column, sign in signs.items()]
    flagged = models["flagged"]
    return *areas, roc_auc_score(guessers, -np.nanmean(scores, 1)), flagged[guessers].mean(), flagged[~guessers].mean()


def guessers():
    print_header("data", "AUROC of oddity", "lz*", "HT", "U3", "accuracy", "guessers flagged", "others flagged")
    for name, benchmark in [*SHORT_FORM_SETS, ("openllm-v2-items", "arc_challenge"), ("mmlu-pro", "mmlu_pro")]:
        *areas, found, false = np.mean([guessers_found(name, benchmark, seed) for seed in range(100, 105)], axis=0)
        print_row(f"{name}: {benchmark}", *(f"{one:.3f}" for one in areas), f"{found:.0%}", f"{false:.1%}")


def main():
    for section in (queue, counts, short_forms, guessers):
        section()

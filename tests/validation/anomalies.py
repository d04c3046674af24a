"""Person fit, on real models of which a tenth are made to guess on a third of the items."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score

from itemlake import Responses, person_fit
from tests.real import table
from tests.report import REAL_DATA
from tests.simulated import guessing_on_a_third
from tests.validation.bands import at_least, at_most, mean, share

GUESSER_SEEDS = range(100, 105)


@dataclass(frozen=True)
class GuesserCase:
    name: str
    benchmark: str
    least_found: float
    most_false: float


GUESSER_CASES = [
    GuesserCase("openllm-v2-items", "ifeval", least_found=0.53, most_false=0.019),
    GuesserCase("helm-lite", "mmlu", least_found=0.78, most_false=0.072),
    GuesserCase("swebench-verified", "swebench_verified", least_found=1.0, most_false=0.021),
    GuesserCase("openllm-v2-items", "arc_challenge", least_found=0.41, most_false=0.017),
    GuesserCase("mmlu-pro", "mmlu_pro", least_found=1.0, most_false=0.008),
]
# Each statistic, and the sign that makes it high for a guesser.
STATISTICS = {"oddity": 1, "lz_star": -1, "ht": -1, "u3": 1}
TELLS_GUESSERS = at_least(0.9)
# Were accuracy alone to reach the target, the case would show nothing.
DOES_NOT_TELL = at_most(0.9)


def with_guessers(case):
    """For each seed, the models' person fit beside their accuracy and whether they were made to guess."""
    matrix = Responses.from_frame(table(case.name, benchmark=case.benchmark)).matrix()
    for seed in GUESSER_SEEDS:
        scores, guesser = guessing_on_a_third(matrix, seed)
        models = person_fit(Responses.from_matrix(scores)).models
        yield models.assign(guesser=guesser, accuracy=np.nanmean(scores, 1))


def auroc(runs, column, sign, band):
    return mean([roc_auc_score(models["guesser"], sign * models[column].fillna(0)) for models in runs], band)


def main(card):
    if not REAL_DATA.is_dir():
        return
    card.header("data", "AUROC of oddity", "lz*", "HT", "U3", "accuracy", "guessers flagged", "others flagged")
    for case in GUESSER_CASES:
        runs = list(with_guessers(case))
        card.row(
            f"{case.name}: {case.benchmark}",
            *(auroc(runs, column, sign, TELLS_GUESSERS) for column, sign in STATISTICS.items()),
            auroc(runs, "accuracy", -1, DOES_NOT_TELL),
            share([models["flagged"][models["guesser"]] for models in runs], at_least(case.least_found), ".0%"),
            share([models["flagged"][~models["guesser"]] for models in runs], at_most(case.most_false)),
        )

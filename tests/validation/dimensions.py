"""The count of factors: right on simulated truth, and the same under any seed on real data."""

from itemlake import Responses, dimensions
from tests.real import prepared
from tests.simulated import factors
from tests.validation.bands import at_least, at_most, exact, share

FACTOR_SEEDS = range(20)
RIGHT_COUNT = at_least(0.9)


def count_is_right(seed, count, models, items):
    scores, _ = factors(seed, count, models, items)
    return dimensions(Responses.from_matrix(scores)).n_factors == count


def factor_counts(card):
    card.header("simulated models × items", "one factor", "three factors")
    for models, items in [(200, 120), (60, 600), (30, 1500)]:
        figures = []
        for count in (1, 3):
            right = [count_is_right(seed, count, models, items) for seed in FACTOR_SEEDS]
            figures.append(share(right, RIGHT_COUNT, ".0%"))
        card.row(f"{models} × {items:,}", *figures)


def counts_by_seed(card):
    card.header("real", "factors under seeds 0 to 2", "different counts")
    for name in ("ifeval", "arc", "swebench", "helm-mmlu", "terminal-bench"):
        counts = [dimensions(prepared(name).responses, seed=seed).n_factors for seed in range(3)]
        card.row(name, str(counts), exact(len(set(counts)), at_most(1)))


def main(card):
    if prepared("ifeval") is not None:
        counts_by_seed(card)
    factor_counts(card)

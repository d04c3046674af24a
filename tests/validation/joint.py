import numpy as np

from itemlake import calibrate, calibrate_jointly, rank_preferences
from tests.report import print_header, print_row
from tests.simulated_judging import several_sources

CASES = {
    "18 models, 60 items, 60 reward prompts": ("rewards", {}),
    "18 models, 60 items, 1,500 battles": ("battles", {}),
    "40 models, 200 items, 100 reward prompts": ("rewards", {"models": 40, "items": 200, "prompts": 100}),
}


def figures(seed, source, sizes):
    data, rewards, battles, truth = several_sources(seed, **sizes)
    other = {source: rewards if source == "rewards" else battles}
    joint = calibrate_jointly(data, **other, replicates=30).abilities.set_index("model").loc[truth.index]
    alone = (
        rewards.groupby("model")["score"].mean()
        if source == "rewards"
        else rank_preferences(battles).ratings.set_index("model")["strength"]
    )
    rankings = joint["theta"], calibrate(data).abilities.set_index("model")["theta"], alone
    return *(truth.corr(one, method="spearman") for one in rankings), truth.between(joint["low"], joint["high"]).mean()


def main():
    print_header("simulated", "joint", "`calibrate` alone", "mean reward or Bradley-Terry alone", "intervals cover")
    for name, (source, sizes) in CASES.items():
        *spearmans, covered = np.mean([figures(seed, source, sizes) for seed in range(100, 140)], axis=0)
        print_row(name, *(f"{one:.3f}" for one in spearmans), f"{covered:.1%}")

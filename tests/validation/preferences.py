import numpy as np

from itemlake import rank_preferences
from tests.report import print_header, print_row
from tests.simulated_judging import votes

CASES = {
    "independent votes": ({}, {}),
    "Davidson ties, position and length": (
        {"nu": 0.8, "position": 0.3, "length": 0.4},
        {"ties": "davidson", "position": True, "style": ["length"]},
    ),
    "ties as half wins": ({"nu": 1.0}, {}),
    "strength varies by prompt, 100 prompts": ({"quirks": 0.8, "prompts": 100}, {}),
    "the same, 15 prompts": ({"quirks": 0.8, "prompts": 15}, {}),
}


def main():
    print_header("20 models, 6,000 votes", "strengths covered", "ranks covered", "without the prompts' ids")
    strength = np.linspace(-1.2, 1.2, 20)
    for name, (world, settings) in CASES.items():
        # Half wins and quirks both draw strengths in, so the truth is what endless votes would give.
        endless = votes(0, count=4_000_000, strength=strength, **world | {"prompts": 200_000})[0].drop(columns="item")
        truth, found = rank_preferences(endless, **settings).ratings.set_index("model").sort_index(), []
        for seed in range(100, 200):
            frame = votes(seed, strength=strength, **world)[0]
            full, plain = (
                rank_preferences(one, **settings).ratings.set_index("model").sort_index()
                for one in (frame, frame.drop(columns="item"))
            )
            ends = [
                ("strength", full["low"], full["high"]),
                ("rank", full["rank_low"], full["rank_high"]),
                ("strength", plain["low"], plain["high"]),
            ]
            found.append([truth[column].between(low, high).mean() for column, low, high in ends])
        print_row(name, *(f"{one:.1%}" for one in np.mean(found, axis=0)))

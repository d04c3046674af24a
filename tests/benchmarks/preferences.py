"""The Chatbot Arena's votes, beside evalica."""

import numpy as np

from itemlake import rank_preferences
from tests.benchmarks.measuring import timed
from tests.real import table
from tests.report import print_header, print_row


def main():
    import evalica

    frame = table("chatbot-arena", "preferences")
    winners = frame["winner"].map({"a": evalica.Winner.X, "b": evalica.Winner.Y, "tie": evalica.Winner.Draw})
    seconds, peer = timed(lambda: evalica.bradley_terry(frame["model_a"], frame["model_b"], winners), 3)
    strengths = np.log(peer.scores) - np.log(peer.scores).mean()
    print_header("1,670,250 votes", "time", "largest difference from evalica")
    print_row("evalica, no intervals", f"{seconds:.2f} s", "")
    for name, rows in (
        ("itemlake, with intervals", frame),
        ("the same, rows shuffled", frame.sample(frac=1, random_state=0)),
    ):
        seconds, result = timed(lambda rows=rows: rank_preferences(rows), 5)
        gap = (result.ratings.set_index("model")["strength"] - strengths).abs().max()
        print_row(name, f"{seconds:.2f} s", f"{gap * 173.72:.2f} Elo")
    print_row("Davidson's ties", f"{timed(lambda: rank_preferences(frame, ties='davidson'), 5)[0]:.2f} s", "")

"""Where a new model lands, on simulated responses."""

import json

import numpy as np
import pytest

from tests.simulated import tidy, two_pl

SCORES = two_pl(31, 200, 0).scores


@pytest.fixture
def calibrated(cli, tmp_path):
    """The new model is of middling ability, and fails the item that the others pass most."""
    scores = SCORES[np.argsort(SCORES.mean(1))[[*range(20), *range(21, 31), 20]]]
    cli.easiest = scores[:30].mean(0).argmax()
    scores[30, cli.easiest] = 0
    frame = tidy(scores).assign(benchmark="quiz", text=lambda rows: "Question " + rows["item"].astype(str))
    frame[frame["model"] != "30"].to_csv(tmp_path / "known.csv", index=False)
    frame[frame["model"] == "30"].to_csv(tmp_path / "new.csv", index=False)
    cli("ingest", tmp_path / "known.csv")
    assert cli("run", "calibration", "--set", "mlflow.plots=false").status == 0
    cli.means = scores.mean(1)
    return cli


def test_score_and_pipeline_agree_with_each_other_and_with_the_next_leaderboard(calibrated, tmp_path):
    cli = calibrated
    (placed,) = cli("score", tmp_path / "new.csv", "--json").json
    assert placed["estimate"] == pytest.approx(cli.means[30]) and placed["low"] < placed["estimate"] - 0.05
    assert placed["rank"] == 1 + (cli.means > cli.means[30]).sum() and placed["interval_for"] == "more items like these"
    by_score = np.sort(cli.means[:30])[::-1]
    assert [row["score"] for row in placed["neighbours"]] == pytest.approx(by_score[placed["rank"] - 3 :][:4])
    assert (placed["surprises"][0]["item"], placed["surprises"][0]["text"]) == (
        str(cli.easiest),
        f"Question {cli.easiest}",
    )
    assert cli("score", tmp_path / "new.csv").out.startswith(f"30 scores {100 * cli.means[30]:.1f} on quiz: rank")

    job = ("pipeline", tmp_path / "new.csv", "--analysis", "calibration", "--output", tmp_path / "site")
    finished = cli(*job)
    assert finished.json["placements"] == [placed] and all(map(json.loads, finished.err.splitlines()))
    (board,) = cli.rows("SELECT score_rank AS rank, rank_low, rank_high FROM abilities WHERE model = '30'")
    assert board == {name: placed[name] for name in board}
    assert cli(*job[:1], *job[2:]).json["placements"] == []
    assert cli("score", "30", "--json").json[0]["rank"] == placed["rank"]


def test_a_run_with_a_few_gaps_is_placed_whole_and_a_short_one_by_its_form(calibrated, tmp_path):
    lines = (tmp_path / "new.csv").read_text().splitlines()
    for kept, interval_for in ((196, "more items like these"), (60, "these items")):
        (tmp_path / "part.csv").write_text("\n".join(lines[: kept + 1]))
        (placed,) = calibrated("score", tmp_path / "part.csv", "--json").json
        assert (placed["n_items"], placed["interval_for"], len(placed["neighbours"])) == (kept, interval_for, 4)
        assert placed["low"] < calibrated.means[30] < placed["high"]

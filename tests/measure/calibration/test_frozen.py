"""A saved calibration loads for ever, and anything else is refused clearly."""

import io
import json
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from itemlake import BadInput, Responses, calibrate
from itemlake.measure.calibration import FrozenItems
from tests.simulated import two_pl

RELEASED_LAKE = Path(__file__).parents[2] / "promises/releases/1/lake.tar.xz"


@pytest.fixture(scope="module")
def released_files():
    with tarfile.open(RELEASED_LAKE) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive if member.isfile()}


@pytest.fixture(scope="module")
def released(released_files):
    """The calibrations that the first release stored, oldest first."""
    folder = "./lake/frozen_calibrations"
    tables = []
    for commit in sorted(name for name in released_files if name.startswith(f"{folder}/_delta_log/")):
        actions = [json.loads(line) for line in released_files[commit].splitlines()]
        added = [action["add"]["path"] for action in actions if "add" in action]
        tables += [pd.read_parquet(io.BytesIO(released_files[f"{folder}/{path}"])) for path in added]
    return pd.concat(tables)


@pytest.fixture(scope="module")
def saved():
    return calibrate(two_pl(30, 10, 0).responses, "2pl").frozen.to_bytes()


def unpacked(content):
    arrays = dict(np.load(io.BytesIO(content), allow_pickle=False))
    return json.loads(arrays.pop("facts").tobytes()), arrays


def packed(facts, arrays):
    file = io.BytesIO()
    np.savez(file, facts=np.frombuffer(json.dumps(facts).encode(), np.uint8), **arrays)
    return file.getvalue()


def test_the_first_release_s_bytes_give_the_first_release_s_scores(released, released_files):
    content = released.query("benchmark == 'quiz'")["content"].iloc[0]
    assert "version" not in unpacked(content)[0]
    new = pd.read_csv(io.BytesIO(released_files["./new.csv"]), dtype={"item": str})
    scores = FrozenItems.from_bytes(content).score(new[["model", "item", "score"]])
    expected = pd.DataFrame(json.loads(released_files["./answers.json"])["model_score"])
    # That release's range of ranks was not corrected for the number of comparisons.
    assert (scores.pop("rank_low") <= expected.pop("rank_low")).all()
    assert (scores.pop("rank_high") >= expected.pop("rank_high")).all()
    pd.testing.assert_frame_equal(scores, expected, check_dtype=False, check_like=True, rtol=1e-9)


def test_what_is_written_differs_from_the_first_release_s_only_by_added_keys(released):
    """That release ignores a key beside `model`, `scale` and `items`, so it can read these bytes too."""
    assert len(released) == 5
    for content in released["content"]:
        old_facts, old_arrays = unpacked(content)
        facts, arrays = unpacked(FrozenItems.from_bytes(content).to_bytes())
        assert facts == old_facts | {"version": 1, "setups": {}}
        assert arrays.keys() == old_arrays.keys()
        for name, array in arrays.items():
            np.testing.assert_array_equal(array, old_arrays[name], strict=True)


@pytest.mark.parametrize("kind", ["rasch", "2pl", "3pl", "graded", "beta"])
def test_every_kind_scores_alike_once_saved(kind):
    truth = two_pl(40, 12, 0)
    others = {
        "graded": np.random.default_rng(0).binomial(4, truth.chance) / 4,
        "beta": 0.8 * truth.chance + 0.2 * truth.scores,
    }
    responses = Responses.from_matrix(1 + 4 * others.get(kind, truth.scores), scale=(1, 5))
    fit = calibrate(responses, kind)
    loaded = FrozenItems.from_bytes(fit.frozen.to_bytes())
    assert loaded.model == fit.frozen.model and loaded.scale == fit.frozen.scale
    pd.testing.assert_frame_equal(loaded.score(responses), fit.score(responses))


def test_a_newer_version_asks_for_an_upgrade_whatever_it_holds():
    with pytest.raises(BadInput, match=r"format version 2.*up to version 1.*Upgrade"):
        FrozenItems.from_bytes(packed({"version": 2}, {}))


def test_bytes_that_are_no_calibration_are_refused(saved):
    facts, arrays = unpacked(saved)
    lone_array = io.BytesIO()
    np.save(lone_array, np.ones(3))
    other_archive = io.BytesIO()
    np.savez(other_archive, weights=np.ones(3))
    for content in [
        b"",
        b"model,item,score\n",
        saved[: len(saved) // 2],
        saved[:900] + bytes(50) + saved[950:],
        lone_array.getvalue(),
        other_archive.getvalue(),
        packed([], arrays),
        packed(facts, {}),
        packed(facts | {"version": "1"}, arrays),
        packed(facts | {"version": 0}, arrays),
        packed(facts | {"model": None}, arrays),
        packed(facts | {"model": facts["model"] | {"kind": "4pl"}}, arrays),
        packed(facts | {"items": facts["items"][1:]}, arrays),
    ]:
        with pytest.raises(BadInput, match="not a saved calibration"):
            FrozenItems.from_bytes(content)

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from itemlake import BadInput, InsufficientData, Responses
from itemlake.measure.core.responses import Scale
from tests.simulated import tidy


@given(
    arrays(float, (4, 9), elements=st.sampled_from([0, 0.5, 1]), fill=st.just(np.nan)).filter(
        lambda m: np.isfinite(m).any()
    )
)
def test_dense_and_sparse_storage_hold_the_same_scores(matrix):
    responses = Responses.from_matrix(matrix)
    np.testing.assert_array_equal(responses.matrix(), matrix)
    np.testing.assert_allclose(responses.margins.item_sums, np.nansum(matrix, 0))
    pd.testing.assert_frame_equal(Responses.from_frame(tidy(matrix)[::-1]).to_frame(), tidy(matrix))


def test_repeated_trials_become_attempts():
    frame = pd.DataFrame(
        {"model": "m", "item": ["i", "i", "i", "j"], "score": [1, 0, 0.5, 1], "attempts": [None, None, 4, None]}
    )
    responses = Responses.from_frame(frame)
    assert responses.scores.tolist() == [[0.5, 1]] and responses.attempts.tolist() == [[6, 1]]


def test_lower_is_better_is_turned_round():
    assert Responses.from_matrix([[10, 40]], scale=Scale(0, 50, higher_is_better=False)).scores[0] == pytest.approx(
        [0.8, 0.2]
    )


def test_bad_frames_name_their_cause():
    frame = tidy(np.eye(2))
    for bad, message in [
        (frame.drop(columns="item"), "no item column"),
        (frame.assign(benchmark=list("abab")), "more than one benchmark"),
        (frame.assign(score=5), "outside the scale"),
        (frame.assign(score="high"), "should hold numbers"),
    ]:
        with pytest.raises(BadInput, match=message):
            Responses.from_frame(bad)
    with pytest.raises(InsufficientData):
        Responses.from_frame(frame.assign(score=np.nan))


@pytest.mark.parametrize("n_items", [2, 30], ids=["matrix", "list"])
def test_a_model_with_no_score_is_named_and_leaves_a_frame_s_matrix(n_items):
    matrix = np.full((3, n_items), np.nan)
    matrix[[0, 2], [0, 1]] = [0, 1]
    kept = Responses.from_matrix(matrix)
    assert kept.shape == (3, n_items)
    frame = pd.concat([tidy(matrix), pd.DataFrame({"model": ["1"], "item": ["0"], "score": [np.nan]})])
    for responses in (Responses.from_frame(frame), kept.with_scored_models()):
        assert responses.models.tolist() == ["0", "2"]
        assert responses.cautions == kept.cautions == ("Models with no scores count for nothing here: 1.",)
        pd.testing.assert_frame_equal(responses.to_frame(), tidy(matrix))

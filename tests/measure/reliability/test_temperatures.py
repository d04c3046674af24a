import numpy as np
import pytest

from itemlake import repeat_sampling
from tests.simulated_editions import at_temperatures


def test_k_star_follows_the_share_of_information():
    rows = at_temperatures(0, {0: 0.6, 0.7: 0.4, 1.5: 0.17}, items=3000)
    table = repeat_sampling(rows).models.set_index("temperature")
    np.testing.assert_allclose(table["information_share"], [1, 0.4 / 0.6, 0.17 / 0.6], atol=0.03)
    assert table["k_star"].tolist() == [1, 2, 4]
    # By Spearman and Brown, the means of these many have a reliability of 0.6.
    assert table["samples_to_match"].tolist() == pytest.approx([1, 2.25, 7.3], abs=1)


@pytest.mark.parametrize("label", ["temperature=0.7", "5-shot,T0.7", "temp 0.7", "0.7"])
def test_without_a_cold_run_the_model_is_taken_to_repeat_itself(label):
    rows = at_temperatures(0, {0.7: 0.4}).drop(columns="temperature").assign(condition=label)
    table = repeat_sampling(rows).models
    assert table[["temperature", "k_star"]].iloc[0].tolist() == [0.7, 3]
    assert table["samples_to_match"].isna().all()

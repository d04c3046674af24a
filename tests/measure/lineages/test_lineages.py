import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from itemlake import BadInput, Responses
from itemlake.display.lineages import SENTENCES
from itemlake.measure.lineages import clustering, find_lineages, pairs, relatives_of
from tests.real import benchmark
from tests.simulated import by_position, factors, growing_cohorts, tidy, two_groups, two_pl
from tests.simulated_lineages import noisy_copies


def codes_of(scores, given=None):
    return relatives_of(Responses.from_matrix(scores), given).codes


INDEPENDENT = {
    "1PL": lambda: two_pl(200, 400, 0, spread=0).scores,
    "steep 2PL": lambda: two_pl(200, 400, 0, slope=3).scores,
    "few models": lambda: two_pl(10, 1500, 0).scores,
    "few items": lambda: two_pl(500, 60, 0).scores,
    "gaps": lambda: two_pl(200, 400, 0, observed=0.3).scores,
    "three abilities": lambda: factors(0, 3, 200, 600)[0],
    "a family's bias": lambda: two_groups(0, 100, shifted=0.3).responses.scores,
    "the same in continuous scores": lambda: two_groups(0, 100, shifted=0.3, precision=30).responses.scores,
    "drift": lambda: growing_cohorts(0, 2.0, 50)[0].scores,
}


@pytest.mark.parametrize("world", INDEPENDENT)
def test_independent_models_stay_alone(world):
    scores = INDEPENDENT[world]()
    relatives = relatives_of(Responses.from_matrix(scores), None)
    assert relatives.codes.tolist() == list(range(len(scores))) and relatives.inferred and not relatives.notes


@pytest.mark.parametrize("observed", [1, 0.6, 0.14])
def test_noisy_copies_are_found_whatever_the_order_of_the_rows(observed):
    random = np.random.default_rng(0)
    scores, originals = noisy_copies(two_pl(40, round(400 / observed**1.5), 0).scores, random)
    scores[random.random(scores.shape) > observed] = np.nan
    codes = codes_of(scores)
    order = random.permutation(len(scores))
    assert adjusted_rand_score(originals, codes) > 0.9
    assert adjusted_rand_score(codes[order], codes_of(scores[order])) == 1


def test_large_loose_lineages_are_found():
    world = two_groups(0, lineages=24)
    relatives = relatives_of(world.responses, None)
    assert adjusted_rand_score(list(world.lineages.values()), relatives.codes) > 0.9
    assert 23 < relatives.effective_models < 28 and "inferred" in relatives.notes[0]


def test_blocks_and_parts_change_little(monkeypatch):
    scores, _ = noisy_copies(two_pl(40, 400, 0).scores, np.random.default_rng(0))
    whole = codes_of(scores)
    monkeypatch.setattr(pairs, "_PAIRS_AT_ONCE", 1000)
    assert (codes_of(scores) == whole).all()
    monkeypatch.setattr(clustering, "_MOST_LINKED", 30)
    assert adjusted_rand_score(whole, codes_of(scores)) > 0.8


def test_duplicates_are_one_lineage_unless_chance_could_have_made_them():
    totals = np.random.default_rng(0).random((100, 6))
    totals[7] = totals[3]
    relatives = relatives_of(Responses.from_matrix(totals), None)
    assert relatives.codes[7] == relatives.codes[3] and relatives.codes.max() == 98
    assert "too few items" in relatives.notes[-1]
    assert codes_of(totals > 0.5).max() == 99
    assert codes_of(np.tile(two_pl(3, 300, 0).scores, (10, 1))).tolist() == [0, 1, 2] * 10


def test_models_that_fail_everything_are_not_relatives():
    scores = two_pl(60, 300, 0).scores
    scores[:10] = 0
    assert codes_of(scores).max() == 59


def test_given_lineages_are_kept_and_the_rest_inferred():
    scores = two_pl(30, 300, 1).scores
    scores[[1, 2]] = scores[0]
    scores[4] = scores[3]
    result = find_lineages(Responses.from_matrix(scores), lineages={"0": "a", "1": "b", "5": "a", "6": "3"})
    table = result.lineages
    assert table["lineage"][:8].tolist() == ["a", "b", "a", "3 (inferred)", "3 (inferred)", "a", "3", "7"]
    assert table.loc[4, ["size", "source", "closest", "correlation"]].tolist() == [2, "inferred", "3", 1]
    assert result.diagnostics["effective_models"] == pytest.approx(30**2 / (3**2 + 2**2 + 25))
    assert "30 models count as about 24" in next(SENTENCES[0].say(table)).text
    assert codes_of(scores, by_position(range(30))).max() == 29
    with pytest.raises(BadInput, match="No name in lineages"):
        codes_of(scores, {"nobody": "a"})


@pytest.mark.parametrize("scores", [np.ones((40, 50)), np.eye(1, 50), np.eye(40, 1), np.kron(np.eye(8), np.eye(1, 30))])
def test_data_that_show_nothing_say_so(scores):
    result = find_lineages(tidy(scores))
    assert (result.lineages["source"] == "unknown").all() and result.lineages["size"].max() == 1
    assert "could not be compared" in result.diagnostics["warnings"][0]


def test_real_relatives_are_found():
    arc = benchmark("arc")
    if arc is None:
        pytest.skip("The real data are absent.")
    table = find_lineages(arc.frame).lineages.set_index("model")
    lineage = table["lineage"]
    assert lineage["mistralai/Mixtral-8x7B-Instruct-v0.1"] == lineage["argilla/notux-8x7b-v1"]
    families = pd.crosstab(lineage, arc.models.set_index("model")["family"])
    assert families.max(axis=1).sum() > 0.9 * families.sum().sum() and table["size"].max() < 20

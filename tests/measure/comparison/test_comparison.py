import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from itemlake import BadInput, InsufficientData, compare
from tests.simulated import tidy


def paired(gained, lost, same=80):
    return tidy(np.array([[0] * gained + [1] * lost + [1] * same, [1] * gained + [0] * lost + [1] * same], dtype=float))


def test_mcnemar_and_holm_agree_with_statsmodels():
    counts = [(15, 5), (0, 0), (2, 30), (7, 6)]
    frame = pd.concat(paired(*case).assign(benchmark=str(at)) for at, case in enumerate(counts))
    result = compare(frame, "0", "1")
    found = result.benchmarks
    np.testing.assert_allclose(found["p_value"], [mcnemar([[0, b], [c, 0]], exact=True).pvalue for b, c in counts])
    np.testing.assert_allclose(found["holm_p_value"], multipletests(found["p_value"], method="holm")[1])
    assert found.loc[0, ["p_value", "difference", "se"]].tolist() == pytest.approx(
        [0.0414, 0.1, 19**0.5 / 100], abs=1e-4
    )
    # Bonett and Price: 10/102 ± 1.96·√((22/102 − (10/102)²) / 102).
    assert found.loc[0, ["low", "high"]].tolist() == pytest.approx([0.00994, 0.18614], abs=1e-4)
    assert list(found["verdict"]) == ["open", "open", "worse", "open"] and result.regressed and found["low"][1] < 0
    assert not compare(frame.assign(higher_is_better=False), "0", "1").regressed
    assert compare(frame, "0", "1", margin=0.1).benchmarks["verdict"][1] == "equivalent"


def test_the_items_said_to_settle_a_case_usually_do():
    more = compare(paired(14, 8, 178), "0", "1").benchmarks["more_items"][0]
    draws = np.random.default_rng(0).multinomial(200 + more, [0.07, 0.04, 0.89], 2000)
    assert 0.75 < np.mean([mcnemar([[0, b], [c, 0]], exact=True).pvalue < 0.05 for b, c, _ in draws]) < 0.9


def test_fractional_scores_conditions_subtasks_and_clusters():
    random = np.random.default_rng(0)
    scores = random.random((2, 200)) + np.array([[0], [1]]) * np.repeat(random.normal(0, 0.5, 25), 8)
    frame = tidy(scores).rename(columns={"model": "condition"})
    frame = frame.assign(model="m", passage=frame["item"].astype(int) // 8, subtask=frame["item"].astype(int) % 2)
    plain = compare(frame, "0", "1", by="condition")
    clustered = compare(frame, "0", "1", by="condition", cluster="passage")
    interval = ttest_rel(scores[1], scores[0]).confidence_interval()
    assert plain.benchmarks.loc[0, ["low", "high"]].tolist() == pytest.approx(list(interval))
    assert plain.benchmarks["p_value"][0] == pytest.approx(ttest_rel(*scores).pvalue)
    assert clustered.benchmarks["p_value"][0] == pytest.approx(ttest_rel(*scores.reshape(2, 25, 8).mean(2)).pvalue)
    assert list(plain.subtasks["n_items"]) == [100, 100]


def test_like_is_set_against_like():
    frame = paired(5, 5).assign(judge="fair")
    extra = frame[frame["model"] == "1"].assign(judge="harsh", score=0)
    alone = pd.DataFrame({"model": ["0"], "item": ["own"], "score": [1], "judge": ["fair"]})
    result = compare(pd.concat([frame, extra, alone]), "0", "1")
    assert (
        result.benchmarks["difference"][0] == 0
        and "1 items that only one side met" in result.diagnostics["warnings"][0]
    )
    with pytest.raises(BadInput, match="No model is called '2'"):
        compare(frame, "0", "2")
    with pytest.raises(InsufficientData, match="in common"):
        compare(frame.assign(item=range(len(frame))), "0", "1")

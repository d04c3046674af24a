import numpy as np
import pandas as pd
import pytest

import itemlake
from itemlake.display.backtest import track_record
from itemlake.display.catalogue import SENTENCES
from itemlake.display.findings import findings
from itemlake.errors import BadInput
from itemlake.measure.backtest import CLAIMS, backtest_data
from itemlake.report.changes import between
from tests.simulated import tidy, two_pl


@pytest.fixture(scope="module")
def sound():
    """Simulated from the model that the analyses assume, so every claim is true."""
    models = pd.DataFrame({"model": np.arange(120).astype(str), "released": pd.date_range("2025-01-01", periods=120)})
    items = pd.DataFrame({"item": np.arange(200).astype(str), "subtask": (np.arange(200) % 8).astype(str)})
    return itemlake.backtest(tidy(two_pl(120, 200, 0).scores), models, items, form_size=20)


def test_true_claims_hold(sound):
    claims = sound.claims
    assert not claims["holds"].eq(False).any() and claims["holds"].eq(True).mean() > 0.7
    assert set(claims["claim"]) == {claim.name for claim in CLAIMS}
    assert not claims.duplicated(["claim", "split"]).any()
    assert "none failed" in repr(sound)


def test_a_record_lies_within_its_own_interval(sound):
    tested = sound.claims.dropna(subset="observed")
    assert tested["observed"].between(tested["low"] - 1e-9, tested["high"] + 1e-9).all()


@pytest.mark.parametrize("shape", [(1, 1), (2, 30), (30, 2), (5, 12)], ids=str)
def test_with_too_few_cases_it_cannot_tell(sound, shape):
    result = itemlake.backtest(tidy(two_pl(*shape, 0).scores))
    assert result.claims[["claim", "split"]].equals(sound.claims[["claim", "split"]])
    assert result.claims["holds"].isna().all() and result.claims["note"].str.endswith(".").all()
    assert "nobody can tell" in repr(result)


def test_one_analysis_can_be_tested_alone():
    data = tidy(two_pl(5, 12, 0).scores)
    assert set(itemlake.backtest(data, analyses=["drift"]).claims["analysis"]) == {"drift"}
    with pytest.raises(BadInput, match="no backtest of 'drfit'"):
        itemlake.backtest(data, analyses=["drfit"])


def test_a_submission_date_stands_in_for_a_release_date():
    models = pd.DataFrame({"model": ["0", "1", "2"], "released": None, "submitted": ["2025-03-01", None, "2024-01-01"]})
    released = backtest_data(tidy(two_pl(3, 5, 0).scores), models).released
    assert pd.Series(released).dt.year.fillna(0).tolist() == [2025, 0, 2024]


def test_every_claim_stands_behind_a_sentence():
    assert {name for sentences in SENTENCES for name in sentences.rests_on} == {claim.name for claim in CLAIMS}


def with_failure(claims, analysis):
    """The first claim of this analysis has failed."""
    failed = claims.copy()
    at = failed.index[failed["analysis"] == analysis][0]
    failed.loc[at, ["holds", "note"]] = [False, "They covered 26%."]
    return failed


def test_a_finding_says_when_its_backtest_has_failed(sound):
    form = itemlake.select_items(tidy(two_pl(60, 40, 0).scores), 8)
    held = findings(form._tables() | {"backtests": sound.claims})
    failed = findings(form._tables() | {"backtests": with_failure(sound.claims, "subsets")})
    (doubted,) = [finding for finding in failed if "They covered 26%." in finding.text]
    assert doubted.level == "warning" and any(doubted.text.startswith(finding.text) for finding in held)


def test_a_failure_is_listed_first_and_reported_once(sound):
    failed = with_failure(sound.claims, "drift")
    first, second, *_ = track_record(failed)
    assert (first.analysis, first.result, second.result) == ("drift", "▲ failed", "✓ held")

    def kinds(before, after):
        return [(kind, size) for kind, _, size in between({"backtests": before}, {"backtests": after})]

    assert kinds(sound.claims, failed) == [("backtest", 1)]
    assert kinds(failed, failed) == []
    assert kinds(failed, sound.claims) == [("cleared", 0)]

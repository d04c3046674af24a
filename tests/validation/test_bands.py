import math

import numpy as np
import pytest

from tests.validation.bands import COVERAGE_TARGET, Band, at_least, at_most, exact, mean, share, tally, validate


def hits(count, of):
    """One outcome for each seed."""
    return np.arange(of) < count


def section_of(*figures):
    def section(card):
        card.header("case", "seeds", "covered")
        for number, figure in enumerate(figures):
            card.row(f"case {number}", 400, figure)

    return section


def test_a_share_is_widened_by_three_binomial_errors_at_the_claim():
    limits = share(hits(380, of=400), COVERAGE_TARGET).limits()
    assert limits.low == pytest.approx(0.92 - 3 * math.sqrt(0.92 * 0.08 / 400))
    assert limits.high == pytest.approx(0.98 + 3 * math.sqrt(0.98 * 0.02 / 400))


def test_more_seeds_narrow_the_band_on_both_sides():
    assert not share(hits(88, of=100), COVERAGE_TARGET).is_outside()
    assert share(hits(880, of=1000), COVERAGE_TARGET).is_outside()
    assert share(hits(1000, of=1000), COVERAGE_TARGET).is_outside()


def test_a_claim_of_always_allows_for_the_rule_of_three():
    assert not share(hits(98, of=100), at_least(1)).is_outside()
    assert share(hits(96, of=100), at_least(1)).is_outside()


def test_a_mean_is_widened_by_how_the_seeds_differ():
    by_seed = np.random.default_rng(0).normal(0, 0.1, 10_000)
    assert mean(by_seed, at_most(0)).limits().high == pytest.approx(3 * 0.1 / 100, rel=0.05)


@pytest.mark.parametrize("seeds", [2, 3, 20])
def test_a_seed_that_goes_badly_wrong_does_not_widen_its_own_band(seeds):
    by_seed = [hits(950, of=1000) for _ in range(seeds)]
    assert not share(by_seed, COVERAGE_TARGET).is_outside()
    by_seed[0] = hits(0, of=1000)
    assert share(by_seed, COVERAGE_TARGET).is_outside()


def test_a_figure_is_judged_as_it_is_printed():
    assert not mean([0.0324], at_most(0.032)).is_outside()
    assert mean([0.0326], at_most(0.032)).is_outside()
    assert not exact(45, at_least(45)).is_outside()
    assert exact(44, at_least(45)).is_outside()


def test_a_figure_that_is_no_number_is_outside():
    assert mean([0.5, math.nan, 0.5], Band()).is_outside()
    assert share([[], []], at_most(0.15)).is_outside()


def test_a_shortfall_must_miss_its_claim():
    with pytest.raises(ValueError, match="no shortfall"):
        COVERAGE_TARGET.but(0.95)


def test_a_known_shortfall_is_marked_and_passes(capsys):
    band = COVERAGE_TARGET.but(0.55)
    section = section_of(share(hits(220, of=400), band), share(hits(380, of=400), band))
    assert validate({"study": section}, []) == 0
    printed = capsys.readouterr().out.splitlines()
    assert "| case 0 | 400 | 55.0% † |" in printed
    assert "| case 1 | 400 | 95.0% |" in printed
    assert "- study: case 0; covered: 55.0%, where the claim is 92.0% to 98.0%" in printed
    assert printed[-1] == "Every figure is inside its band."


def test_what_left_its_band_is_marked_and_listed_and_fails(capsys):
    sections = {
        "worse": section_of(share(hits(160, of=400), at_least(0.92).but(0.55))),
        "missed": section_of((exact(3, at_most(2)), tally(hits(9, of=10), at_least(0.9)))),
        "sound": section_of(share(hits(380, of=400), COVERAGE_TARGET)),
    }
    assert validate(sections, []) == 1
    printed = capsys.readouterr().out.splitlines()
    assert "| case 0 | 400 | 40.0% ✗ |" in printed
    assert "| case 0 | 400 | 3 ✗ / 9 of 10 |" in printed
    assert printed[-2:] == [
        "- worse: case 0; covered: 40.0%, where the band is at least 47.5%",
        "- missed: case 0; covered: 3, where the band is at most 2",
    ]
    assert validate(sections, ["sound"]) == 0


def test_an_unknown_section_is_refused_before_any_runs(capsys):
    with pytest.raises(SystemExit, match="no section called sonud"):
        validate({"sound": section_of()}, ["sound", "sonud"])
    assert capsys.readouterr().out == ""

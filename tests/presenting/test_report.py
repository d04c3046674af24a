import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import itemlake
from itemlake.lake.store import Store
from itemlake.report.site import write_report
from tests.presenting.names import BENCHMARK, MARKUP, ODD_BENCHMARK
from tests.simulated import by_position, tidy, two_pl


@pytest.fixture(scope="module")
def site(fitted, tmp_path_factory):
    return write_report(Store.at(fitted.lake), tmp_path_factory.mktemp("site"))


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, site):
    """On a phone, offline. It fails on any error, and on any request for another file."""
    context, faults = browser.new_context(offline=True, viewport={"width": 360, "height": 740}), []
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
    page.goto(site.as_uri())
    yield page
    context.close()
    assert faults == []


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_front_page_has_a_card_for_each_benchmark_and_what_changed(page, site):
    assert page.locator(".card h2").all_inner_texts() == [ODD_BENCHMARK, BENCHMARK] and fits_the_screen(page)
    changes = page.locator(".changes").all_inner_texts()
    assert "Unchanged" in changes[0] and "1 model added: sim-69" in changes[1]
    assert {path.parent for path in site.parent.rglob("*")} == {site.parent}
    page.get_by_role("link", name=ODD_BENCHMARK).click()
    limits = page.inner_text("main")
    assert limits.count("More models on a benchmark (now 6) would add") == 1 and "from 60, drift over time" in limits
    assert "One judge cannot be rated" in limits


def test_a_benchmarks_page_names_its_fits_and_keeps_text_as_text(page):
    page.get_by_role("link", name=BENCHMARK).click()
    assert MARKUP in page.locator(".findings li").first.inner_text() and fits_the_screen(page)
    assert {"Leaderboard", "Item map", "Drift by cohort", "Decision study"} <= set(
        page.locator("figure h3").all_inner_texts()
    )
    assert all(
        re.search(r"fit [0-9a-f]{8}, responses version \d", one) for one in page.locator("figcaption").all_inner_texts()
    )
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    page.locator("#queue input").fill("WORD42x")
    assert page.locator("#queue td[data-label=Text]").all_text_contents() == [f"{MARKUP} word42x"]
    page.locator("#models").get_by_role("button", name="Next").click()
    assert page.inner_text("#models output") == "21–40 of 70" and page.evaluate("window.ran") is None


def test_the_reliability_summary_prints_on_one_page(page):
    page.get_by_role("link", name=BENCHMARK).click()
    page.get_by_role("link", name="One page to print").click()
    assert "Can we rank?" in page.inner_text("main")
    assert [len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) for paper in ("A4", "Letter")] == [1, 1]


def test_the_report_overwrites_only_its_own_pages(cli, write):
    mine = write("site/index.html", "mine")
    refused = cli("report", "--output", mine.parent)
    assert refused.status == 2 and "not a report's" in refused.err and Path(mine).read_text() == "mine"


def test_python_results_draw_and_summarise_themselves():
    import matplotlib

    matplotlib.use("agg")
    frame = tidy(two_pl(60, 40, 0, observed=0.9).scores)
    fit = itemlake.calibrate(frame.replace({"model": {"0": MARKUP}}))
    assert "tiers" in repr(fit) and "<table" in fit._repr_html_() and "<img" not in fit._repr_html_()
    results = (
        fit,
        itemlake.audit(frame),
        itemlake.adjust_scores(frame),
        itemlake.invariance(frame, by_position("ab" * 30)),
    )
    results += (
        itemlake.generalizability(frame, ["model", "item"]),
        itemlake.person_fit(frame),
        itemlake.select_items(fit, 8),
    )
    results += itemlake.drift(frame, by_position("ab" * 30)), itemlake.dimensions(frame), itemlake.fit_predictor(frame)
    for result in results:
        (figure := result.plot()).canvas.draw()
        assert figure.axes and type(result).__name__ in result._repr_html_()
    with pytest.raises(itemlake.BadInput, match="leaderboard, item_map"):
        fit.plot("pie")

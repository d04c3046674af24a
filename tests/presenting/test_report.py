import re
from pathlib import Path

import pytest

import itemlake
from itemlake.lake.store import Store
from itemlake.report.site import write_report
from tests.presenting.names import BENCHMARK, MARKUP, ODD_BENCHMARK
from tests.simulated import by_position, tidy, two_pl

JARGON = re.compile("Eρ²|infit|logit|ETS|lltm|model:subtask", re.ASCII)


@pytest.fixture(scope="module")
def site(fitted, tmp_path_factory):
    return write_report(Store.at(fitted.lake), tmp_path_factory.mktemp("site"))


def test_the_front_page_has_the_worst_first_and_what_a_second_run_changed(reader, site):
    reader.open(site)
    assert reader.column("benchmarks", "Benchmark") == [BENCHMARK, ODD_BENCHMARK]
    assert reader.column("benchmarks", "Verdict")[0] == "▲ Serious problems"
    assert reader.column("benchmarks", "Main reason")[0].startswith("It is saturated")
    assert reader.column("benchmarks", "Models") == ["70", "6"]
    assert reader.column("changes", "Benchmark") == [BENCHMARK] and "1 model added: sim-69" in reader.text("#changes")
    assert {path.parent.name for path in site.parent.rglob("*")} == {site.parent.name, "itemlake-data"}

    reader.follow(ODD_BENCHMARK)
    assert len(reader.column("pairs", "Real")) == 15
    reader.page.get_by_role("button", name="Details").click()
    assert reader.text().count("More models on a benchmark (now 6) would add") == 1
    assert "One judge cannot be rated" in reader.text()


def test_a_benchmark_opens_on_its_leaderboard_and_keeps_terms_of_art_in_its_details(reader, site):
    reader.open(site, "benchmark", b=BENCHMARK)
    page = reader.page
    assert page.locator("h2").all_inner_texts()[:2] == ["Leaderboard", "Saturation"]
    assert reader.column("models", "Model")[0] == MARKUP and MARKUP in reader.text("#topic-leaders .findings")
    score = page.locator("#models td[data-label=Score]").first.bounding_box()
    assert score["x"] + score["width"] <= 360
    assert JARGON.findall(reader.text()) == []

    page.get_by_role("button", name="Details").click()
    page.wait_for_function(
        "[...document.querySelectorAll('.canvas')].every((one) => one.firstChild || !one.style.minHeight)"
    )
    assert {"Item map", "Item quality", "Drift by cohort"} <= set(page.locator("figure h3").all_inner_texts())
    assert all(
        re.search(r"fit \w{8}, responses version \d", one) for one in page.locator("figcaption").all_inner_texts()
    )


def test_a_table_keeps_its_filter_order_page_and_focus(reader, site):
    reader.open(site, "benchmark", b=BENCHMARK)
    page = reader.page
    page.locator("#models input").fill("SIM-")
    page.locator("#models").get_by_role("button", name="Model").click()
    page.locator("#models").get_by_role("button", name="Next").focus()
    for _ in range(4):
        page.keyboard.press("Enter")
    assert page.evaluate("document.activeElement.textContent") == "Next"

    reader.follow("sim-65")
    with reader.next_view():
        page.go_back()
    with reader.next_view():
        page.reload()
    assert page.input_value("#models input") == "SIM-" and reader.text("#models output") == "61–69 of 69"
    assert reader.table("models")["Model"].tolist() == [f"sim-{number}" for number in range(1, 70)]


def test_one_search_finds_models_and_whole_texts_and_back_clears_it(reader, site):
    reader.open(site)
    with reader.next_view():
        reader.page.fill("#search", "onerror WORD42x")
    reader.page.wait_for_selector("#items")
    assert reader.column("items", "Item") == ["42"]
    reader.follow("42")
    assert reader.text(".text") == f"{MARKUP} word42x" and reader.page.input_value("#search") == ""
    with reader.next_view():
        reader.page.go_back()
    assert reader.page.input_value("#search") == "onerror WORD42x"
    with reader.next_view():
        reader.page.fill("#search", "img")
    reader.follow(MARKUP)
    assert reader.text("h1") == MARKUP and len(reader.column("subtasks", "Subtask")) == 5


def test_a_charts_points_are_named_on_hover_and_focus_and_lead_on(reader, site):
    reader.open(site, "benchmark", b=BENCHMARK)
    chart = reader.page.get_by_role("group", name="Item quality")
    chart.focus()
    reader.page.keyboard.press("End")
    name = chart.locator(".tip a").inner_text()
    ring = chart.locator(".ring").bounding_box()
    reader.page.keyboard.press("Escape")
    assert chart.locator(".tip").inner_text() == ""
    reader.page.mouse.move(ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2)
    assert chart.locator(".tip a").inner_text() == name
    chart.focus()
    reader.press("Enter")
    assert reader.text("h1") == name


def test_a_wrong_address_says_what_is_missing(reader, site):
    for view, values, said in [
        ("benchmark", {"b": "nothing"}, "no benchmark called “nothing”"),
        ("item", {"b": BENCHMARK, "id": "__proto__"}, "no item called"),
        ("model", {"name": "org/SIM_12"}, "sim-12"),
    ]:
        reader.open(site, view, **values)
        assert reader.text("h1") == "Not found" and said in reader.text()


def test_the_reliability_summary_prints_on_one_page(reader, site):
    reader.open(site, "benchmark", b=BENCHMARK)
    reader.follow("One page to print")
    assert "Can we rank?" in reader.text()
    assert [len(re.findall(rb"/Type /Page\b", reader.page.pdf(format=paper))) for paper in ("A4", "Letter")] == [1, 1]


def test_one_benchmark_can_be_mailed_as_one_file(reader, cli, tmp_path):
    mailed = tmp_path / "mail/quiz.html"
    assert cli("report", "--benchmark", BENCHMARK, "--output", mailed).status == 0
    assert list(mailed.parent.iterdir()) == [mailed] and "a/b: 100%" not in mailed.read_text()
    reader.open(mailed, "item", b=BENCHMARK, id="7")
    assert reader.text(".text") == f"{MARKUP} word7x" and len(reader.column("responses", "Model")) == 20


def test_the_report_overwrites_only_its_own_pages(cli, write):
    mine = write("site/index.html", "mine")
    for output in (mine.parent, mine):
        refused = cli("report", "--output", output)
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

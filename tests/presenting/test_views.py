"""The views that rest on the responses themselves, held to the lake and to `itemlake.compare`."""

import shutil

import numpy as np
import pandas as pd
import pytest

import itemlake
from itemlake.lake.store import Store
from itemlake.report import site as writing
from itemlake.report import tiles

QUIZ = {"b": "simulated_quiz", "m": "exact_match"}


@pytest.fixture(scope="module")
def site(quiz, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        # Small tiles, so that every view reads several, and some that are not full.
        for module in (tiles, writing):
            patch.setattr(module, "TILE_MODELS", 16)
            patch.setattr(module, "TILE_ITEMS", 60)
        return writing.write_report(Store.at(quiz.lake), tmp_path_factory.mktemp("site"))


@pytest.fixture(scope="module")
def responses(quiz):
    return itemlake.Lake(quiz.lake).query("FROM responses LEFT JOIN items USING (benchmark, item)")


def test_the_leaderboard_is_by_score_and_its_sentence_counts_the_same_ties(reader, site, responses):
    reader.open(site, "benchmark", **QUIZ)
    board = reader.table("models").set_index("Model")
    means = 100 * responses.query("benchmark == 'simulated_quiz'").groupby("model")["score"].mean()[board.index]
    np.testing.assert_allclose(board["Score"], means)
    assert board["Rank"].tolist() == means.round(6).rank(method="min", ascending=False).tolist()
    assert f"cannot be told from {(board['To first'] == 'tied').sum()} others" in reader.text("#topic-leaders")
    assert reader.text().count(" tiers") == 1


def test_a_flag_leads_to_its_items_and_an_item_shows_who_chose_what(reader, site, responses):
    reader.open(site, "benchmark", **QUIZ)
    assert "4 items of 200 (2.0%) may be broken" in reader.text("#topic-items")
    reader.follow("May be broken")
    assert {int(name.split("/")[1]) for name in reader.column("items", "Item")} == {17, 64, 99, 128}
    assert "Do they change the ranking? No" in reader.text()

    reader.follow("simulated_quiz/128")
    own = responses.query("item == 'simulated_quiz/128'").set_index("model")
    assert reader.text(".options .key .answer") == "C. 494 ✓ key"
    assert reader.text(".options > li:nth-child(2)").split() == [
        "B.",
        "484",
        str((own["answer"] == "B").sum()),
        "models",
    ]
    shown = reader.table("responses").set_index("Model")
    assert shown["Answer"].to_dict() == own["answer"].to_dict()
    assert shown["Transcript"].to_dict() == own["source"].to_dict()


def test_a_models_surprises_are_its_own_answers(reader, site, responses):
    reader.open(site, "model", name="sim/cedar-12", **QUIZ)
    surprises = reader.table("surprises").set_index("Item")
    own = responses.query("model == 'sim/cedar-12'").set_index("item").loc[surprises.index]
    assert len(own) > 2 and (own["score"] == 0).all() and own["answer"].tolist() == surprises["Answer"].tolist()
    assert reader.column("relatives", "Model")


@pytest.mark.parametrize(
    ("benchmark", "first", "second"),
    [
        ("simulated_quiz", "sim/alder-9", "sim/cedar-12"),
        ("simulated_quiz", "sim/alder-9", "sim/birch-7"),
        ("stories", "0", "1"),
    ],
)
def test_a_pairs_verdict_is_that_of_compare(reader, site, responses, benchmark, first, second):
    rows = responses[responses["benchmark"] == benchmark].groupby(["model", "item"], as_index=False)["score"].mean()
    expected = itemlake.compare(rows, first, second).benchmarks.iloc[0]
    factor, digits = (100, 1) if benchmark == "simulated_quiz" else (1, 2)
    low, high = sorted(np.sign(expected["difference"]) * factor * expected[["low", "high"]])
    reader.open(site, "pair", b=benchmark, first=first, second=second)
    said = reader.text(".findings").replace("−", "-")
    assert f"interval {low:+.{digits}f} to {high:+.{digits}f}" in said
    assert ("p < 0.0001" if expected["p_value"] < 1e-4 else f"p = {expected['p_value']:#.2g}") in said
    assert ("is better than" in said) == (expected["p_value"] <= 0.05)
    assert len(reader.table("differing")) == expected["gained"] + expected["lost"]


def test_judges_and_votes_say_where_the_answer_depends_on_the_judge(reader, site):
    reader.open(site, "benchmark", b="stories")
    assert "Ratings run from 1 to 5" in reader.text("#judges") and "human" in reader.column("judges", "Judge")
    reader.open(site, "benchmark", b="arena")
    assert "Who leads depends on the judge: people puts 0 first" in reader.text("#topic-leaders .findings")
    leanings = reader.text("#topic-judges .findings")
    assert "The judge llm favours the answer shown first" in leanings and "people show no such lean" in leanings
    reader.follow("behind")
    assert "Head to head" in reader.text()


def test_marks_made_by_keyboard_survive_a_reload_and_go_into_the_lake(reader, site, quiz, cli, tmp_path):
    reader.open(site, "review", **QUIZ)
    page = reader.page
    items = []
    for keys in (["r", "Enter"], ["n", "=", "x", "Enter", "d"], ["k"], ["d"]):
        items.append(reader.text("h2"))
        for key in keys[:-1]:
            page.keyboard.press(key)
        reader.press(keys[-1])
    reader.press("ArrowLeft")
    reader.press("u")
    with reader.next_view():
        page.reload()
    assert reader.text("#progress") == "Item 4 of 200. Not marked. 3 marked in all."

    cli.lake = shutil.copytree(quiz.lake, tmp_path / "copy")
    saved = shutil.copy(reader.download("Download verdicts.csv"), tmp_path / "verdicts.csv")
    assert cli("review", saved, "--json").json["inserted"] == 3
    stored = pd.DataFrame(cli.rows("FROM reviews JOIN item_audit USING (benchmark, item) ORDER BY review_rank"))
    assert stored["item"].tolist() == items[:3] and stored["verdict"].tolist() == ["rekey", "drop", "keep"]
    assert stored["key"][0] == stored["leading_wrong_answer"][0] and stored["note"][1] == "=x"

"""One concept has one name, and that name is its folder or file everywhere."""

from pathlib import Path

import pytest
import typer

from itemlake.analyses import ANALYSES
from itemlake.cli import app
from itemlake.config import load_config
from itemlake.display import catalogue
from itemlake.lake.results import FIT_COLUMNS
from itemlake.tables import tables

ROOT = Path(__file__).parents[1]
PLACES = (
    "lib/itemlake/measure/{}/__init__.py",
    "lib/itemlake/analyses/{}.py",
    "lib/itemlake/display/{}.py",
    "schemas/{}",
    "docs/{}.md",
    "tests/measure/{}",
    "tests/promises/pins/{}.json",
)


@pytest.mark.parametrize("name", ANALYSES)
def test_an_analysis_is_in_each_of_its_places(name):
    assert [place for place in PLACES if not (ROOT / place.format(name)).exists()] == []
    assert name in load_config().analyses and name in catalogue.ANALYSES
    assert name in typer.main.get_command(app).commands["run"].params[0].help
    assert f"(docs/{name}.md)" in (ROOT / "README.md").read_text()


def test_no_folder_has_another_name():
    packages = {path.parent.name for path in ROOT.glob("lib/itemlake/measure/*/__init__.py")}
    assert packages == {*catalogue.ANALYSES, "core", "irt"}
    assert [path.name for path in ROOT.glob("lib/itemlake/measure/*.py")] == ["__init__.py"]
    assert {path.name for path in (ROOT / "schemas").iterdir()} == {*ANALYSES, "lake", "views"}


def test_no_two_schemas_share_a_name():
    assert len(list(ROOT.glob("schemas/*/*.yaml"))) == len(tables())


def test_a_fit_record_has_every_column_of_its_table():
    assert set(FIT_COLUMNS) == set(tables()["fits"].columns)

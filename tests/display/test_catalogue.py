import pkgutil
from importlib import import_module

import itemlake.display
from itemlake.display.catalogue import ANALYSES, CHARTS, SENTENCES
from itemlake.tables import tables


def test_every_file_that_declares_something_is_listed():
    declaring = []
    for module in pkgutil.iter_modules(itemlake.display.__path__):
        file = import_module(f"itemlake.display.{module.name}")
        if hasattr(file, "SENTENCES") and file.SENTENCES is not SENTENCES:
            declaring.append(module.name)
    assert declaring == sorted(ANALYSES)


def test_no_two_declarations_share_a_name_or_a_place():
    assert len({chart.name for chart in CHARTS}) == len(CHARTS)
    assert len({chart.place for chart in CHARTS}) == len(CHARTS)
    assert len({sentences.place for sentences in SENTENCES}) == len(SENTENCES)


def test_each_file_reads_only_its_own_analysis_tables():
    owners = {name: table.analysis for name, table in tables().items()}
    # What `compare` gives is printed, and never stored.
    owners |= dict.fromkeys(["comparison", "overall_comparison"], "comparison")
    for analysis in ANALYSES:
        file = import_module(f"itemlake.display.{analysis}")
        read = {sentences.table for sentences in file.SENTENCES}
        read |= {name for chart in file.CHARTS for name in chart.tables}
        assert {owners[name] for name in read} == {analysis}


def test_the_first_charts_keep_their_names_and_their_order():
    """Users pass these names to `plot`, and MLflow's artifacts bear them."""
    released = """
        leaderboard ratings joint item_map item_quality gaps dif drift adjusted factors components decision_study
        judges short_forms odd_models predictors explained skills differences
    """
    names = released.split()
    assert [chart.name for chart in CHARTS if chart.name in names] == names

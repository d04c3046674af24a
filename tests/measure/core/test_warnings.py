import pickle

from itemlake.measure.core.results import Diagnostics
from itemlake.measure.core.warnings import Warnings


def test_sentences_keep_their_order_and_are_said_once():
    warnings = Warnings(("Inherited.",), ["Also inherited.", "Inherited."])
    warnings.add("Added.")
    warnings.extend(["Extended.", "Added."])
    expected = ("Inherited.", "Also inherited.", "Added.", "Extended.")
    assert Diagnostics(warnings=warnings)["warnings"] == expected
    assert tuple(pickle.loads(pickle.dumps(warnings))) == expected


def test_adding_changes_neither_the_source_nor_a_finished_result():
    source = ["Inherited."]
    warnings = Warnings(source)
    diagnostics = Diagnostics(warnings=warnings)
    warnings.add("Later.")
    assert source == ["Inherited."] and diagnostics["warnings"] == ("Inherited.",)
    assert Diagnostics(warnings=Warnings())["warnings"] == ()

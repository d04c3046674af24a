"""The BenchFill loop, with scripted models in place of an endpoint."""

import json

import pandas as pd
import pytest

from itemlake import difficulty_coverage
from itemlake.benchfill.endpoint import Endpoint
from itemlake.benchfill.loop import Plan, fill_gaps
from tests.simulated import two_pl


@pytest.mark.parametrize(
    ("verdict", "tolerance", "placed", "runs_out"), [("valid", 1, 1, False), ("valid", 0, 1, True), ("no", 1, 0, True)]
)
def test_rounds_that_run_out_are_reported(verdict, tolerance, placed, runs_out, tmp_path, monkeypatch):
    replies = {"writer": json.dumps({"question": "New?", "answer": "7"}), "judge": verdict, "good": "7", "bad": "8"}
    monkeypatch.setattr(Endpoint, "ask", lambda endpoint, model, prompt: replies[model])
    coverage = difficulty_coverage(two_pl(10, 20, 0).responses, sampled=False)
    items = pd.DataFrame({"item": range(20), "text": "Old?", "key": "7"})
    plan = Plan("writer", "judge", {"0": "good", "1": "bad"}, "new", gaps=1, rounds=2, tolerance=tolerance)

    facts = fill_gaps(coverage, items, Endpoint("http://unused.invalid"), plan, tmp_path, print).diagnostics
    assert facts["written"] == (32 if runs_out else 16) == facts["repeated"] + facts["rejected"] + facts["placed"]
    assert facts["placed"] == placed
    assert ("rounds for gap 1 ran out" in facts["warnings"][-1]) == runs_out

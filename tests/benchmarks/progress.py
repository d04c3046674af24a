"""The six parts of progress on their five real data sets, beside a plain `calibrate` of the same scores."""

from functools import partial

import itemlake
from tests.benchmarks.measuring import timed
from tests.real import table
from tests.report import print_header, print_row


def main():
    if table("epoch-index") is None:
        return
    swe = [table("swebench-horizons", kind) for kind in ("responses", "items", "models")]
    cases = [
        (itemlake.capability_index, table("epoch-index"), table("epoch-index", "models")),
        (itemlake.benchmark_life, table("epoch-index"), table("epoch-index", "models")),
        (itemlake.time_horizons, *swe),
        (itemlake.cost_frontier, table("openhands-costs", benchmark="openhands_swe_bench")),
        (itemlake.explain_ability, table("terminal-bench-2"), table("terminal-bench-2", "models"), ["llm", "scaffold"]),
        (itemlake.training_signal, table("pythia-checkpoints", metric="acc"), table("pythia-checkpoints", "models")),
    ]
    print_header("call", "responses", "time", "`calibrate`")
    for call, frame, *others in cases:
        own, plain = (timed(work, 3)[0] for work in (partial(call, frame, *others), partial(itemlake.calibrate, frame)))
        print_row(f"`{call.__name__}`", f"{len(frame):,}", f"{own:.1f} s", f"{plain:.1f} s")

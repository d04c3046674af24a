"""Each analysis's output on fixed inputs, pinned to its version.

A lake refits only when an analysis's version has changed, so a method that changes under the same version would leave
every stored result wrong for good. `make pins` records the outputs, and refuses to change one under the same version.
"""

import hashlib
import json
import math
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from itemlake.analyses import ANALYSES
from itemlake.analyses.base import Inputs, Output
from itemlake.config import load_config, validated
from tests.promises.pinned_cases import CASES

FOLDER = Path(__file__).with_name("pins")
# Wide enough for another processor's rounding, which can move the pass at which an iteration stops.
RELATIVE = 2e-3
ABSOLUTE = 2e-4
# A saved calibration's numbers are those of its other tables, and a count of passes is no result. Calibration error
# sorts predictions into bins, between which rounding moves them.
_NOT_PINNED = (".content", "passes", "calibration_error")


def output_of(analysis, case):
    settings = validated(analysis.settings, load_config().analyses[analysis.name] | case.settings)
    data = case.data()
    begun = analysis.fit(Inputs("b", data.parts, data.models, data.items, case.cohort, "cpu", data.reviews), settings)
    return begun if isinstance(begun, Output) else begun.join([piece("cpu") for piece in begun.pieces])


def signature(output):
    """A short text for each column and diagnostic."""
    columns = {f"{name}.{column}": table[column] for name, table in output.tables.items() for column in table}
    columns |= {name: pd.Series([value]) for name, value in output.diagnostics.items()}
    return {name: _summary(values) for name, values in columns.items() if not name.endswith(_NOT_PINNED)}


def _summary(values):
    known = values.dropna().infer_objects()
    if known.dtype.kind in "biuf" and len(known):
        numbers = known.to_numpy(dtype=float).clip(-1e9, 1e9)
        # The uneven weights notice values that have changed places.
        weighted = np.average(numbers, weights=1 + np.arange(len(numbers)) % 7)
        return f"{len(known)} numbers: {np.abs(numbers).mean():.6g} {numbers.std():.6g} {weighted:.6g}"
    # Decimals inside a sentence stand in other columns too, where rounding is allowed for.
    texts = sorted(re.sub(r"-?\d+\.\d+", "#", str(value)) for value in known)
    return f"{len(known)} texts: {hashlib.sha256(repr(texts).encode()).hexdigest()[:12]}"


def agree(pinned, found):
    if pinned is None or found is None or "numbers" not in pinned:
        return pinned == found
    (count, old), (new_count, new) = pinned.split(": "), found.split(": ")
    if count != new_count:
        return False
    old, new = (list(map(float, numbers.split())) for numbers in (old, new))
    return all(math.isclose(a, b, abs_tol=ABSOLUTE + RELATIVE * old[0]) for a, b in zip(old, new, strict=True))


def changes(pinned, found):
    """Of one case."""
    names = [name for name in pinned | found if not agree(pinned.get(name), found.get(name))]
    return [f"{name}: was {pinned.get(name)}, is {found.get(name)}" for name in names]


def pin_of(name):
    path = FOLDER / f"{name}.json"
    return json.loads(path.read_text()) if path.exists() else {"version": 0, "cases": {}}


def record(analysis):
    """Returns the changes that it refuses to record. Under the same version it only adds new cases."""
    pin = pin_of(analysis.name)
    found = {name: signature(output_of(analysis, case)) for name, case in CASES[analysis.name].items()}
    if analysis.version <= pin["version"]:
        kept = {name: pinned for name, pinned in pin["cases"].items() if name in found}
        refused = [f"{name}, {change}" for name, pinned in kept.items() for change in changes(pinned, found[name])]
        if refused:
            return refused
        found |= kept
    content = {"version": max(analysis.version, pin["version"]), "cases": found}
    (FOLDER / f"{analysis.name}.json").write_text(json.dumps(content, indent=1) + "\n")
    return []


if __name__ == "__main__":
    status = 0
    for name in sys.argv[1:] or ANALYSES:
        if refused := record(ANALYSES[name]):
            print(
                f"The output of {name} has changed. Raise its version in analyses/{name}.py.", *refused[:10], sep="\n  "
            )
            status = 1
    sys.exit(status)

"""`measure` runs, and its results print, on a host that has only torch, NumPy, SciPy, pandas and scikit-learn."""

import subprocess
import sys

ABSENT = ["matplotlib", "pyarrow", "yaml", "pydantic", "duckdb", "deltalake", "ray", "mlflow", "pyspark"]

PROGRAM = """
import importlib
import pkgutil
import sys
from importlib.machinery import PathFinder


class BareHost(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return None if name in sys.argv[1:] else super().find_spec(name, path, target)


sys.meta_path[sys.meta_path.index(PathFinder)] = BareHost
for name in sys.argv[1:]:
    try:
        importlib.import_module(name)
    except ModuleNotFoundError:
        continue
    sys.exit(f"{name} can still be imported")

import numpy as np

import itemlake
import itemlake.measure

for module in pkgutil.walk_packages(itemlake.measure.__path__, "itemlake.measure."):
    importlib.import_module(module.name)

random = np.random.default_rng(0)
logits = random.normal(size=(30, 1)) - random.normal(size=40) + random.logistic(size=(30, 40))
fit = itemlake.calibrate(itemlake.Responses.from_matrix((logits > 0).astype(float)))
print(fit)
print(fit._repr_html_())
"""


def test_a_calibration_is_fitted_and_printed_without_the_platform():
    finished = subprocess.run([sys.executable, "-c", PROGRAM, *ABSENT], capture_output=True, text=True, timeout=300)
    assert finished.returncode == 0, finished.stderr
    text, html = finished.stdout.split("<div", maxsplit=1)
    assert text.startswith("Calibration(") and "abilities: 30 rows" in text
    assert "is first of 30" in text and "is first of 30" in html

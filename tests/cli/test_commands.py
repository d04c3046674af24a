import subprocess
import sys
from pathlib import Path

import pytest

from itemlake.tables import reference_page

HEAVY = {"torch", "pyspark", "ray", "mlflow", "great_expectations"}


def loaded_by(code):
    script = f"import sys, atexit\natexit.register(lambda: print('\\n' + ' '.join(sys.modules)))\n{code}"
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    return finished, set(finished.stdout.splitlines()[-1].split())


def test_help_loads_nothing_slow():
    finished, modules = loaded_by("from itemlake.cli import main; main(['--help'])")
    assert "ingest" in finished.stdout and not modules & (HEAVY | {"pandas", "pyarrow", "pydantic"})


def test_the_statistics_load_no_platform():
    finished, modules = loaded_by("from itemlake import adjust_scores, calibrate, discover_groups, drift, invariance")
    assert finished.returncode == 0 and modules & (HEAVY | {"deltalake", "duckdb"}) == {"torch"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "does not exist"),
        ("", "is empty"),
        ("model,item\nm,i\n", "no score column"),
        ("model,item,score\nm,i,85\n", "--scale"),
    ],
)
def test_bad_files_are_refused_before_the_jvm(tmp_path, write, text, message):
    path = tmp_path / "absent.csv" if text is None else write("r.csv", text)
    arguments = ["ingest", str(path), "--lake", str(tmp_path / "lake")]
    finished, modules = loaded_by(f"from itemlake.cli import main; main({arguments!r})")
    assert finished.returncode == 2 and message in finished.stderr and "Traceback" not in finished.stderr
    assert not modules & HEAVY and not (tmp_path / "lake").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ingest"], "at least one file"),
        (["ingest", "x.csv", "--scale", "100:0"], "MIN:MAX"),
        (["ingest", "x.csv", "--max-bad", "10"], "10%"),
        (["ingest", "--models", "absent.csv"], "no such file"),
        (["run"], "no lake"),
        (["run", "calibrate"], "Choose from calibration"),
        (["run", "--set", "drift.permutation=9"], "drift.permutation is not a setting"),
        (["run", "--set", "calibration.kind=4pl"], "cannot be '4pl'"),
        (["run", "--config", "absent.yaml"], "Cannot read the configuration"),
        (["query", "SELECT 1"], "no lake"),
        (["ui"], "no runs yet"),
    ],
)
def test_bad_usage_exits_with_2(cli, arguments, message):
    refused = cli(*arguments)
    assert refused.status == 2 and message in refused.err and not cli.lake.exists()


def test_doctor_names_what_is_missing(cli, monkeypatch, tmp_path):
    assert cli("doctor").status == 0
    for name in ("PATH", "JAVA_HOME", "ITEMLAKE_CACHE"):
        monkeypatch.setenv(name, str(tmp_path))
    cli.lake.write_text("a file")
    report = cli("doctor")
    assert report.status == 1 and report.out.count("MISSING") == 3
    assert "itemlake setup" in report.out and "is a file" in report.out


def test_the_demo_finds_what_it_planted(cli, ray_cluster):
    demo = cli("demo")
    assert demo.status == 0 and "Simulated" in demo.out and "Try next" in demo.out
    assert cli.value("SELECT count(*) FROM responses") > 1_000_000
    assert 28 <= cli.value("SELECT count(*) FROM item_dif WHERE flagged AND focal = 'sim-birch'") <= 44
    assert cli.rows("SELECT item, grouped_by FROM drift_items WHERE drifted") == [
        {"item": "subtask-07", "grouped_by": "quarter"}
    ]
    assert cli.value("SELECT avg(naive - dr) FROM adjusted_scores WHERE coverage < 1") > 0.05


def test_the_table_reference_is_current():
    assert (Path(__file__).parents[2] / "docs/tables.md").read_text() == reference_page() + "\n"

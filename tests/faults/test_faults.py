"""Real kills, a full disk and races, on simulated responses.

The job that meets the fault is a process of its own, with each engine. The job that recovers runs in this one.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from itertools import product, takewhile

import psutil
import pytest

import itemlake
from itemlake.config import load_config
from itemlake.lake.ingest import ingest
from itemlake.lake.store import Store
from itemlake.sources.options import ReadOptions
from tests.benchmarks.operations import simulate
from tests.conftest import unpack_release
from tests.processes import ITEMLAKE, Job, wait_for

OLD, NEW = 4 * 60 * 50, 8 * 60 * 50
ENGINES = ("local", "spark")
RUN = ("run", "calibration", "--set", "mlflow.plots=false")


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    simulate(folder / "old", 4, 60, 50)
    simulate(folder / "new", 8, 60, 50)
    assert ingest(load_config(lake=str(folder / "lake")), [folder / "old"], ReadOptions()).counts.inserted == OLD
    return folder


@pytest.fixture(scope="module")
def killed_runs():
    """Checked together at the end, so that the tests need not wait for each."""
    jobs = []
    yield jobs
    for job in jobs:
        job.leaves_nothing()


@pytest.fixture
def lake(prepared, tmp_path, cli):
    cli.lake = shutil.copytree(prepared / "lake", tmp_path / "lake")
    return cli.lake


def start(lake, *arguments):
    return Job([*ITEMLAKE, *arguments, "--json", "--lake", lake])


def state(lake):
    counts = "count(*), count(DISTINCT (benchmark, model, item)), (SELECT count(*) FROM metrics) FROM responses"
    return tuple(itemlake.Lake(lake).query(f"SELECT {counts}").iloc[0])


@pytest.mark.parametrize(
    ("engine", "stage"), [("spark", "Reading"), *product(ENGINES, ["Validating", "Writing", "between two tables"])]
)
def test_a_killed_ingest(lake, cli, prepared, engine, stage):
    job = start(lake, "ingest", prepared / "new", "--engine", engine)
    if stage == "between two tables":
        wait_for((lake / f"responses/_delta_log/{1:020}.json").exists, pause=0)
    else:
        job.until(stage)
    job.kill()
    job.leaves_nothing()
    assert state(lake) == (OLD, OLD, 4)
    assert cli("ingest", prepared / "new", "--json").json["inserted"] == NEW - OLD
    assert state(lake) == (NEW, NEW, 8) and not (lake / "_staging").exists()


@pytest.mark.parametrize("command", ["ingest", "run"])
def test_ctrl_c_prints_no_trace_and_leaves_nothing(lake, prepared, command):
    arguments = ["ingest", prepared / "new", "--engine", "spark"] if command == "ingest" else [*RUN, "--engine", "ray"]
    job = Job([*ITEMLAKE, *arguments, "--lake", lake], start_new_session=True, preexec_fn=_listen_for_ctrl_c)
    said = list(takewhile(lambda line: "Reading" not in line and "Fitting" not in line, job.process.stderr))
    time.sleep(1)
    job.alive()
    # As a terminal does it.
    os.killpg(job.process.pid, signal.SIGINT)
    assert job.finish() == 130
    assert all(line.startswith("[") for line in said) and "Traceback" not in job.err and "\tat " not in job.err
    wait_for(lambda: not job.alive(), 20)
    assert state(lake) == (OLD, OLD, 4)


def _listen_for_ctrl_c():
    """A shell's background jobs ignore it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_a_fit_that_always_runs_out_of_memory_fails_and_is_not_tried_for_ever(lake):
    """Ray is told that the machine is full."""
    full = {
        "RAY_memory_usage_threshold": "0.001",
        "RAY_min_memory_free_bytes": "-1",
        "RAY_task_oom_retry_delay_base_ms": "10",
    }
    job = Job([*ITEMLAKE, *RUN, "--benchmark", "b0", "--engine", "ray", "--json", "--lake", lake], os.environ | full)
    assert job.finish() == 1 and json.loads(job.out)["failed"] == 1 and "memory" in job.err, job.err


def check_whole_fits(lake):
    reader = itemlake.Lake(lake)
    fits = len(reader.table("current_fits"))
    assert (len(reader.table("abilities")), len(reader.table("item_parameters"))) == (60 * fits, 50 * fits)
    return fits


@pytest.mark.parametrize(
    ("engine", "stage"),
    [
        *product(["ray"], ["Starting Ray", "Fitting", "publishing"]),
        *product(["local"], ["making MLflow's database", "Fitting", "Logging"]),
    ],
)
def test_a_killed_run(lake, cli, killed_runs, engine, stage):
    job = start(lake, *RUN, "--engine", engine)
    if stage == "publishing":
        wait_for((lake / f"abilities/_delta_log/{0:020}.json").exists)
    elif stage == "making MLflow's database":
        wait_for(lambda: any(path.stat().st_size > 100_000 for path in lake.glob("mlflow/*.part")))
    else:
        job.until(stage)
        wait_for(job.alive)
    job.kill()
    killed_runs.append(job)
    done = check_whole_fits(lake)
    assert cli(*RUN, "--json").json == {"fitted": 4 - done, "reused": done, "skipped": 0, "failed": 0}
    assert check_whole_fits(lake) == 4 == itemlake.Lake(lake).table("fits")["mlflow_run_id"].nunique()


def test_a_killed_ray_worker(lake):
    job = start(lake, *RUN, "--engine", "ray").until("Fitting")
    wait_for(lambda: [one for one in job.alive() if "ray::on_cpu" in " ".join(one.cmdline())])[0].kill()
    assert job.json["fitted"] == check_whole_fits(lake) == 4
    wait_for(lambda: not job.alive(), 30)


def test_two_ingests_and_two_runs_at_once(lake, prepared):
    for arguments in (("ingest", prepared / "new"), RUN):
        jobs = [start(lake, *arguments) for _ in range(2)]
        assert sorted(job.finish() for job in jobs) == [0, 1]
        assert sum(f"Another {arguments[0]}" in job.err for job in jobs) == 1
    assert state(lake) == (NEW, NEW, 8) and check_whole_fits(lake) == 8


# It adds 1 to the rank in three tables, so a change that is lost or repeated shows.
WITH_A_MIGRATION = """
import pyarrow.compute as pc
from itemlake.cli import main
from itemlake.lake.migrations import MIGRATIONS, Migration
def change(rows):
    return rows.set_column(rows.column_names.index("rank"), "rank", pc.add(rows["rank"], 1))
MIGRATIONS.append(Migration("test", dict.fromkeys(["abilities", "ratings", "joint_abilities"], change)))
main()
"""


def test_a_migration_killed_again_and_again_in_the_middle_of_its_writes(tmp_path):
    folder = unpack_release(1, tmp_path)
    store = Store.at(str(folder / "lake"))
    names = ("abilities", "ratings", "joint_abilities")
    before = {name: sorted(store.frame(name)["rank"]) for name in names}
    arguments = ["ingest", "--aliases", folder / "aliases.csv", "--lake", store.location]
    statuses = []
    for name in names:
        files = set((store.folder / name).iterdir())
        job = Job([sys.executable, "-c", WITH_A_MIGRATION, *arguments])
        # With no pause, so that the kill comes as the table's new file appears.
        while job.process.poll() is None and set((store.folder / name).iterdir()) == files:
            pass
        with suppress(psutil.NoSuchProcess):
            job.process.kill()
        statuses.append(job.process.wait())
    assert -signal.SIGKILL in statuses
    assert Job([sys.executable, "-c", WITH_A_MIGRATION, *arguments]).finish() == 0
    for name, ranks in before.items():
        assert sorted(store.frame(name)["rank"] - 1) == ranks
    assert store.read_file("_itemlake.json") == b'{"format": 2}'


ON_A_SMALL_DISK = """
import contextlib, pathlib, shutil, subprocess, sys
disk, lake, free, *command = sys.argv[1:]
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=20m", "none", disk], check=True)
shutil.copytree(lake, f"{disk}/lake")
job = subprocess.Popen([*command, "--lake", f"{disk}/lake"], stderr=subprocess.PIPE, text=True)
for line in job.stderr:
    if "Writing" in line or "Fitting: 0" in line:
        # The job may write meanwhile, which only leaves the disk fuller.
        with contextlib.suppress(OSError):
            pathlib.Path(disk, "filler").write_bytes(bytes(shutil.disk_usage(disk).free - int(free)))
    print(line, end="", file=sys.stderr)
shutil.rmtree(lake)
shutil.copytree(f"{disk}/lake", lake)
sys.exit(job.wait())
"""


@pytest.mark.parametrize(
    ("command", "engine", "free"),
    [*product(["ingest"], ENGINES, [8192, 65536]), ("run", "local", 65536)],
)
def test_a_full_disk(lake, cli, prepared, tmp_path, command, engine, free):
    unshare = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("needs mount namespaces")
    (disk := tmp_path / "disk").mkdir()
    arguments = ("ingest", prepared / "new") if command == "ingest" else RUN
    job = Job(
        [*unshare, sys.executable, "-c", ON_A_SMALL_DISK, disk, lake, free, *ITEMLAKE, *arguments, "--engine", engine]
    )
    assert job.finish() == 1 and "The disk is full" in job.err and "Traceback" not in job.err, job.err
    wait_for(lambda: not job.alive(), 30)
    assert state(lake) == (OLD, OLD, 4) and check_whole_fits(lake) == 0
    assert cli(*arguments).status == 0
    assert state(lake) == (NEW, NEW, 8) if command == "ingest" else check_whole_fits(lake) == 4
    assert Store.at(str(lake)).read_file("_unfinished_ingest.json") is None

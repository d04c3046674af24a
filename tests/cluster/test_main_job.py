"""The main job on the services, with only its configuration changed. The cases build on each other."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import mlflow
import pandas as pd
import pyarrow.fs
import pytest
import yaml

import itemlake
from itemlake.lake import toolchain
from itemlake.lake.locks import LEASE_SECONDS, exclusive
from itemlake.lake.store import Store
from tests.benchmarks.operations import MAIN, simulate
from tests.processes import ITEMLAKE, Job, wait_for

ROOT, LAKE = Path(__file__).parents[2], "s3://evaluations/lake"
COMPARED = {
    "responses": "benchmark, model, item, score",
    "abilities": "benchmark, model, theta, se, rank",
    "item_parameters": "benchmark, item, difficulty, discrimination",
    "item_dif": "benchmark, focal, item, delta, q_value",
    "drift_pairs": "benchmark, grouped_by, cohort_a, cohort_b, rho_difficulty, p_value",
    "adjusted_scores": "benchmark, model, dr, dr_se",
}


@pytest.fixture(scope="module")
def jobs(cluster):
    address, file = cluster.address, cluster.folder / "cluster.yaml"
    pyarrow.fs.S3FileSystem(
        region="us-east-1", endpoint_override=os.environ["AWS_ENDPOINT_URL"], allow_bucket_creation=True
    ).create_dir("evaluations")
    template = yaml.safe_load((ROOT / "conf/cluster.yaml").read_text())
    file.write_text(yaml.dump(template | {"lake": LAKE, "mlflow": {"tracking_uri": f"http://{address['mlflow']}"}}))
    said = []

    def finished(*command):
        job = Job(command, cluster.environment)
        assert job.finish() == 0, job.err[-4000:] + job.out[-4000:]
        said.extend([job.out, job.err])
        return json.loads(next(line for line in job.out.splitlines() if line.startswith('{"')))

    def on_spark(script, *arguments):
        jars = os.pathsep.join(map(str, toolchain.jars(s3=True)))
        settings = [f"--conf=spark.{side}.extraClassPath={jars}" for side in ("driver", "executor")]
        settings += [
            "--conf=spark.driver.host=127.0.0.1",
            "--conf=spark.ui.enabled=false",
            "--conf=spark.sql.shuffle.partitions=2",
            "--conf=spark.databricks.delta.snapshotPartitions=2",
        ]
        return finished(
            "spark-submit",
            "--master",
            f"spark://{address['spark']}",
            *settings,
            ROOT / "jobs" / script,
            *arguments,
            "--json",
            "--config",
            file,
        )

    def on_ray(*arguments):
        submit = ("ray", "job", "submit", "--address", f"http://{address['jobs']}", "--")
        return finished(*submit, sys.executable, ROOT / "jobs/fit.py", *arguments, "--json", "--config", file)

    cluster.on_spark, cluster.on_ray, cluster.said, cluster.config = on_spark, on_ray, said, file
    return cluster


def test_the_results_equal_the_local_ones(jobs, tmp_path):
    source = simulate(jobs.folder / "in", 2, 140, 80, observed=0.8).parent
    ingested, ran = jobs.on_spark("ingest.py", source), jobs.on_ray(*MAIN)
    local = ("--json", "--lake", tmp_path / "lake")
    assert Job([*ITEMLAKE, "ingest", source, *local]).json["inserted"] == ingested["inserted"] > 17_000
    assert Job([*ITEMLAKE, "run", *MAIN, *local]).json == ran == {"fitted": 12, "reused": 0, "skipped": 0, "failed": 0}
    for table, columns in COMPARED.items():
        here, there = (
            itemlake.Lake(lake).query(f"SELECT {columns} FROM {table} ORDER BY ALL")
            for lake in (tmp_path / "lake", LAKE)
        )
        assert len(here)
        pd.testing.assert_frame_equal(here, there, atol=1e-6)
    mlflow.set_tracking_uri(f"http://{jobs.address['mlflow']}")
    assert len(mlflow.search_runs(experiment_names=[f"itemlake/{name}" for name in MAIN])) == 12
    rows = itemlake.Lake(LAKE).query("SELECT model, item, score FROM responses WHERE benchmark = 'b0'")
    assert len(mlflow.pyfunc.load_model("models:/itemlake.b0.score/latest").predict(rows)) == 140


def test_ray_refuses_a_job_without_the_token(jobs):
    environment = jobs.environment | {"RAY_AUTH_TOKEN": "wrong"}
    command = ["ray", "job", "submit", "--address", f"http://{jobs.address['jobs']}", "--", "true"]
    refused = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert refused.returncode and "uthentication" in refused.stderr


def test_a_second_writer_on_s3_is_refused(jobs):
    with exclusive(Store.at(LAKE), "ingest"):
        job = Job([*ITEMLAKE, "ingest", jobs.folder / "in", "--config", jobs.config], jobs.environment)
        assert job.finish() == 1 and "Another ingest" in job.err


def test_an_ingest_that_freezes_on_s3_is_fenced_out_by_its_successor(jobs, tmp_path):
    """The first is frozen, JVM and all, once it has begun to write, and thawed when the second has committed."""
    lake = "s3://evaluations/frozen"
    store = Store.at(lake)

    def ingest(model, engine):
        path = tmp_path / f"{model}.csv"
        path.write_text(f"model,item,score\n{model},1,1\n")
        return Job([*ITEMLAKE, "ingest", path, "--json", "--lake", lake, "--engine", engine], jobs.environment)

    first = ingest("frozen", "spark")
    wait_for(lambda: store.version("responses") is not None)
    time.sleep(1)
    frozen = first.alive()
    for process in frozen:
        process.suspend()
    try:
        time.sleep(LEASE_SECONDS)
        assert ingest("successor", "local").json["inserted"] == 1
    finally:
        for process in frozen:
            process.resume()
    assert first.finish() == 1 and "another took over" in first.err, first.err[-3000:]
    assert store.frame("responses")["model"].tolist() == store.frame("models")["model"].tolist() == ["successor"]


def test_an_increment_with_mlflow_stopped_then_an_undo_and_maintenance(jobs):
    (late := jobs.folder / "late.csv").write_text("benchmark,model,item,score\nb0,late,item-1,1\n")
    added, lake = jobs.on_spark("ingest.py", late), itemlake.Lake(LAKE)
    jobs.services["mlflow"].stop_all()
    assert jobs.on_ray("calibration") == {"fitted": 1, "reused": 1, "skipped": 0, "failed": 0}
    assert lake.table("fits")["mlflow_run_id"].isna().sum() == 1 and len(lake.table("abilities", "b0")) == 141
    jobs.serve_mlflow()
    assert jobs.on_ray("calibration")["reused"] == 2 and lake.table("fits")["mlflow_run_id"].notna().all()
    assert jobs.on_spark("maintain.py")["compacted_files"] > 0
    assert jobs.on_spark("ingest.py", "--undo", added["ingest_id"])["removed"] == 1
    assert "late" not in set(lake.table("responses")["model"])


def test_no_credential_reaches_a_log_a_table_or_mlflow(jobs):
    lake = itemlake.Lake(LAKE)
    texts = [*jobs.said, *(lake.table(name).to_csv() for name in ("fits", "ingests", "ingest_files"))]
    texts.append(mlflow.search_runs(search_all_experiments=True).to_csv())
    logs = [
        *jobs.folder.glob("*.log"),
        *(path for name in ("artifacts", "ray", "work") for path in (jobs.folder / name).rglob("*")),
    ]
    # SeaweedFS prints the id of its own key when it starts.
    texts += [path.read_text(errors="ignore") for path in logs if path.is_file() and path.name != "s3.log"]
    assert len(texts) > 50 and not [text[:200] for text in texts if any(secret in text for secret in jobs.secrets)]

import os
import time
from itertools import combinations

from itemlake.config import load_config


def test_steps_are_packed_onto_logical_gpus_by_memory(ray_cluster):
    from itemlake.runner.workers import Workers

    def step(device):
        import ray

        start = time.time()
        time.sleep(0.3)
        given, seen = ",".join(map(str, ray.get_gpu_ids())), os.environ.get("CUDA_VISIBLE_DEVICES", "")
        return {"gpu": given, "seen": seen, "process": os.getpid(), "start": start, "end": time.time()}

    sizes = [1, 1, 8, 2, 12, 1, 7, 1, 2, 1]
    with Workers(load_config(settings={"ray.gpus_per_task": 0.5, "ray.gpu_memory_gb": 10}).ray) as workers:
        # Each worker's first step imports torch, which would blur the times.
        ray_cluster.get([slot.actor.run.remote(step) for slot in workers._slots])
        for at, size in enumerate(sizes):
            workers.submit(at, size * 2**30, step)
        workers.submit("cpu", None, step)
        ran = {label: ray_cluster.get(done) for label, done in workers.finished()}

    assert ran.pop("cpu")["seen"] == "" and all(one["gpu"] == one["seen"] for one in ran.values())
    assert {one["gpu"] for one in ran.values()} == {"0", "1"}
    assert (
        len({one["process"] for one in ran.values()})
        == len({(one["process"], one["gpu"]) for one in ran.values()})
        <= 4
    )
    shared = [
        sizes[a] + sizes[b]
        for a, b in combinations(ran, 2)
        if ran[a]["gpu"] == ran[b]["gpu"] and max(ran[a]["start"], ran[b]["start"]) < min(ran[a]["end"], ran[b]["end"])
    ]
    assert shared and max(shared) <= 10
    assert min((at for at in ran if ran[at]["gpu"] == ran[4]["gpu"]), key=lambda at: ran[at]["start"]) == 4


def test_a_job_runs_on_gpu_workers(cli, ray_cluster, tmp_path):
    from itemlake.runner.job import run
    from tests.simulated import tidy, two_pl

    tidy(two_pl(60, 20, 0).scores).assign(family=lambda rows: rows["model"].astype(int) % 2).to_csv(
        tmp_path / "r.csv", index=False
    )
    cli("ingest", tmp_path / "r.csv")
    settings = {
        "ray.engine": "ray",
        "ray.gpus_per_task": 1,
        "ray.gpu_memory_gb": 10,
        "drift.permutations": 19,
        "drift.by": "family",
        "mlflow.plots": False,
    }
    assert len(run(load_config(lake=str(cli.lake), settings=settings), ["calibration", "drift"]).fitted) == 2
    assert cli.value("SELECT count(*) FROM drift_parameters") == 40


def test_gpus_that_cuda_cannot_use_or_that_kill_their_worker_leave_the_work_to_the_cpus(ray_cluster):
    import torch

    from itemlake.runner.workers import Workers

    def step(device):
        import ray

        if ray.get_gpu_ids():
            os._exit(1)
        return device

    # Given their memory, the logical GPUs are taken on trust. Otherwise they are asked, as Apple's would be.
    for gigabytes in (10,) if torch.cuda.is_available() else (10, None):
        with Workers(load_config(settings={"ray.gpus_per_task": 1, "ray.gpu_memory_gb": gigabytes}).ray) as workers:
            workers.submit("only", 1, step)
            assert [ray_cluster.get(done) for _, done in workers.finished()] == ["cpu"]
            assert len(workers._slots) == (2 if gigabytes else 0)

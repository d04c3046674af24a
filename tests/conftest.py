"""One Spark session and one Ray serve all tests."""

import json
import os
import tarfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from itemlake.cli import main
from itemlake.config import load_config
from tests.report import REAL_DATA

RELEASES = Path(__file__).parent / "promises/releases"

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")

for name in ("ITEMLAKE_LAKE", "ITEMLAKE_DEBUG", "MLFLOW_TRACKING_URI", "RAY_ADDRESS"):
    os.environ.pop(name, None)
# On batches this small, the JVM's optimising compiler costs more than it saves.
os.environ["SPARK_SUBMIT_OPTS"] = "-XX:TieredStopAtLevel=1"


@pytest.fixture(scope="session")
def ray_cluster():
    from itemlake.runner.cluster import start_ray

    # Logical GPUs, so that placement can be tested without real ones.
    start_ray(load_config(settings={"ray.gpus": 2}).ray)
    import ray

    yield ray
    ray.shutdown()


@pytest.fixture(scope="session")
def real_data():

    if not REAL_DATA.is_dir():
        pytest.skip("the real data sets are not beside this checkout")
    return REAL_DATA


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


class Cli:
    """The command line, in this process, on one lake."""

    def __init__(self, lake, capsys):
        self.lake, self._capsys = lake, capsys
        # By command. Left out, the size of the work chooses, which in tests is nearly always the local one.
        self.engines = {}

    def __call__(self, *arguments):
        self._capsys.readouterr()
        if arguments[0] == "run":  # each worker on a logical GPU would import torch afresh
            arguments = (*arguments, "--set", "ray.gpus_per_task=0")
        if arguments[0] in self.engines:
            arguments = (*arguments, "--engine", self.engines[arguments[0]])
        with pytest.raises(SystemExit) as stop:
            main([*map(str, arguments), "--lake", str(self.lake)])
        return Finished(stop.value.code or 0, *self._capsys.readouterr())

    def rows(self, sql):
        return self("query", sql, "--format", "json").json

    def value(self, sql):
        (row,) = self.rows(sql)
        (value,) = row.values()
        return value


@pytest.fixture
def cli(tmp_path, capsys):
    return Cli(tmp_path / "my lake é", capsys)


@pytest.fixture(params=["local", "spark"])
def engine(request, cli):
    """Runs a test once with each engine of the ingest."""
    cli.engines["ingest"] = request.param
    return request.param


def unpack_release(format, folder):
    """The lake that a release wrote is `folder / "lake"`. Its inputs and that release's answers lie beside it."""
    with tarfile.open(RELEASES / str(format) / "lake.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def first_lake(cli, tmp_path):
    """The command line on the first release's lake, which gives a test every kind of table without a JVM."""
    cli.lake = unpack_release(1, tmp_path / "release é") / "lake"
    return cli


@pytest.fixture
def write(tmp_path):
    def write(name, text, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    return write

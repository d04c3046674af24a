"""The commands for a benchmark's author, on one lake of simulated results."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from itemlake.config import load_config
from itemlake.lake.ingest import ingest
from itemlake.sources.options import ReadOptions
from tests.conftest import Cli
from tests.simulated import tidy, two_pl

LONG = two_pl(61, 200, 0, spread=0.6).scores
THETA, DIFFICULTY = np.linspace(-1.5, 1.5, 12), np.r_[np.linspace(-2, -0.7, 15), np.linspace(0.7, 2, 15)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("authoring")
    counts = np.random.default_rng(0).binomial(32, expit(THETA[:, None] - DIFFICULTY))
    gappy = tidy(counts / 32).assign(benchmark="gappy", attempts=32, key="7")
    gappy["text"] = [f"A question of hardness {DIFFICULTY[int(item)]:.4f}" for item in gappy["item"]]
    pd.concat([tidy(LONG[:60]).assign(benchmark="long"), gappy]).to_csv(folder / "results.csv", index=False)
    ingest(load_config(lake=str(folder / "lake")), [str(folder / "results.csv")], ReadOptions())
    return folder


@pytest.fixture
def cli(folder, capsys):
    return Cli(folder / "lake", capsys)


def test_a_form_is_stored_written_for_harnesses_and_scores_a_new_model(cli, ray_cluster, tmp_path):
    ids = cli("subset", "long", "--size", "10%", "--format", "json").json
    assert ids == [row["item"] for row in cli.rows("SELECT item FROM item_subsets ORDER BY position")]
    assert cli("subset", "long", "--size", "10%", "--format", "lm-eval").json == {"long": sorted(map(int, ids))}
    assert cli("subset", "long", "--size", "10%", "--format", "inspect").out.strip() == ",".join(ids)

    new, path = tidy(LONG[60:]).assign(model="new"), tmp_path / "new.csv"
    for items, is_stored in [(ids, True), ([str(number) for number in range(40)], False)]:
        new[new["item"].isin(items)].to_csv(path, index=False)
        scored = cli("score", path, "--benchmark", "long", "--json")
        (row,) = scored.json
        # The plain mean of as many random items has a margin of 0.25 here.
        assert row["low"] < LONG[60].mean() < row["high"] < row["low"] + 0.45 and row["ranked_among"] == 61
        assert ("not a stored form" in scored.err) != is_stored
    for arguments, message in [
        (("subset", "short", "--size", "5"), "It has: gappy, long"),
        (("subset", "long", "--size", "lots"), "cannot be 'lots'"),
        (("score", path), "Pass --benchmark"),
    ]:
        refused = cli(*arguments)
        assert refused.status == 2 and message in refused.err


class SimulatedModels(BaseHTTPRequestHandler):
    """A writer that aims between its parent and the target, a judge, and a panel of known abilities."""

    random, lock = np.random.default_rng(0), threading.Lock()

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.lock:
            reply = self.reply(request["model"], request["messages"][0]["content"])
        self.send_response(200 if self.headers["Authorization"] == "Bearer secret" else 401)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": reply}}]}).encode())

    def reply(self, model, prompt):
        hardness = float(re.search(r"hardness (-?[\d.]+)", prompt)[1])
        if model == "writer":
            question = f"A question of hardness {self.random.normal(hardness / 2, 0.3):.6f}"
            item = json.dumps({"question": question, "answer": self.random.choice(["7", "7", "7", "wrong"])})
            return f"Here it is:\n```json\n{item}\n```" if self.random.random() < 0.9 else "I cannot."
        if model == "judge":
            return "**Answer:** " + ("Invalid." if '"wrong"' in prompt else "Valid.")
        return "Let me think.\nAnswer: " + ("7" if self.random.random() < expit(THETA[int(model)] - hardness) else "8")

    def log_message(self, *arguments):
        pass


@pytest.fixture
def endpoint():
    with ThreadingHTTPServer(("127.0.0.1", 0), SimulatedModels) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


def test_a_gap_is_briefed_filled_and_placed_again_from_the_lake(cli, endpoint, tmp_path, monkeypatch):
    (brief,) = cli("gaps", "gappy", "--gaps", 1).json
    assert brief["target"] == pytest.approx(0.5, abs=0.08) and "hardness" in brief["parents"][0]["text"]

    fill = ["fill", "gappy", "--endpoint", endpoint, "--writer", "writer", "--judge", "judge", "--gaps", 1]
    fill += ["--rounds", 1, "--trials", 6, "--output", tmp_path, *(f"--panel={model}" for model in range(12))]
    refused = cli(*fill)
    assert refused.status == 1 and "Set ITEMLAKE_API_KEY" in refused.err
    monkeypatch.setenv("ITEMLAKE_API_KEY", "secret")
    filled = cli(*fill)
    assert filled.status == 0 and "Of 16 variants" in filled.out and "secret" not in filled.out + filled.err
    assert set(pd.read_json(tmp_path / "items.jsonl", lines=True, dtype=False)["key"]) == {"7"}

    assert cli("ingest", tmp_path).status == 0
    placed = cli("gaps", "gappy", "--gaps", 1, "--candidates", "gappy-candidates")
    assert int(re.search(r"down (\d+)%", placed.out)[1]) > 30

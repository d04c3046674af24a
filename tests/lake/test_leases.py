"""The leases of object storage, run on a folder. A writer stalls, and a successor takes over at the worst moment."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pandas as pd
import pytest
from deltalake import DeltaTable

from itemlake.errors import Busy
from itemlake.lake import locks
from itemlake.lake.snapshots import roll_back, transaction
from itemlake.lake.store import Store


@pytest.fixture
def store(tmp_path):
    return Store.at(str(tmp_path))


@pytest.fixture
def take_over(monkeypatch):
    """As if the holder's heartbeat had stopped. The successor holds its lease until the test ends."""
    with ExitStack() as leases:

        def take_over(store, job="ingest"):
            with monkeypatch.context() as patch:
                patch.setattr(locks, "LEASE_SECONDS", -1)
                patch.setattr(locks, "_heartbeat", lambda *_: ExitStack())
                successor = leases.enter_context(locks._leased(Store.at(store.location), job))
            roll_back(successor)
            return successor

        yield take_over


def add_model(store, name):
    store.upsert("models", pd.DataFrame({"model": [name]}))


def ingest_model(store, name):
    with transaction(store):
        add_model(store, name)


def models(store):
    return sorted(store.frame("models")["model"])


def test_a_lease_keeps_out_a_second_writer_and_leaves_nothing_behind(store):
    threads = threading.active_count()
    with locks._leased(store, "run"), pytest.raises(Busy, match="Another run"), locks._leased(store, "run"):
        pass
    assert store.modified("_locks/run") == {} and threading.active_count() <= threads


@pytest.mark.parametrize("has_earlier", [True, False])
def test_a_writer_that_lost_its_lease_does_not_roll_back_its_successor(store, take_over, has_earlier):
    with locks._leased(store, "ingest") as stalled, ExitStack() as successors_ingest:
        if has_earlier:
            ingest_model(stalled, "earlier")
        with pytest.raises(Busy, match="took over"), transaction(stalled):
            add_model(stalled, "half")
            successor = take_over(store)
            successors_ingest.enter_context(transaction(successor))
            add_model(successor, "successor")
            add_model(stalled, "late")
        assert store.read_file("_unfinished_ingest.json") is not None
    assert models(store) == (["earlier", "successor"] if has_earlier else ["successor"])


def test_it_can_change_no_file_and_no_table(store, take_over):
    with locks._leased(store, "ingest") as stalled:
        ingest_model(stalled, "a")
        ingest_model(stalled, "b")
        take_over(store).make_folder("_staging")
        for change in (
            lambda: stalled.write_file("_itemlake.json", b"{}"),
            lambda: stalled.remove_file("_itemlake.json"),
            lambda: stalled.remove_folder("_staging"),
            lambda: stalled.restore("models", 0),
            lambda: stalled.restore("models", None),
            lambda: stalled.rewrite("models"),
            lambda: stalled.append("fits", [{"fit_id": "late"}]),
            lambda: stalled.prepare_for_records("responses"),
        ):
            with pytest.raises(Busy, match="took over"):
                change()
    assert models(store) == ["a", "b"]


@pytest.mark.parametrize("job, table, column", [("ingest", "models", "model"), ("run", "fits", "fit_id")])
def test_a_write_that_stalls_after_its_last_check_meets_the_fence(store, take_over, monkeypatch, job, table, column):
    checked = Store._then_check_lease

    def stalling(self, rows):
        yield from checked(self, rows)
        # delta-rs cannot be called from its own thread.
        with ThreadPoolExecutor(1) as elsewhere:
            elsewhere.submit(take_over, store, job).result()

    with locks._leased(store, job) as stalled:
        monkeypatch.setattr(Store, "_then_check_lease", stalling)
        with pytest.raises(Busy, match="took over"):
            stalled.append(table, [{column: "late"}])
    assert store.frame(table).empty


def test_a_marker_put_down_late_takes_back_no_committed_ingest(store):
    ingest_model(store, "first")
    marker = {"ingest_id": "stalled", "versions": {"models": store.version("models")}, "ingests": 1}
    ingest_model(store, "successor")
    store.write_file("_unfinished_ingest.json", json.dumps(marker).encode())
    assert not roll_back(store) and models(store) == ["first", "successor"]


def test_spark_writes_under_a_lease_and_not_once_it_has_lost_it(cli, write, take_over, monkeypatch):
    from itemlake.lake.ingest.on_spark import merging

    cli.engines["ingest"] = "spark"
    monkeypatch.setattr(locks, "_locked", lambda store, folder, job: locks._leased(store, job))
    assert cli("ingest", write("first.csv", "model,item,score\nm,1,1\n"), "--json").json["inserted"] == 1
    store = Store.at(str(cli.lake))
    committing = Store.committing

    def stall_before_spark_starts(stalled, rows):
        monkeypatch.setattr(Store, "committing", lambda self: ExitStack())
        take_over(store)
        return fenced(stalled, rows)

    fenced = merging.fenced
    monkeypatch.setattr(merging, "fenced", stall_before_spark_starts)
    refused = cli("ingest", write("second.csv", "model,item,score\nm,1,0\nm,2,0\n"))
    monkeypatch.setattr(Store, "committing", committing)
    assert refused.status == 1 and store.frame("responses")["score"].tolist() == [1]


def test_a_local_write_that_stalls_after_its_last_check_meets_the_fence(cli, write, take_over, monkeypatch):
    monkeypatch.setattr(locks, "_locked", lambda store, folder, job: locks._leased(store, job))
    assert cli("ingest", write("first.csv", "model,item,score\nm,1,1\n"), "--json").json["inserted"] == 1
    store = Store.at(str(cli.lake))
    commit = DeltaTable.create_write_transaction

    def stalling(*arguments):
        take_over(store)
        commit(*arguments)

    monkeypatch.setattr(DeltaTable, "create_write_transaction", stalling)
    refused = cli("ingest", write("second.csv", "model,item,score\nm,1,0\nm,2,0\n"))
    assert "took over" in refused.err and store.frame("responses")["score"].tolist() == [1]

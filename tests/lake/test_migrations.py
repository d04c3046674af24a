"""Migrations written for these tests, on the first release's lake. Applied twice, each would give a wrong value."""

import json
from contextlib import suppress
from itertools import count

import pyarrow.compute as pc
import pytest

from itemlake.config import load_config
from itemlake.errors import Busy
from itemlake.lake import migrations
from itemlake.lake.locks import exclusive
from itemlake.lake.migrations import Migration
from itemlake.lake.store import Store
from itemlake.lake.writing import writing
from tests.conftest import unpack_release
from tests.processes import Killed


def marking(column):
    def change(rows):
        return rows.set_column(rows.column_names.index(column), column, pc.utf8_replace_slice(rows[column], 0, 0, "+"))

    return change


SMALL = [
    Migration("mark models", {"abilities": marking("model"), "ratings": marking("model"), "detectors": None}),
    Migration("mark them again", {"ratings": marking("model")}),
]


def migrate(cli):
    with writing(load_config(lake=str(cli.lake)), ["run"], lambda stage: None):
        pass


def marks(cli, table, column="model"):
    """How often a change was applied. It is the same for every row, or the table is not whole."""
    return cli.value(f"SELECT DISTINCT length({column}) - length(ltrim({column}, '+')) FROM {table}")


def stated(cli):
    return json.loads((cli.lake / "_itemlake.json").read_text())


def kill_when(monkeypatch, condition):
    """Every write to a lake first checks its lease."""

    def dying(store):
        if condition(store):
            raise Killed

    monkeypatch.setattr(Store, "require_lease", dying)


def test_readers_leave_an_older_lake_as_it_is_and_the_first_writer_migrates_it(first_lake, monkeypatch):
    cli = first_lake
    monkeypatch.setattr(migrations, "MIGRATIONS", SMALL)
    version = Store.at(str(cli.lake)).version("ratings")
    assert marks(cli, "ratings") == 0 and stated(cli) == {"format": 1}
    ingested = cli("ingest", "--aliases", cli.lake.parent / "aliases.csv")
    assert ingested.status == 0 and "Migrating to format 2: mark models" in ingested.err
    assert (marks(cli, "abilities"), marks(cli, "ratings"), stated(cli)) == (1, 2, {"format": 3})
    assert "+" not in cli("query", "SELECT model FROM ratings", "--version", f"ratings={version}").out


def test_a_new_lake_starts_at_the_newest_format(cli, write, monkeypatch):
    monkeypatch.setattr(migrations, "MIGRATIONS", [Migration("mark models", {"models": marking("model")})])
    for _ in range(2):
        cli("ingest", write("models.csv", "model,family\nm,f\n"))
    assert (marks(cli, "models"), stated(cli)) == (0, {"format": 2})


def test_a_migration_killed_before_any_write_leaves_whole_tables_and_is_finished_once(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(migrations, "MIGRATIONS", SMALL)
    left = []
    for step in count():
        cli.lake = unpack_release(1, tmp_path / str(step)) / "lake"
        size = cli.value("SELECT count(*) FROM abilities_history")
        with monkeypatch.context() as patch, suppress(Killed):
            steps = count()
            kill_when(patch, lambda store, steps=steps, step=step: next(steps) == step)
            migrate(cli)
            break
        left.append((stated(cli)["format"], marks(cli, "abilities_history"), marks(cli, "ratings")))
        with monkeypatch.context() as older_release:
            older_release.setattr(migrations, "MIGRATIONS", [])
            assert ("Upgrade itemlake" in cli("tables").err) == (left[-1] != (1, 0, 0))
        migrate(cli)
        assert (marks(cli, "abilities_history"), marks(cli, "ratings"), stated(cli)) == (1, 2, {"format": 3})
        assert cli.value("SELECT count(*) FROM abilities_history") == size
    assert sorted(set(left)) == [(1, 0, 0), (2, 0, 0), (2, 1, 0), (2, 1, 1), (3, 1, 1), (3, 1, 2)]


def test_spark_migrates_the_responses_once_and_earlier_moments_keep_their_values(first_lake, monkeypatch):
    cli = first_lake
    size = cli.value("SELECT count(*) FROM responses")
    # Adding the newer columns is a commit of its own.
    Store.at(str(cli.lake)).prepare_for_records("responses")
    version = Store.at(str(cli.lake)).version("responses")
    first = cli.value("SELECT min_by(ingest_id, time) FROM ingests")
    monkeypatch.setattr(migrations, "MIGRATIONS", [Migration("mark trials", {"responses": marking("trial")})])
    with monkeypatch.context() as patch, pytest.raises(Killed):
        kill_when(patch, lambda store: store.version("responses") > version)
        migrate(cli)
    assert (marks(cli, "responses", "trial"), stated(cli)) == (1, {"format": 2, "migrating_from": 1})
    migrate(cli)
    assert (marks(cli, "responses", "trial"), stated(cli)) == (1, {"format": 2})
    assert cli.value("SELECT count(*) FROM responses") == size
    assert len(Store.at(str(cli.lake)).data_files("responses")["partition.benchmark"].unique()) == 3
    assert "+" not in cli("query", "SELECT DISTINCT trial FROM responses", "--as-of", first).out


def test_a_migration_waits_for_every_other_writer(first_lake, monkeypatch):
    monkeypatch.setattr(migrations, "MIGRATIONS", SMALL)
    with exclusive(Store.at(str(first_lake.lake)), "ingest"), pytest.raises(Busy):
        migrate(first_lake)
    assert stated(first_lake) == {"format": 1}


def test_a_damaged_statement_of_format_is_named(first_lake):
    (first_lake.lake / "_itemlake.json").write_text("{")
    refused = first_lake("query", "FROM models")
    assert refused.status == 2 and "_itemlake.json is damaged" in refused.err

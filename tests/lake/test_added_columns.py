"""A lake from before a column was declared. It is made by taking columns out of the first release's."""

import pytest
from deltalake import write_deltalake

from itemlake.lake.store import Store
from itemlake.tables import tables

LATER = {
    "responses": ["answer", "attempts"],
    "preferences": ["length_a"],
    "quarantine": ["record"],
    "items": ["text"],
    "models": ["lineage"],
    "ingests": ["already_ingested"],
    "ingest_files": ["stamp"],
    "fits": ["curves"],
    "abilities": ["tier"],
}


@pytest.fixture
def cli(first_lake):
    store = Store.at(str(first_lake.lake))
    for table, columns in LATER.items():
        rows = store.dataset(table).to_table().drop_columns(columns)
        partitions = list(tables()[table].partition_by) or None
        write_deltalake(store.uri(table), rows, mode="overwrite", schema_mode="overwrite", partition_by=partitions)
    return first_lake


def test_the_column_reads_as_null_in_its_declared_place(cli, tmp_path):
    for table, columns in LATER.items():
        rows = cli.rows(f"FROM {table}")
        declared = list(tables()[table].columns)
        assert list(rows[0])[: len(declared)] == declared
        assert {row[name] for row in rows for name in columns} == {None}
    assert cli.value("SELECT count(*) FROM leaderboard WHERE tier IS NULL AND benchmark = 'quiz'") == 71
    assert cli.value("SELECT count(*) FROM responses WHERE answer = 'A'") == 0
    assert cli("compare", "sim-1", "sim-2").status == 0


@pytest.mark.usefixtures("ray_cluster")
def test_writers_add_the_column_and_an_undo_empties_it_again(cli, engine, write):
    rows = "benchmark,model,item,score,answer,lineage\n"
    rows += "quiz,sim-1,0,0.5,A,x\nquiz,new,0,1,B,x\nquiz,new,1,lots,C,x\n"
    before = cli.rows("FROM responses ORDER BY ALL")
    counts = cli("ingest", write("r.csv", rows), "--max-bad", "50%", "--json").json
    assert (counts["inserted"], counts["replaced"], counts["quarantined"]) == (1, 1, 1)
    assert cli.value("SELECT list(answer ORDER BY answer) FROM responses WHERE answer IS NOT NULL") == ["A", "B"]
    assert cli.value("SELECT count(record) FROM quarantine") == 1
    assert cli.value("SELECT count(lineage) FROM models") == 2

    assert cli("run", "calibration", "--benchmark", "quiz", "--set", "mlflow.plots=false", "--json").json["fitted"] == 1
    assert cli.value("SELECT count(tier) FROM abilities_history") == 72
    assert cli("ingest", "--undo", counts["ingest_id"], "--json").json["restored"] == 1
    assert cli.rows("FROM responses ORDER BY ALL") == before

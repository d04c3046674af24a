from tests.sources import logs


def test_a_mixed_folder_with_a_broken_file_aliases_and_later_runs(cli, engine, write, tmp_path):
    folder = tmp_path / "logs"
    logs.lm_eval(folder / "one", [1, 0], "Phi-4")
    logs.lm_eval(folder / "two", [1, 1], "microsoft/phi-4", task="other")
    write("logs/cut.eval", "PK\3\4")
    votes = write("logs/votes.csv", "model_a,model_b,winner\nPhi-4,x,a\nPhi-4,x,a\n")

    preview = cli("ingest", folder, "--dry-run", "--json")
    assert preview.json["accepted"] == 6 and "Starting Spark" not in preview.err
    assert cli("ingest", folder, "--strict").status == 2 and not cli.lake.exists()

    first = cli("ingest", folder, "--json")
    assert (first.json["inserted"], first.json["unreadable"]) == (6, 1)
    assert "cut.eval" in first.err and "Phi-4 and microsoft/phi-4" in first.err
    assert cli.rows("SELECT DISTINCT family, family_inferred FROM models WHERE model <> 'x'") == [
        {"family": "phi", "family_inferred": True}
    ]
    assert cli.value("SELECT count(DISTINCT model) FROM responses") == 2

    # A file of votes that has grown adds its new votes only, and a later run does not replace the first.
    votes.write_text(votes.read_text() + "Phi-4,x,b\n")
    logs.lm_eval(folder / "one", [0, 0], "Phi-4", time="2026-03-03T00-00-00")
    write("logs/aliases.csv", "alias,model\nPhi-4,microsoft/phi-4\n")
    second = cli("ingest", folder, "--json").json
    assert (second["inserted"], second["replaced"], second["unchanged"], second["already_ingested"]) == (3, 0, 2, 2)
    assert cli.value("SELECT list(DISTINCT model) FROM responses") == ["microsoft/phi-4"]
    assert cli.value("SELECT count(*) FROM preferences WHERE model_a = 'microsoft/phi-4'") == 3
    assert cli.value("SELECT count(DISTINCT trial) FROM responses") == 2

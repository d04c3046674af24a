"""The tutorial's commands, in order, print what it shows. So do those of the README."""

import re
import shlex
from pathlib import Path

import itemlake
from tests.conftest import Cli

ROOT = Path(__file__).parents[2]


def blocks(page):
    return re.findall(r"```(\w*)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def assert_shown(block, printed):
    """A page may leave lines out, and wrap them otherwise."""
    for line in block.splitlines():
        assert " ".join(line.split()) in " ".join(printed.split())


def test_from_logs_to_a_reviewed_rescored_and_exported_edition(capfd, tmp_path, monkeypatch):
    # The pipeline ingests in a process of its own.
    cli = Cli(tmp_path / "lake", capfd)
    monkeypatch.chdir(tmp_path)
    # The other analyses add nothing to what the tutorial shows.
    quick = [part for name in ("calibration", "comparison", "audit") for part in ("--analysis", name)]
    printed = {}
    for language, block in blocks("docs/tutorial.md"):
        if language == "sh":
            for line in block.splitlines():
                arguments = shlex.split(line)[1:]
                done = cli(*arguments, *(quick if arguments[0] == "pipeline" else []))
                assert done.status == 0, done.err
                printed[line] = done.out + done.err
            latest = "".join(printed[line] for line in block.splitlines())
        elif language == "csv":
            Path("verdicts.csv").write_text(block)
        else:
            assert_shown(block, latest)
    assert " open " in next(text for line, text in printed.items() if "--detect" in line)

    published = itemlake.read("published/responses.parquet")
    assert published["item"].nunique() == 199 and published.query("item == 'simulated_quiz/128'")["score"].mean() > 0.8
    for language, block in blocks("README.md"):
        if not language:
            assert_shown(block, "".join(printed.values()))

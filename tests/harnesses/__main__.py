"""Runs the current inspect-ai and lm-eval on local tasks, and checks that their logs give their own aggregates,
and that they run just the items of a short form.

Usage: python -m tests.harnesses BIN, where BIN holds the `inspect` and `lm_eval` commands. `make harnesses` does it.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import itemlake
from tests.simulated import tidy, two_pl

HERE, BIN = Path(__file__).parent, Path(sys.argv[1]).resolve()
LM_EVAL = "--model dummy --tasks quiz_words --include_path . --log_samples --output_path {}"


def check(folder, aggregates, column, levels):
    with warnings.catch_warnings(action="error"):
        frame = itemlake.read(folder)
    assert f"{aggregates} of {aggregates} harness aggregates match ours." in frame.attrs["notes"], frame.attrs["notes"]
    assert frame[column].nunique() == levels and 0 < frame["score"].mean() < 1
    print(f"{folder.name}: {len(frame)} responses, and {aggregates} of {aggregates} aggregates match.")


def ours(lake, *arguments):
    command = [sys.executable, "-m", "itemlake", *arguments, "--lake", lake]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def simulated_panel(run):
    """Twelve simulated models on a real run's items, from which a form can be chosen."""
    items = run["item"].unique()
    panel = tidy(two_pl(12, len(items), 0).scores)
    return panel.assign(item=items[panel["item"].astype(int)], benchmark=run["benchmark"].iloc[0])


with tempfile.TemporaryDirectory() as scratch:
    work = Path(shutil.copytree(HERE, Path(scratch, "work")))
    rows = [{"question": f"Is {n} odd?", "label": n % 2, "word": ["lol", "LOL", "no"][n % 3]} for n in range(40)]
    (work / "quiz.jsonl").write_text("\n".join(map(json.dumps, rows)))
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": scratch, "XDG_DATA_HOME": scratch}

    def run(program, arguments, *more):
        command = [BIN / program, *arguments.split(), *more]
        subprocess.run(command, cwd=work, env=offline, check=True, stdout=subprocess.DEVNULL)

    for format in ("eval", "json"):
        run(
            "inspect", f"eval inspect_task.py --model mockllm/model --epochs 3 --log-format {format} --log-dir {format}"
        )
        check(work / format, 2, "trial", 3)
    run("lm_eval", "--model dummy --tasks quiz_choice,quiz_words --include_path . --log_samples --output_path lm-eval")
    check(work / "lm-eval", 4, "condition", 3)

    for format, logs, program, arguments, limited in [
        ("inspect", "eval", "inspect", "eval inspect_task.py --model mockllm/model --log-dir {}", "--sample-id"),
        ("lm-eval", "lm-eval", "lm_eval", LM_EVAL, "--samples"),
    ]:
        whole = itemlake.read(work / logs).query("benchmark != 'quiz_choice'")
        benchmark = whole["benchmark"].iloc[0]
        lake = work / f"lake-{format}"
        simulated_panel(whole).to_csv(work / "panel.csv", index=False)
        ours(lake, "ingest", work / "panel.csv")
        chosen = ours(lake, "subset", benchmark, "--size", "5").split()
        written = ours(lake, "subset", benchmark, "--size", "5", "--format", format).strip()
        run(program, arguments.format(f"short-{format}"), limited, written)
        short = itemlake.read(work / f"short-{format}")
        key = ["item", "metric", "condition", "trial", "score"]
        assert set(short["item"]) == set(chosen) and len(short[key].merge(whole[key])) == len(short)
        print(f"{format} ran just the {len(chosen)} items that `subset` wrote, and scored them as in the whole run.")

        run(program, arguments.format(f"first-{format}"), "--limit", "4")
        for part in (f"short-{format}", f"first-{format}"):
            said = ours(lake, "compare", work / logs, work / part, "--benchmark", benchmark, "--fail-on-regression")
            assert "as a declared subset" in " ".join(said.split())
        print(f"`compare` takes {format}'s {limited} and --limit for declared subsets.")

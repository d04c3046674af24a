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
from itemlake.sources.harness_ids import ID_FORMATS

HERE, BIN = Path(__file__).parent, Path(sys.argv[1]).resolve()


def check(folder, aggregates, column, levels):
    with warnings.catch_warnings(action="error"):
        frame = itemlake.read(folder)
    assert f"{aggregates} of {aggregates} harness aggregates match ours." in frame.attrs["notes"], frame.attrs["notes"]
    assert frame[column].nunique() == levels and 0 < frame["score"].mean() < 1
    print(f"{folder.name}: {len(frame)} responses, and {aggregates} of {aggregates} aggregates match.")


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

    for format, logs, program, arguments in [
        ("inspect", "eval", "inspect", "eval inspect_task.py --model mockllm/model --log-dir {} --sample-id"),
        (
            "lm-eval",
            "lm-eval",
            "lm_eval",
            "--model dummy --tasks quiz_words --include_path . --log_samples --output_path {} --samples",
        ),
    ]:
        whole = itemlake.read(work / logs).query("benchmark != 'quiz_choice'")
        chosen = list(whole["item"].unique()[[10, 1, 7]])
        run(program, arguments.format(f"short-{format}"), ID_FORMATS[format](chosen, whole["benchmark"].iloc[0]))
        short = itemlake.read(work / f"short-{format}")
        key = ["item", "metric", "condition", "trial", "score"]
        assert set(short["item"]) == set(chosen) and len(short[key].merge(whole[key])) == len(short)
        print(f"{format} ran just the form's {len(chosen)} items, and scored them as in the whole run.")

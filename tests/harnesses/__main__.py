"""Runs the current inspect-ai and lm-eval on local tasks, and checks that their logs give their own aggregates.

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

    def run(program, arguments):
        subprocess.run(
            [BIN / program, *arguments.split()], cwd=work, env=offline, check=True, stdout=subprocess.DEVNULL
        )

    for format in ("eval", "json"):
        run(
            "inspect", f"eval inspect_task.py --model mockllm/model --epochs 3 --log-format {format} --log-dir {format}"
        )
        check(work / format, 2, "trial", 3)
    run("lm_eval", "--model dummy --tasks quiz_choice,quiz_words --include_path . --log_samples --output_path lm-eval")
    check(work / "lm-eval", 4, "condition", 3)

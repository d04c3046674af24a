import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import itemlake
from itemlake import BadInput
from tests.cli.test_commands import loaded_by
from tests.promises import pinned_cases
from tests.simulated import tidy, two_pl

FRAME = tidy(two_pl(21, 60, 0).scores).assign(text=lambda rows: "Secret question " + rows["item"].astype(str), key="A")
KNOWN, NEW = FRAME[FRAME["model"] != "20"], FRAME[FRAME["model"] == "20"]
FIRST_FILES = Path(__file__).parents[2] / "promises/saved"


def again(saved, folder):
    saved.save(folder / "saved")
    return itemlake.load(folder / "saved")


@pytest.mark.parametrize("case", pinned_cases.CASES["calibration"])
def test_every_kind_of_calibration_comes_back_the_same(case, tmp_path):
    chosen = pinned_cases.CASES["calibration"][case]
    data = chosen.data()
    responses = data.parts[0].responses
    fit = itemlake.calibrate(responses, items=data.items, **chosen.settings)
    loaded = again(fit, tmp_path)
    assert type(loaded) is type(fit) and loaded.kind == fit.kind
    assert json.dumps(dict(loaded.diagnostics)) == json.dumps(dict(fit.diagnostics))
    for name in ("abilities", "items", "thresholds"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(fit, name))
    for name in ("information", "item_fit"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(fit, name), atol=5e-3)
    pd.testing.assert_frame_equal(loaded.score(responses), fit.score(responses))
    assert itemlake.AdaptiveTest(loaded).next() == itemlake.AdaptiveTest(fit).next()


def test_a_form_scores_as_before_and_both_warn_of_changed_items(tmp_path):
    fit = itemlake.calibrate(KNOWN, "rasch")
    form = itemlake.select_items(fit, 12)
    loaded = again(form, tmp_path)
    pd.testing.assert_frame_equal(loaded.items, form.items)
    pd.testing.assert_frame_equal(loaded.score(NEW), form.score(NEW), atol=1e-4)
    with zipfile.ZipFile(tmp_path / "saved") as file:
        assert not any(b"Secret" in file.read(name) for name in file.namelist())

    respaced = NEW.assign(text=NEW["text"].str.replace(" ", "\r\n"))
    for saved in (loaded, again(fit, tmp_path)):
        assert saved.changed_items(respaced) == []
        with pytest.warns(UserWarning, match="1 items have another text or key than when they were calibrated: 7"):
            saved.score(NEW.assign(key=np.where(NEW["item"] == "7", "B", "A")))
    np.testing.assert_allclose(
        saved.bootstrap(replicates=20).abilities["se"], fit.bootstrap(replicates=20).abilities["se"], atol=5e-3
    )


def test_the_first_version_s_files_still_load():
    answers = json.loads((FIRST_FILES / "answers.json").read_text())
    assert itemlake.load(FIRST_FILES / "calibration.npz").score(NEW)["theta"][0] == pytest.approx(
        answers["theta"], abs=1e-3
    )
    assert itemlake.load(FIRST_FILES / "form.npz").score(NEW)["estimate"][0] == pytest.approx(
        answers["estimate"], abs=1e-3
    )


def test_other_files_are_refused(tmp_path):
    with np.load(FIRST_FILES / "calibration.npz") as file:
        entries = dict(file)
    newer = json.dumps(json.loads(entries["facts"].tobytes()) | {"version": 99}).encode()
    np.savez(tmp_path / "newer", **entries | {"facts": np.frombuffer(newer, np.uint8)})
    np.savez(tmp_path / "pickled", **entries | {"scores": np.array([print], dtype=object)})
    np.savez(tmp_path / "short", **entries | {"scores": entries["scores"][:3]})
    (tmp_path / "cut.npz").write_bytes((FIRST_FILES / "form.npz").read_bytes()[:900])
    for name, message in {
        "newer": "Upgrade",
        "pickled": "damaged",
        "short": "damaged",
        "cut": "damaged",
        "absent": "does not exist",
    }.items():
        with pytest.raises(BadInput, match=message):
            itemlake.load(tmp_path / f"{name}.npz")
    with pytest.raises(BadInput, match="Cannot write"):
        itemlake.load(FIRST_FILES / "form.npz").save(tmp_path / "no/folder")


def test_the_lake_writes_files_that_score_with_no_lake_and_no_cluster(cli, tmp_path):
    KNOWN.to_csv(tmp_path / "known.csv", index=False)
    cli("ingest", tmp_path / "known.csv", "--benchmark", "quiz")
    assert "of 20 models" in cli("save", "quiz", "--output", tmp_path / "quiz.npz").out
    cli("save", "quiz", "--size", "12", "--output", tmp_path / "form.npz")
    form = itemlake.load(tmp_path / "form.npz")
    assert cli("subset", "quiz", "--size", "12").out.split() == form.items["item"].tolist()

    cli.lake = tmp_path / "no lake"
    NEW[NEW["item"].isin(form.items["item"])].to_csv(tmp_path / "short.csv", index=False)
    (short,) = cli("score", tmp_path / "short.csv", "--calibration", tmp_path / "form.npz", "--json").json
    assert short["estimate"] == pytest.approx(form.score(NEW)["estimate"][0]) and short["neighbours"]
    NEW.assign(key="B").to_csv(tmp_path / "new.csv", index=False)
    arguments = ["score", str(tmp_path / "new.csv"), "--calibration", str(tmp_path / "quiz.npz")]
    finished, modules = loaded_by(f"from itemlake.cli import main; main({arguments!r})")
    assert (
        f"scores {100 * NEW['score'].mean():.1f} on quiz" in finished.stdout
        and "60 items have another" in finished.stderr
    )
    assert not modules & {"pyspark", "ray", "mlflow", "great_expectations"}

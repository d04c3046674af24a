import inspect

import pandas as pd
import pytest
import torch

import itemlake
from itemlake.measure.calibration import analysis as calibration
from itemlake.measure.core import devices
from itemlake.measure.irt.fitting import Model, fit
from tests.gpu.cases import CASES, of_kind, tables_of
from tests.gpu.pretend import GPU, pretend_cuda
from tests.simulated import two_pl


@pytest.mark.parametrize(
    "mistake",
    [
        lambda there: there + torch.ones(3),
        lambda there: torch.stack([there[0], torch.tensor(1.0)]),
        lambda there: torch.ones(3)[there.long()],
        lambda there: (there * 2).T.numpy(),
        lambda there: torch.vmap(lambda row: row + torch.ones(3))(there[None]),
        lambda there: torch.randn(3, device=there.device, generator=torch.Generator()),
    ],
)
def test_the_pretend_device_refuses_what_cuda_would(mistake):
    with pretend_cuda():
        there = torch.ones(3, device="cuda")
        assert (there * torch.tensor(2.0))[torch.tensor([0])].cpu().numpy() == [2]
        with pytest.raises((AssertionError, TypeError), match="device"):
            mistake(there)


def test_every_function_that_takes_a_device_has_a_case():
    functions = {name: getattr(itemlake, name) for name in itemlake.__all__}
    takers = {
        name for name, f in functions.items() if inspect.isfunction(f) and "device" in inspect.signature(f).parameters
    }
    assert takers == {name.split()[0] for name in CASES}


@pytest.mark.parametrize("name", CASES)
def test_an_analysis_keeps_to_its_device(name):
    analyse = CASES[name](1)
    with pretend_cuda() as device:
        result = analyse(device="cuda")
        found = tables_of(result)
    assert device.operations > 100 and not any("on the CPU" in warning for warning in result.diagnostics["warnings"])
    for table, expected in tables_of(analyse(device="cpu")).items():
        pd.testing.assert_frame_equal(found[table], expected, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("observed", [1, 0.15])
@pytest.mark.parametrize("kind", ["2pl", "3pl", "graded", "beta"])
def test_a_pass_waits_for_the_host_twice(kind, observed):
    """To learn whether it may stop, and whether the grid must grow. The later passes are the accelerated ones."""
    responses = of_kind(kind, observed, 1)
    waits = []
    for passes in (12, 20):
        with pretend_cuda() as device:
            fit(responses, Model.suited_to(responses, kind), GPU, tolerance=0, max_passes=passes)
        waits.append(device.waits)
    assert waits[1] - waits[0] == {"__float__": 8, "tolist": 8}


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (torch.OutOfMemoryError(), devices.FELL_BACK),
        (
            RuntimeError("CUDA error: no kernel image\nmore"),
            "The GPU failed (CUDA error: no kernel image), so this ran on the CPU.",
        ),
    ],
)
def test_the_fallback_says_so(monkeypatch, error, said):
    def failing(responses, model, device):
        if device.type == "cuda":
            raise error
        return fit(responses, model, device)

    monkeypatch.setattr(calibration, "fit", failing)
    with pretend_cuda():
        result = itemlake.calibrate(two_pl(60, 40, 0).responses, "2pl", device="cuda")
    assert result.diagnostics["warnings"] == (said,) and len(result.abilities) == 60


def test_a_small_analysis_takes_one_thread_and_gives_the_others_back(monkeypatch):
    seen = []
    monkeypatch.setattr(calibration, "fit", lambda *given: seen.append(torch.get_num_threads()) or fit(*given))
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    itemlake.calibrate(two_pl(60, 40, 0).responses, "2pl")
    seen.append(torch.get_num_threads())
    torch.set_num_threads(before)
    assert seen == [1, 2]

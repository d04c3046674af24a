"""Every analysis on a real GPU, checked against the CPU, with its speed-up and its peak memory.

It needs only torch, NumPy, SciPy, pandas, scikit-learn and pytest:

    PYTHONPATH=lib python -m pytest --noconftest -q -s tests/gpu/test_cuda.py
"""

import time

import numpy as np
import pytest
import torch

import itemlake
from itemlake.measure.core import devices
from itemlake.measure.irt.fitting import Model, fit
from tests.gpu.cases import CASES, tables_of
from tests.simulated import two_pl

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
SCALE = 10


def on_both(name, work):
    """The results on the CPU and on the GPU. The GPU is timed on its second go, once its kernels are loaded."""
    results, seconds = {}, {}
    for device in ("cpu", "cuda", "cuda"):
        torch.cuda.reset_peak_memory_stats()
        start = time.perf_counter()
        results[device] = work(device=device)
        torch.cuda.synchronize()
        seconds[device] = time.perf_counter() - start
    print(
        f"\n| {name} | CPU {seconds['cpu']:.2f} s | GPU {seconds['cuda']:.2f} s | "
        f"{seconds['cpu'] / seconds['cuda']:.1f} times | peak {torch.cuda.max_memory_allocated() / 1e6:,.0f} MB |"
    )
    return results["cpu"], results["cuda"]


@pytest.mark.parametrize("name", CASES)
def test_an_analysis_agrees_with_the_cpu(name):
    on_cpu, on_gpu = on_both(name, CASES[name](SCALE))
    assert not any("on the CPU" in warning for warning in on_gpu.diagnostics["warnings"])
    for table, expected in tables_of(on_cpu).items():
        found = tables_of(on_gpu)[table]
        # Either may stop a pass earlier, which moves an estimate a little, and a ratio of two now and then a lot.
        assert np.isclose(found, expected, rtol=0.02, atol=0.02, equal_nan=True).sum() >= 0.98 * expected.size, table


def test_a_billion_cells():
    """The target is one second on the GPU. The time includes the copy to it."""
    draw = torch.Generator().manual_seed(0)
    theta, difficulty = torch.randn(10_000, 1, generator=draw), torch.randn(100_000, generator=draw)
    responses = itemlake.Responses.from_matrix((theta - difficulty).sigmoid_().bernoulli_(generator=draw).numpy())
    on_cpu, on_gpu = on_both(
        "a 2PL of 10,000 × 100,000", lambda device: fit(responses, Model("2pl"), torch.device(device))
    )
    np.testing.assert_allclose(on_gpu.theta, on_cpu.theta, atol=0.002)
    np.testing.assert_allclose(on_gpu.theta, theta[:, 0], atol=0.15)


def test_a_full_gpu_falls_back_to_the_cpu():
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(1e-6)
    try:
        result = itemlake.calibrate(two_pl(2000, 5000, 0).responses, "2pl", device="cuda")
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert devices.FELL_BACK in result.diagnostics["warnings"]

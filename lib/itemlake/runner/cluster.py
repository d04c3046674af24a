"""Starting or joining Ray."""

import atexit
import logging
import os
import secrets
import shutil
import site
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from itemlake.config import RayConfig
from itemlake.errors import SetupError
from itemlake.offline import turn_telemetry_off

_REAL_HOME = "ITEMLAKE_REAL_HOME"
_FOR_LOCAL_PROCESSES = {
    # glibc otherwise hands each large array back to the system, and faulting it in again costs as much as the fit.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
}


def start_ray(config: RayConfig) -> None:
    """Call before anything imports Ray, which reads its environment on import."""
    turn_telemetry_off()
    # By default, a task that is killed for want of memory is tried again for ever.
    os.environ.setdefault("RAY_task_oom_retries", "2")
    # Otherwise Ray prints a count of its repeated messages at exit, after the results and on their stream.
    os.environ["RAY_DEDUP_LOGS"] = "0"
    address = config.address or os.environ.get("RAY_ADDRESS")
    if address is None:
        # Without this, Ray swaps loopback for the machine's routable address.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        # Without this, a task that was given no GPU sees them all.
        os.environ["RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO"] = "1"
        os.environ["RAY_AUTH_MODE"] = "token"
        os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    import ray

    if ray.is_initialized():
        return
    try:
        if address is None:
            _start_local(config)
        else:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError) as error:
        raise SetupError(f"Could not {f'reach Ray at {address}' if address else 'start Ray'}: {error}") from None


def _start_local(config: RayConfig) -> None:
    import ray

    # Ray asks three clouds' metadata addresses where it runs, whatever its switches say, unless HOME holds this file.
    private_home = Path(tempfile.mkdtemp(prefix="itemlake-"))
    atexit.register(shutil.rmtree, private_home, ignore_errors=True)
    (private_home / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ |= {name: os.environ.get(name, value) for name, value in _FOR_LOCAL_PROCESSES.items()}
    os.environ |= {"PYTHONUSERBASE": site.getuserbase(), _REAL_HOME: str(Path.home()), "HOME": str(private_home)}
    earlier = set(psutil.Process().children(recursive=True))
    try:
        ray.init(
            "local",
            num_cpus=config.cpus,
            num_gpus=config.gpus,
            resources={"TPU": 0},
            include_dashboard=False,
            logging_level=logging.ERROR,
            log_to_driver=False,
        )
    finally:
        restore_home()
    _sweep_up_afterwards(set(psutil.Process().children(recursive=True)) - earlier)


def _sweep_up_afterwards(processes: set[psutil.Process]) -> None:
    # Ray's own children end with this process. It is theirs that linger.
    ids = [str(process.pid) for process in processes - set(psutil.Process().children())]
    command = [sys.executable, "-P", str(Path(__file__).with_name("sweeper.py")), *ids]
    quiet = subprocess.DEVNULL
    sweeper = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True)
    # At an ordinary exit, Ray stops them itself. This also keeps the pipe open until then.
    atexit.register(sweeper.kill)


def restore_home() -> None:
    """Workers inherit the private HOME too, and need the real one for credentials and cached models."""
    if _REAL_HOME in os.environ:
        os.environ["HOME"] = os.environ[_REAL_HOME]

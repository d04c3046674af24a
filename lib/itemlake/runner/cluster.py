"""Starting or joining Ray."""

import atexit
import logging
import os
import secrets
import shutil
import site
import tempfile
from pathlib import Path

from itemlake.config import RayConfig
from itemlake.errors import SetupError
from itemlake.offline import turn_telemetry_off

_REAL_HOME = "ITEMLAKE_REAL_HOME"


def start_ray(config: RayConfig) -> None:
    """Call before anything imports Ray, which reads its environment on import."""
    turn_telemetry_off()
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
    os.environ |= {"PYTHONUSERBASE": site.getuserbase(), _REAL_HOME: str(Path.home()), "HOME": str(private_home)}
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


def restore_home() -> None:
    """Workers inherit the private HOME too, and need the real one for credentials and cached models."""
    if _REAL_HOME in os.environ:
        os.environ["HOME"] = os.environ[_REAL_HOME]

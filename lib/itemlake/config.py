"""Configuration: the packaged defaults, then a file, then single settings."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from itemlake.errors import BadInput

PACKAGED = Path(__file__).parent / "conf"


class Section(BaseModel):
    """Base of every block of settings. Unknown keys are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class SparkConfig(Section):
    master: str | None
    driver_memory: str = Field(pattern=r"^\d+[mg]$")
    conf: dict[str, str | bool]


class RayConfig(Section):
    engine: Literal["auto", "ray", "local"]
    address: str | None
    cpus: int | None = Field(ge=1)
    gpus: int | None = Field(ge=0)
    gpus_per_task: float = Field(ge=0, le=1)
    gpu_memory_gb: float | None = Field(gt=0)


class MlflowConfig(Section):
    tracking_uri: str | None
    plots: bool
    experiment_prefix: str | None = None
    model_schema: str | None = Field(default=None, pattern=r"^[\w-]+\.[\w-]+$")


class IngestConfig(Section):
    max_bad: float = Field(ge=0, le=1)
    strict: bool
    engine: Literal["auto", "spark", "local"]


class ResponsesConfig(Section):
    """Which of a lake's responses its analyses use."""

    setups: Literal["primary", "each", "pool"] = "primary"
    prefer: Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)] = []
    errors: Literal["as-scored", "wrong", "missing"] = "as-scored"
    edition: Literal["original", "reviewed"] = "original"


class MaintainConfig(Section):
    keep_days: float = Field(ge=0, le=36500)
    keep_fits: int | None = Field(ge=1)


class GatesConfig(Section):
    new_drift: int | None = Field(ge=0)
    new_dif: int | None = Field(ge=0)
    new_suspects: int | None = Field(ge=0)
    new_failed_backtests: int | None = Field(ge=0)
    reliability_fall: float | None = Field(ge=0, le=1)
    least_reliability: float | None = Field(ge=0, le=1)


class Config(Section):
    lake: str = Field(min_length=1)
    spark: SparkConfig
    ray: RayConfig
    mlflow: MlflowConfig
    ingest: IngestConfig
    responses: ResponsesConfig
    maintain: MaintainConfig
    gates: GatesConfig
    suites: dict[str, list[str]]
    # Each analysis declares its own settings, and the runner checks them.
    analyses: dict[str, dict[str, Any]]


SectionT = TypeVar("SectionT", bound=Section)


def validated(section: type[SectionT], values: Mapping[str, Any], prefix: str = "") -> SectionT:
    try:
        return section.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        key = prefix + ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            raise BadInput(f"{key} is not a setting. docs/configuration.md lists them.") from None
        raise BadInput(f"The setting {key} cannot be {first['input']!r}: {first['msg']}.") from None


def load_config(file: Path | None = None, lake: str | None = None, settings: Mapping[str, Any] | None = None) -> Config:
    """`settings` maps dotted keys to values. An analysis's keys may leave out the leading `analyses.`."""
    values = _read(PACKAGED / "default.yaml")
    if file is not None:
        values = _merged(values, _read(file))
    for key, value in (settings or {}).items():
        path = key.split(".")
        if path[0] not in Config.model_fields and len(path) > 1:
            path.insert(0, "analyses")
        for name in reversed(path):
            value = {name: value}
        values = _merged(values, value)
    values["lake"] = lake or os.environ.get("ITEMLAKE_LAKE") or values["lake"]
    return validated(Config, values)


def _read(file: Path) -> dict[str, Any]:
    try:
        values = yaml.safe_load(file.read_bytes()) or {}
    except OSError as error:
        raise BadInput(f"Cannot read the configuration {file}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        raise BadInput(f"{file} is not valid YAML: {error}") from None
    if not isinstance(values, dict):
        raise BadInput(f"{file} should hold `key: value` settings.")
    return values


def _merged(base: Any, update: Any) -> Any:
    if isinstance(base, dict) and isinstance(update, dict):
        return base | {key: _merged(base.get(key), value) for key, value in update.items()}
    return update

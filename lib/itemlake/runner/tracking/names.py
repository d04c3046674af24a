"""What experiments and registered models are called. Databricks has rules of its own for both."""

import hashlib
import re
from dataclasses import dataclass

from itemlake.config import MlflowConfig

_LONGEST_PART = 80


@dataclass(frozen=True)
class Names:
    config: MlflowConfig
    tracking_uri: str
    registry_uri: str

    def experiment(self, analysis: str) -> str:
        # There an experiment is an absolute path in the workspace, in a folder that must exist.
        usual = "/Shared/itemlake-" if self.tracking_uri.startswith("databricks") else "itemlake/"
        return f"{self.config.experiment_prefix or usual}{analysis}"

    def model(self, benchmark: str, metric: str) -> str:
        if self.config.model_schema is None and not self.registry_uri.startswith("databricks"):
            return registered_name(benchmark, metric)
        # Unity Catalog ignores letter case and keeps dots for catalog.schema.model. The workspace registry bans them.
        plain = re.sub(r"[^a-z0-9]+", "_", f"{benchmark[:_LONGEST_PART]} {metric[:_LONGEST_PART]}".lower())
        name = f"itemlake_{plain}_{_digest(benchmark, metric)}"
        return name if self.config.model_schema is None else f"{self.config.model_schema}.{name}"


def registered_name(benchmark: str, metric: str) -> str:
    """A name that MLflow would refuse, or that could be another's, gets a hash."""
    parts = [re.sub(r"[^A-Za-z0-9_-]+", "-", part)[:_LONGEST_PART] for part in (benchmark, metric)]
    if parts != [benchmark, metric]:
        parts.append(_digest(benchmark, metric))
    return ".".join(["itemlake", *parts])


def _digest(benchmark: str, metric: str) -> str:
    return hashlib.sha256(repr((benchmark, metric)).encode()).hexdigest()[:8]

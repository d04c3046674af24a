"""The settings that every comparison of one run shares."""

from dataclasses import dataclass

from itemlake.errors import BadInput

REPLICATION = "bbh-study"
_SMALLEST_GROUP = 6


@dataclass(frozen=True)
class Options:
    """The defaults are those of `invariance`."""

    mode: str = "standard"
    fdr: float = 0.05
    min_group: int = 20
    purify: bool = True
    multigroup: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        if self.mode not in ("standard", REPLICATION):
            raise BadInput(f"mode={self.mode!r} is not known. Choose standard or {REPLICATION}.")
        if not 0 < self.fdr < 1 or self.min_group < _SMALLEST_GROUP:
            raise BadInput(f"fdr should lie between 0 and 1, and min_group should be {_SMALLEST_GROUP} or more.")

    @property
    def replicates(self) -> bool:
        """Whether to repeat the BBH study, which takes models as independent and sets none aside."""
        return self.mode == REPLICATION

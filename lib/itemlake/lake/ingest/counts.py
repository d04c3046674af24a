"""What became of an ingest's records."""

from dataclasses import astuple, dataclass


@dataclass
class Counts:
    """The columns of `ingests` that have these names. Its schema describes them."""

    read: int = 0
    inserted: int = 0
    replaced: int = 0
    unchanged: int = 0
    duplicate: int = 0
    missing: int = 0
    quarantined: int = 0
    models: int = 0
    items: int = 0
    unreadable: int = 0
    already_ingested: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*(own + others for own, others in zip(astuple(self), astuple(other), strict=True)))

"""The ingest job, and taking one back."""

from itemlake.lake.ingest.job import IngestReport, ingest

__all__ = ["IngestReport", "ingest"]

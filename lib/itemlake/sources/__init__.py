"""Readers: a path in, Arrow batches in the lake's schema out. Nothing here needs Spark."""

from itemlake.sources.frames import read

__all__ = ["read"]

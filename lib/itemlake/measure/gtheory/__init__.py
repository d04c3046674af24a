"""Generalizability theory and decision studies."""

from itemlake.measure.gtheory.analysis import Generalizability, generalizability

__all__ = ["Generalizability", "generalizability"]

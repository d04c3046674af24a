"""Scores adjusted for the items that a model never met."""

"""Drift: whether items keep their parameters from one cohort of models to another."""

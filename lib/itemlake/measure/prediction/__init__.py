"""Predicting responses that nobody has run, and explaining difficulty."""

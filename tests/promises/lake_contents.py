"""What a lake holds, in a form that a later release can be held to. It uses only the public API."""

import hashlib


def digest(frame):
    """The count of rows and a hash of their values, whatever their order."""
    rows = sorted(repr([_plain(value) for value in row]) for row in frame.astype(object).itertuples(index=False))
    return f"{len(rows)} rows, {hashlib.sha256(repr(rows).encode()).hexdigest()[:16]}"


def _plain(value):
    # A view's sums may differ in their last digits.
    return f"{value:.9g}" if isinstance(value, float) else str(value)

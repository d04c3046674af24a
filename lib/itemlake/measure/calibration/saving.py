"""A fit in an `Archive`: its items, and the scores that it was fitted to. It keeps no item's text and no answer."""

from dataclasses import fields, replace

import numpy as np
import torch

from itemlake.measure.calibration.frozen import FrozenItems
from itemlake.measure.core.archives import Archive
from itemlake.measure.core.responses import Responses
from itemlake.measure.irt.fitting import Fit
from itemlake.measure.irt.priors import Prior


def put_fit(archive: Archive, fit: Fit) -> None:
    responses = fit.responses
    archive.put("frozen", np.frombuffer(FrozenItems.alone(fit).to_bytes(), np.uint8))
    for part in fields(Prior):
        archive.put(f"prior.{part.name}", getattr(fit.solution.prior, part.name).cpu().numpy())
    archive.put("trace", np.array(fit.solution.trace, dtype=float))
    archive.facts |= {"converged": bool(fit.solution.converged), "cautions": list(responses.cautions)}

    archive.put("models", responses.models)
    archive.put("scores", _compact(responses.scores))
    archive.put("attempts", None if responses.attempts is None else _compact(responses.attempts))
    archive.put("index", None if responses.index is None else np.array(responses.index))
    archive.facts["scores_type"] = str(responses.scores.dtype)


def _compact(values: np.ndarray) -> np.ndarray:
    """In half precision where that loses nothing, as with right/wrong scores."""
    with np.errstate(over="ignore"):
        small = values.astype(np.float16)
    return small if np.array_equal(small, values, equal_nan=True) else values


def fit_in(archive: Archive) -> Fit:
    frozen = FrozenItems.from_bytes(archive.arrays["frozen"].tobytes())
    attempts = archive.get("attempts")
    index = archive.get("index")
    responses = Responses(
        models=archive.get("models"),
        items=frozen.items,
        scores=archive.arrays["scores"].astype(archive.facts["scores_type"]),
        attempts=None if attempts is None else attempts.astype(float),
        index=None if index is None else (index[0], index[1]),
        scale=frozen.scale,
        cautions=tuple(archive.facts["cautions"]),
        setups=frozen.setups,
    )
    _require_whole(responses)
    fit = frozen.as_fit(responses)
    prior = Prior(**{part.name: torch.as_tensor(archive.arrays[f"prior.{part.name}"]) for part in fields(Prior)})
    trace = archive.arrays["trace"].tolist()
    return replace(fit, solution=replace(fit.solution, prior=prior, converged=archive.facts["converged"], trace=trace))


def _require_whole(responses: Responses) -> None:
    """Sparse products trust their indices, and a published file is a stranger's."""
    if responses.index is None:
        is_whole = responses.scores.shape == responses.shape
    else:
        sizes = zip(responses.index, responses.shape, strict=True)
        is_whole = all(at.shape == responses.scores.shape and at.min() >= 0 and at.max() < size for at, size in sizes)
    if not is_whole or np.nanmin(responses.scores) < 0 or np.nanmax(responses.scores) > 1:
        raise ValueError("Its scores do not match its models and items.")

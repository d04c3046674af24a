"""Prediction: responses that nobody has run, and what explains difficulty."""

from itemlake.measure.prediction.detection import Detectors, rate_detectors
from itemlake.measure.prediction.explanation import Explanation, explain_difficulty
from itemlake.measure.prediction.outcome import Outcome, best_outcome
from itemlake.measure.prediction.predictor import Predictor, fit_predictor
from itemlake.measure.prediction.skills import Skills, profile_skills

__all__ = [
    "Detectors",
    "Explanation",
    "Outcome",
    "Predictor",
    "Skills",
    "best_outcome",
    "explain_difficulty",
    "fit_predictor",
    "profile_skills",
    "rate_detectors",
]

"""Prediction: responses that nobody has run, and what explains difficulty.

- `predictor` runs `fit_predictor`. `setting` and `features` prepare a `problem`; `averages`, `logistic`, `soft_impute`
  and `towers` hold the predictors; `folds`, `scorecard` and `selection` judge them; `tables` reports.
- `explanation` runs `explain_difficulty`, by `laplace` or `marginal`.
- `skills` runs `profile_skills`, by the `bilinear` loop that the logistic predictors use.
- `detection` runs `rate_detectors`, by `probit`.
"""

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

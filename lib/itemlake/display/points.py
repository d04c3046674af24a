"""Scores as people read them. A point is a hundredth of a metric's scale."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Points:
    """Scores from 0 to 1 are written in points. Those on any other scale keep their own units."""

    are_shares: bool = True

    def score(self, value: float) -> str:
        if pd.isna(value):
            return ""
        return f"{100 * value:.1f}" if self.are_shares else f"{value:.3g}" if abs(value) < 100 else f"{value:,.0f}"

    def change(self, value: float) -> str:
        size = self.score(abs(value))
        if not size.strip("0."):
            return size
        return f"{'+' if value > 0 else '−'}{size}"

    def span(self, low: float, high: float) -> str:
        """Of a change."""
        return "" if pd.isna(low) else f"{self.change(low)} to {self.change(high)}"

    def range(self, low: float, high: float) -> str:
        """Of a score."""
        return "" if pd.isna(low) else f"{self.score(low)} to {self.score(high)}"

    def amount(self, value: float) -> str:
        if not self.are_shares:
            return self.score(abs(value))
        return "under 0.1 points" if 0 < abs(value) < 0.0005 else f"{self.score(abs(value))} points"


def p_text(p_value: float) -> str:
    return "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.2g}"

"""The figures of the sparsity study. All show simulated data, and say so."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_GAP = "Difficulty gap (hardest item less easiest, in logits)"
_RHO = "Rank correlation with the truth"


def draw(conditions: pd.DataFrame, folder: Path) -> list[Path]:
    if conditions["sparsity"].nunique() == 1:
        figures = {"own-pattern": _own_pattern(conditions)}
    else:
        figures = {"heat-maps": _heat_maps(conditions), "power-law": _power_law(conditions)}
    for name, figure in figures.items():
        figure.savefig(folder / f"{name}.png", dpi=110)
    return [folder / f"{name}.png" for name in figures]


def _heat_maps(conditions: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(11, 8), layout="constrained")
    figure.suptitle("How well 10 simulated systems are ranked from 10 items")
    biased, random = (conditions[conditions["mask"] == mask] for mask in ("biased", "random"))
    panels = [
        ("Plain average; strong systems meet hard items", biased, biased["rho_average"], (0.2, 1), "viridis", _RHO),
        ("Item response model; the same cells", biased, biased["rho_irt"], (0.2, 1), "viridis", _RHO),
        ("Plain average; cells missing at random", random, random["rho_average"], (0.2, 1), "viridis", _RHO),
        (
            "What the model gains under biased gaps",
            biased,
            biased["rho_irt"] - biased["rho_average"],
            (0, 0.6),
            "Oranges",
            "Gain in rank correlation",
        ),
    ]
    for axes, (title, rows, values, (low, high), colours, label) in zip(
        figure.subplots(2, 2).flat, panels, strict=True
    ):
        table = rows.assign(value=values).pivot(index="sparsity", columns="gap", values="value")
        mesh = axes.pcolormesh(table.columns, table.index, table.to_numpy(), vmin=low, vmax=high, cmap=colours)
        axes.set(title=title, xlabel=_GAP, ylabel="Share of cells missing")
        figure.colorbar(mesh, label=label)
    return figure


def _one_panel() -> tuple[Figure, Axes]:
    figure = Figure(figsize=(7.5, 4.8), layout="constrained")
    return figure, figure.subplots()


def _power_law(conditions: pd.DataFrame) -> Figure:
    figure, axes = _one_panel()
    biased = conditions[conditions["mask"] == "biased"]
    product = biased["sparsity"] * biased["gap"]
    axes.scatter(product, 1 - biased["rho_average"], s=14, label="Plain average")
    axes.scatter(product, 1 - biased["rho_irt"], s=14, marker="x", label="Item response model")
    line = np.linspace(0, product.max(), 50)
    axes.plot(line, 0.0262 * line**1.833, "k--", label="Published power law, 0.0262 × product^1.833")
    axes.set(
        title="Simulated ranking error under biased gaps",
        xlabel="Share missing × difficulty gap",
        ylabel="1 − rank correlation",
    )
    axes.legend()
    return figure


def _own_pattern(conditions: pd.DataFrame) -> Figure:
    figure, axes = _one_panel()
    for method, name, colour in (("average", "Plain average", "C0"), ("irt", "Item response model", "C1")):
        for mask, gaps, style in (("yours", "your gaps", "o-"), ("random", "gaps unrelated to difficulty", "x--")):
            rows = conditions[conditions["mask"] == mask]
            axes.errorbar(
                rows["gap"],
                rows[f"rho_{method}"],
                rows[f"rho_{method}_margin"],
                fmt=style,
                color=colour,
                label=f"{name}, {gaps}",
            )
    title = f"Simulated scores in your cells ({conditions['sparsity'].iloc[0]:.0%} missing), with 95% intervals"
    axes.set(title=title, xlabel=_GAP, ylabel=_RHO)
    axes.legend()
    return figure

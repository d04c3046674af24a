"""The tables of the capability index, the time horizons and the cost frontier."""

from collections.abc import Iterator, Mapping

import pandas as pd

from itemlake.display import Tables, has
from itemlake.display.cost import amount
from itemlake.report.listings import MOST_MODELS, Listing, formatted, spans_of


def progress_listings(tables: Tables) -> Iterator[Listing]:
    if has(tables, "capability_index"):
        table = tables["capability_index"].sort_values("rank")
        columns = {
            "Capability": formatted(table["theta"], "{:.2f}"),
            "95% interval": spans_of(table, "low", "high", "{:.2f}"),
            "Benchmarks": formatted(table["n_benchmarks"]),
            "Date": formatted(table["date"]),
        }
        yield _of_models("index", "Capability index", table, columns, "The intervals are for other benchmarks.")
    if has(tables, "time_horizons"):
        table = tables["time_horizons"].sort_values("minutes_50", ascending=False)
        columns = {
            "Minutes at 50%": formatted(table["minutes_50"], "{:,.1f}"),
            "95% interval": spans_of(table.fillna({"high": float("inf")}), "low", "high", "{:,.1f}"),
            "Minutes at 80%": formatted(table["minutes_80"], "{:,.1f}"),
            "Extrapolated": table["extrapolated"].map({True: "yes", False: ""}),
        }
        yield _of_models("horizons", "Time horizons", table, columns, "The minutes are those that a person needs.")
    if has(tables, "cost_frontier"):
        table = tables["cost_frontier"].sort_values(["on_frontier", "score"], ascending=False)
        prices = table[["cost", "cost_per_solved"]].map(amount, na_action="ignore", spent=table["spent"].iloc[0])
        columns = {
            "Score": formatted(table["score"], "{:.1%}"),
            "An item": formatted(prices["cost"]),
            "A solved item": formatted(prices["cost_per_solved"]),
            "Costs known": formatted(table["cost_coverage"], "{:.0%}"),
            "Chance of the frontier": formatted(table["frontier_probability"], "{:.0%}"),
        }
        yield _of_models("cost", "Cost", table, columns, "The frontier comes first.")


def _of_models(name: str, title: str, table: pd.DataFrame, columns: Mapping[str, pd.Series], note: str) -> Listing:
    cells = pd.DataFrame({"Model": table["model"], **columns}).head(MOST_MODELS)
    is_prose = {heading: heading == "Model" for heading in cells}
    return Listing(name, title, "progress", is_prose, cells.to_numpy().tolist(), note)

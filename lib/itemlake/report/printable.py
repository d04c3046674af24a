"""A benchmark's reliability on one page, to print."""

import base64

from itemlake.display import has
from itemlake.display.catalogue import charts_of
from itemlake.report.folder import Site
from itemlake.report.subjects import Subject
from itemlake.report.topics import Found

_CHARTS = ("components", "decision_study")


def add_printable(site: Site, subject: Subject, found: Found) -> str | None:
    """Returns the page's name, if there is one."""
    tables = found.tables
    if site.is_one_file or not has(tables, "reliability_decisions"):
        return None
    from itemlake.display.charts import image

    figures = []
    for chart in charts_of(tables):
        if chart.name in _CHARTS:
            content, reading = image(chart, tables, "svg")
            figures.append({"title": chart.title, "svg": base64.b64encode(content).decode(), "reading": reading})
    name = f"{subject.stem}-reliability.html"
    site.add_page(
        name,
        "reliability.html",
        subject=subject,
        origin=found.origins["study_designs"],
        figures=figures,
        decisions=tables["reliability_decisions"].sort_values("decision").to_dict("records"),
        designs=tables["study_designs"].query("kind != 'grid'").to_dict("records"),
    )
    return name

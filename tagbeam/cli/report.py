"""tagbeam report"""

from argparse import Namespace

from tagbeam.pipeline.system.storage import Location
from tagbeam.report.overview import read_overview
from tagbeam.report.page import render
from tagbeam.schemas.errors import TagbeamError
from tagbeam.terminal import show, table


def report(arguments: Namespace) -> None:
    overview = read_overview(arguments.output)
    show("\n".join(overview.notes()))
    for model in overview.models:
        rows = [
            [
                entry.label,
                ", ".join(text[:24] for text, _ in entry.commonest[:4]),
                f"{entry.count:,}",
                f"{entry.mean_score:.2f}",
            ]
            for entry in model.labels
        ]
        show("\n" + table([[model.name, "commonest", "spans", "mean score"], *rows], left=2))
    page = Location.parse(arguments.html) if arguments.html else Location.parse(arguments.output) / "_report.html"
    if not arguments.html and page.is_file() and b"<title>tagbeam report" not in page.read():
        raise TagbeamError(f"tagbeam did not write {page}. Put the report elsewhere with --html.")
    page.write(render(overview).encode())
    show(f"\nWrote {page}")

"""tagbeam report"""

from argparse import Namespace

from tagbeam.pipeline.job.output_folder import OutputFolder
from tagbeam.pipeline.system.storage import Location
from tagbeam.report.markup import is_someone_elses
from tagbeam.report.overview import read_overview
from tagbeam.report.page import render
from tagbeam.schemas.errors import TagbeamError
from tagbeam.terminal import show, table


def report(arguments: Namespace) -> None:
    overview = read_overview(arguments.output)
    show("\n".join([*overview.notes(), *(f"  {fault}" for fault in overview.faults)]))
    show("\n" + table(list(map(list, overview.facts().items())), left=2))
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
    page = (
        Location.parse(arguments.html) if arguments.html else OutputFolder(Location.parse(arguments.output)).report_file
    )
    if not arguments.html and is_someone_elses(page):
        raise TagbeamError(f"tagbeam did not write {page}. Put the report elsewhere with --html.")
    page.write(render(overview).encode())
    show(f"\nWrote {page}")

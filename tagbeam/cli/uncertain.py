"""tagbeam uncertain"""

from argparse import Namespace

from tagbeam.report.tool_imports import label_studio_setup
from tagbeam.report.uncertain import uncertain as pick_tasks
from tagbeam.terminal import show


def uncertain(arguments: Namespace) -> None:
    out = arguments.out or f"uncertain.{'jsonl' if arguments.tool == 'doccano' else 'json'}"
    options = {name: getattr(arguments, name) for name in ("rows", "tool", "spans", "exclude", "overwrite")}
    tasks = pick_tasks(arguments.output, out, **options)
    fewer = "; the others are duplicates or have no span in doubt" * (len(tasks) < arguments.rows)
    show(f"Wrote {len(tasks):,} rows to {out}{fewer}.")
    if arguments.tool == "doccano":
        show("Import it as JSONL into a sequence labeling project. Train on an export of the approved documents.")
    else:
        show("Import it into a project with this labeling interface, and train on the export.\n")
        show(label_studio_setup(tasks))

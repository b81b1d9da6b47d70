"""tagbeam evaluate and tagbeam score"""

import json
from argparse import Namespace

from tagbeam.pipeline.annotators.onnx_model import OnnxModel
from tagbeam.pipeline.system.storage import Location
from tagbeam.report.markup import is_someone_elses
from tagbeam.report.mistakes_page import render_mistakes
from tagbeam.schemas.errors import TagbeamError
from tagbeam.terminal import say, show, table
from tagbeam.training.data.options import Say
from tagbeam.training.data.reader import Reader
from tagbeam.training.scoring import evaluation
from tagbeam.training.scoring.scores import Counts, Scores


def reader_for(arguments: Namespace, tell: Say) -> Reader:
    return Reader(
        arguments.encoding, arguments.tag_column, arguments.column, tell, arguments.tag_names, arguments.offsets
    )


def evaluate(arguments: Namespace) -> None:
    if arguments.html and is_someone_elses(Location.parse(arguments.html)):
        raise TagbeamError(f"tagbeam did not write {arguments.html}. Name another file with --html.")
    model = OnnxModel.load(arguments.model, arguments.device)
    reader = reader_for(arguments, say)
    trial = evaluation.try_model(model, reader.corpus(arguments.file, model.tokenizer))
    scores = trial.scores()
    if unknown := [label for label in scores.by_label if label not in model.tag_set.labels]:
        say(f"The model has no {', '.join(unknown)}. These count as misses.")
    if arguments.html:
        page = render_mistakes(trial, f"{arguments.model} on {arguments.file.name}")
        Location.parse(arguments.html).write(page.encode())
        say(f"Wrote {arguments.html}")
    _print(scores, arguments.json)


def score(arguments: Namespace) -> None:
    _print(
        evaluation.score_file(arguments.file, arguments.encoding, arguments.task, arguments.error_tag), arguments.json
    )


def _print(scores: Scores, as_json: bool) -> None:
    if as_json:
        print(json.dumps(scores.to_json()))
        return

    def row(label: str, counts: Counts) -> list[str]:
        shares = (counts.precision, counts.recall, counts.f_score(), counts.f_score(0.5))
        return [label, *(f"{share:.2f}" for share in shares), *map(str, (counts.gold, counts.found, counts.correct))]

    head = ["", "precision", "recall", "F1", "F0.5", "gold", "found", "correct"]
    show(table([head, *(row(*pair) for pair in scores.by_label.items()), row("all", scores.total)]))
    show(f"\nAccuracy {scores.accuracy:.2f} over {scores.tokens} tokens.")
    if scores.confusions:
        confusions = [[gold, found, str(count)] for gold, found, count in scores.confusions]
        show("\nCommonest confusions:\n" + table([["gold", "predicted", "count"], *confusions], left=2))

"""tagbeam check"""

from argparse import Namespace

from tagbeam.schemas.model_info import TokenizerSettings
from tagbeam.terminal import show
from tagbeam.training.data.checks import CorpusFacts
from tagbeam.training.data.reader import Reader
from tagbeam.training.data.tokenizer_fit import fit_tokenizer
from tagbeam.training.data.vectors import coverage_note, read_vectors


def check(arguments: Namespace) -> None:
    reader = Reader(arguments.encoding, arguments.tag_column, arguments.column, show)
    sources = {path: reader.read(path) for path in [*arguments.files, *filter(None, [arguments.dev])]}
    tokenizer = fit_tokenizer(list(sources.values())[:1], TokenizerSettings())
    vectors = read_vectors(arguments.vectors) if arguments.vectors else None
    train = None
    for path, source in sources.items():
        task, error_tag = (
            (train.tag_set.task, train.tag_set.error_tag) if train else (arguments.task, arguments.error_tag)
        )
        facts = CorpusFacts(reader.tokenized(source, path, tokenizer), task, error_tag)
        lines = [*facts.description(), *([coverage_note(vectors, facts.corpus.sentences())] if vectors else [])]
        problems = [*facts.problems(), *(facts.against(train) if train else [])]
        lines += [f"Warning: {problem}" for problem in problems] or ["The tags look right."]
        show("\n  ".join([str(path), *lines]))
        train = train or facts

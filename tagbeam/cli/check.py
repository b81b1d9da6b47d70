"""tagbeam check"""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from tagbeam.cli.scores import reader_for
from tagbeam.schemas.model_info import TokenizerSettings
from tagbeam.terminal import show
from tagbeam.training.data.checks import CorpusFacts
from tagbeam.training.data.tokenizer_fit import fit_tokenizer
from tagbeam.training.data.vectors import coverage_note, read_vectors


def check(arguments: Namespace) -> None:
    doubts: dict[Path, list[str]] = {path: [] for path in [*arguments.files, *filter(None, [arguments.dev])]}
    readers = {path: replace(reader_for(arguments, show), on_doubt=doubts[path].append) for path in doubts}
    sources = {path: reader.read(path) for path, reader in readers.items()}
    tokenizer = fit_tokenizer(list(sources.values())[:1], TokenizerSettings())
    vectors = read_vectors(arguments.vectors) if arguments.vectors else None
    train = None
    for path, source in sources.items():
        task, error_tag = (
            (train.tag_set.task, train.tag_set.error_tag) if train else (arguments.task, arguments.error_tag)
        )
        facts = CorpusFacts(readers[path].tokenized(source, path, tokenizer), task, error_tag)
        lines = [*facts.description(), *([coverage_note(vectors, facts.corpus.sentences())] if vectors else [])]
        problems = [*doubts[path], *facts.problems(), *(facts.against(train) if train else [])]
        lines += [f"Warning: {problem}" for problem in problems] or ["The tags look right."]
        show("\n  ".join([str(path), *lines]))
        train = train or facts

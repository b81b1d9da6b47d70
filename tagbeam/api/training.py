"""The Python API for training and distilling."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Unpack

from tagbeam.api.starting_points import StartingPoints
from tagbeam.api.training_keywords import PathLike, TrainingKeywords
from tagbeam.export.to_onnx import to_onnx
from tagbeam.pipeline.sources.scanned import Reading
from tagbeam.pipeline.system.onnx_sessions import Device, onnxruntime
from tagbeam.schemas.errors import TagbeamError, explaining_extras
from tagbeam.schemas.model_info import ONNX_FILE, TokenizerSettings
from tagbeam.schemas.tags import Task
from tagbeam.terminal import progress_bar, say
from tagbeam.training.data.corpus import Corpus
from tagbeam.training.data.dataset import DataOptions, load_dataset
from tagbeam.training.data.reader import Reader
from tagbeam.training.data.renaming import Renaming
from tagbeam.training.distill.teacher_labels import teach
from tagbeam.training.distill.teachers import Panel, load_teacher
from tagbeam.training.distill.unlabelled_text import read_sentences
from tagbeam.training.fit.run import Run, training_device
from tagbeam.training.fit.run_folder import check_folder
from tagbeam.training.fit.settings import Settings, choose_settings, preset_name, read_config

_TEACHER_CACHE = "teacher-labels"
_DISTILLING_TOKENS = 20_000_000  # over all epochs, unless the user says how many


def train(files: PathLike | Sequence[PathLike], out: PathLike, **options: Unpack[TrainingKeywords]) -> Path:
    """`tagbeam train` as a function; the keywords are its options. Returns the model folder, ready to `load`."""
    return _Training(out, options).run(_paths(files))


def distill(
    source: PathLike,
    out: PathLike,
    *,
    teacher: PathLike | Sequence[PathLike],
    gold: PathLike | Sequence[PathLike] = (),
    limit: int | None = None,
    input: str | None = None,
    lines: bool = False,
    **options: Unpack[TrainingKeywords],
) -> Path:
    """`tagbeam distill` as a function. Further keywords are those of `train`."""
    if limit is not None and limit < 1:
        raise TagbeamError(f"--limit must be at least 1, not {limit}.")
    training = _Training(out, options)
    for path in [*_paths(gold), *_paths(training.options.dev or ())]:
        replace(training.reader, say=lambda _: None).read(path)  # a faulty file should not wait for the teacher
    with explaining_extras():
        teachers = [load_teacher(name, training.options.device) for name in _listed(teacher)]
    renamed = [
        {label: training.renaming.name(str(name), label) for label in loaded.tag_set.labels}
        for name, loaded in zip(_listed(teacher), teachers, strict=True)
    ]
    panel = Panel(teachers, renamed)
    training.options.task, training.options.error_tag = panel.tag_set.task, panel.tag_set.error_tag

    tokenizer = panel.teachers[0].tokenizer
    reading = Reading([training.options.column], lines, training.options.encoding)
    sentences = read_sentences(str(source), training.out, reading, input, limit, tokenizer)
    say(f"The teacher labels {len(sentences):,} sentences ({len(sentences.tokens):,} tokens); its answers are cached.")
    with progress_bar("Teaching", len(sentences)) as show:
        corpus = teach(panel, sentences, training.out / _TEACHER_CACHE, lambda done: show(done, f"{done:,} sentences"))
    if not {"epochs", "config"} & options.keys():
        usual = training.settings_for(panel.tag_set.task).epochs
        training.given["epochs"] = min(usual, max(3, _DISTILLING_TOKENS // len(sentences.tokens)))
    return training.run(_paths(gold), corpus, tokenizer)


def _listed(names: PathLike | Sequence[PathLike]) -> Sequence[PathLike]:
    return [names] if isinstance(names, str | Path) else names


def _paths(names: PathLike | Sequence[PathLike]) -> list[Path]:
    return [Path(name) for name in _listed(names)]


@dataclass
class _Options:
    """The keywords that are not settings."""

    dev: PathLike | None = None
    vectors: PathLike | None = None
    pieces: PathLike | None = None
    preset: str | None = None
    config: PathLike | None = None
    init: PathLike | None = None
    rename: Sequence[str] | str = ()
    task: Task | None = None
    error_tag: str | None = None
    tag_column: int | str | None = None
    tag_names: str | Sequence[str] | None = None
    offsets: str | None = None
    column: str = "text"
    encoding: str = "utf-8"
    device: Device = "auto"
    overwrite: bool = False


class _Training:
    """Checks and loads what it can before any long work starts."""

    def __init__(self, out: PathLike, keywords: Mapping[str, Any]) -> None:
        names = {option.name for option in fields(_Options)}
        self.options = options = _Options(**{name: value for name, value in keywords.items() if name in names})
        onnxruntime()  # for the export at the end
        if "://" in str(out):
            raise TagbeamError(f"Training writes to a local folder, not {out}. Copy the model there afterwards.")
        if options.task not in (None, "spans", "tokens", "errors"):
            raise TagbeamError(f"The task must be spans, tokens or errors, not {options.task!r}.")
        self.points = StartingPoints(options.init, options.vectors, options.pieces)
        self.out, self.device = Path(out), training_device(options.device)
        check_folder(self.out)
        self.reader = Reader(
            options.encoding, options.tag_column, options.column, say, options.tag_names, options.offsets
        )
        self.renaming = Renaming(options.rename)
        self.config = read_config(Path(options.config) if options.config else None)
        self.tuned = self.points.from_model(self.renaming)
        self.init = self.tuned.init if self.tuned else None
        self.given = {name: value for name, value in keywords.items() if name not in names}
        self.settings_for(options.task)

    def settings_for(self, task: Task | None, unmarked: bool = False) -> Settings:
        inherited = Settings(**self.init.settings) if self.init else None
        return choose_settings(self.options.preset, self.config, self.given, inherited, task, unmarked)

    def run(self, files: list[Path], taught: Corpus | None = None, tokenizer: TokenizerSettings | None = None) -> Path:
        options = self.options
        dev, inherited = Path(options.dev) if options.dev else None, self.init.info if self.init else None
        if not self.settings_for(None).fit_tokenizer:
            tokenizer = tokenizer or (inherited.tokenizer if inherited else TokenizerSettings())
        reading = DataOptions(self.reader, self.renaming, options.task, options.error_tag, inherited, tokenizer)
        data = load_dataset(files, dev, reading, taught)
        settings = self.settings_for(data.tag_set.task, data.unmarked is not None)
        start = self.tuned or self.points.from_vectors(preset_name(options.preset, self.config), settings)
        with progress_bar("Training", settings.epochs) as show:
            Run(data, settings, self.out, self.device, start, options.overwrite, say, show).execute()
        to_onnx(self.out, self.out / ONNX_FILE)
        say(f"Saved {self.out}. Label with: tagbeam label INPUT OUTPUT -m {self.out.absolute()}")
        return self.out

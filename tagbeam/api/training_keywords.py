"""The keywords of `train` and `distill`, for type checkers and editors. `tagbeam train --help` explains each."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from tagbeam.pipeline.system.onnx_sessions import Device
from tagbeam.schemas.tags import Task

PathLike = str | Path


class SettingKeywords(TypedDict, total=False):
    features: str
    crf: bool
    constrained: bool
    transition_tags: int
    byte_size: int
    byte_units: int
    affixes: int
    word_size: int
    word_units: int
    mixer_size: int
    summary_size: int
    summary_norm: bool
    tanh_size: int
    neighbours: bool
    spelling_gate: bool
    tuned_words: int
    new_words: int
    vector_bytes: int
    compounds: bool
    lower_fallback: bool
    byte_dropout: float
    input_dropout: float
    mixer_dropout: float
    recurrent_dropout: float
    output_dropout: float
    unknown_rate: float
    spelling_dropout: float
    max_vectors: int
    fit_tokenizer: bool
    epochs: int
    patience: int
    batch_sentences: int
    least_steps: int
    optimiser: str
    learning_rate: float
    weight_decay: float
    schedule: str
    clip: float
    average: bool
    bfloat16: bool
    seed: int
    mention_swap: float
    made_up_errors: float
    recase_rate: float
    consistency: float
    lm_weight: float
    calibrate: bool
    skim: bool
    row_context: bool
    keep_unmarked: bool


class TrainingKeywords(SettingKeywords, total=False):
    dev: PathLike | None
    vectors: PathLike | None
    pieces: PathLike | None
    preset: str | None
    config: PathLike | None
    init: PathLike | None
    rename: Sequence[str] | str
    task: Task | None
    error_tag: str | None
    tag_column: int | str | None
    tag_names: str | Sequence[str] | None
    offsets: str | None
    column: str
    encoding: str
    device: Device
    overwrite: bool

"""Every setting of a training run, and the presets."""

import difflib
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from tagbeam.schemas.errors import TagbeamError
from tagbeam.training.data.text_files import read_text
from tagbeam.training.network.settings import LATER_SETTINGS, SHAPE, NetworkSettings, setting, share

_FINE_TUNING_RATE, _FINE_TUNING_EPOCHS = 0.002, 10
_KEEPING_STEPS = 30  # fewer, where the data leaves labels unmarked
_KEEPING_DROPOUT = {"input_dropout": 0.3, "unknown_rate": 0.15}  # or a new label's few words are learned by heart
_FIRST_SETTINGS = (
    *("features", "crf", "constrained", "byte_size", "byte_units", "word_size", "word_units", "mixer_size"),
    *("tanh_size", "spelling_gate", "max_vectors", "tuned_words", "new_words", "lower_fallback", "fit_tokenizer"),
    *("epochs", "patience", "batch_sentences", "least_steps", "optimiser", "learning_rate", "schedule", "clip"),
    *("average", "bfloat16", "seed", "byte_dropout", "input_dropout", "mixer_dropout", "recurrent_dropout"),
    *("output_dropout", "unknown_rate", "spelling_dropout", "mention_swap", "made_up_errors", "recase_rate"),
    *("consistency", "lm_weight", "calibrate"),
)


@dataclass(frozen=True)
class Settings(NetworkSettings):
    """The defaults are the default recipe."""

    max_vectors: int = setting(0, "keep only the first N pretrained vectors; 0 for all")
    fit_tokenizer: bool = setting(True, "adapt the tokenizer for raw text to the training data's tokens")

    epochs: int = setting(28, "passes over the training data", least=1)
    patience: int = setting(0, "stop after N epochs without a better dev score; 0 for never")
    batch_sentences: int = setting(64, "sentences in a step", least=1)
    least_steps: int = setting(100, "on small data, shrink batches until an epoch has N steps")
    optimiser: str = setting("adam", "the optimiser", choices=("adam", "adadelta"))
    learning_rate: float = setting(0.003, "the highest learning rate")
    weight_decay: float = setting(0.1, "with adam, each step shrinks the weights by this times the learning rate")
    schedule: str = setting("cooldown", "how the rate falls", choices=("cooldown", "inverse", "constant"))
    clip: float = setting(5.0, "largest gradient norm; 0 for no limit")
    average: bool = setting(True, "score and keep a running average of the weights, which is steadier on dev")
    bfloat16: bool = setting(True, "train in bfloat16 on CPUs that have it")
    seed: int = setting(1, "the random seed", most=2**32)

    mention_swap: float = share(0.15, "share of entities swapped for another of their type in each epoch")
    made_up_errors: float = share(0.0, "error detection: chance of each kind of made-up error at a right token")
    recase_rate: float = share(0.0, "share of sentences put in upper or lower case in each epoch")
    consistency: float = setting(0.0, "weight of the agreement between two dropout passes (R-Drop); 0 for one pass")
    lm_weight: float = setting(0.1, "weight of the language-model loss")
    calibrate: bool = setting(True, "fit the scores' temperature, and the error threshold, on dev")
    skim: bool = setting(True, "label faster by reading only near words that may be in a span, if dev shows no loss")
    row_context: bool = setting(True, "let a clear name settle its other mentions in a row, if dev shows a gain")
    keep_unmarked: bool = setting(True, "take a label that a file never uses as unknown there, and not as absent")

    def digested(self) -> dict[str, Any]:
        """What identifies a run: the first settings in their order, and later ones only where they change something."""
        later = {name: value for name, before in LATER_SETTINGS.items() if (value := getattr(self, name)) != before}
        if not self.summary_size:
            later.pop("summary_norm", None)
        return {name: getattr(self, name) for name in _FIRST_SETTINGS} | later

    def rate_at(self, epochs_done: float) -> float:
        if self.schedule == "inverse":
            return self.learning_rate / (1 + 0.05 * int(epochs_done))
        if self.schedule == "cooldown":  # flat, then falling to zero over the second half
            return self.learning_rate * min(1.0, 2 * (1 - epochs_done / self.epochs))
        return self.learning_rate


# Our own additions, which neither paper has.
_NO_EXTRAS = {
    "constrained": False,
    "transition_tags": 1000,
    "average": False,
    "lower_fallback": False,
    "compounds": False,
    "bfloat16": False,
    "calibrate": False,
    "skim": False,
    "row_context": False,
    "keep_unmarked": False,
    "least_steps": 0,
    "clip": 0.0,
    "mixer_size": 0,
    "mixer_dropout": 0.3,
    "recurrent_dropout": 0.0,
    "spelling_dropout": 0.0,
    "unknown_rate": 0.0,
    "mention_swap": 0.0,
    "made_up_errors": 0.0,
    "recase_rate": 0.0,
    "weight_decay": 0.0,
    "byte_size": 50,
}

# Beneath any preset when the task is error detection, where hiding a word would hide its error.
ERROR_DEFAULTS: dict[str, Any] = {
    "crf": False,
    "byte_units": 48,
    "word_units": 96,
    "mixer_size": 128,
    "tanh_size": 64,
    "epochs": 20,
    "average": False,
    "mixer_dropout": 0.3,
    "tuned_words": 20_000,
    "unknown_rate": 0.0,
    "spelling_dropout": 0.0,
    "lm_weight": 0.3,
    "input_dropout": 0.25,
    "output_dropout": 0.15,
    "recurrent_dropout": 0.1,
    "learning_rate": 0.006,
    "weight_decay": 0.0,
    "made_up_errors": 0.05,
}

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    # Tables for the neighbouring words make up for a narrow word LSTM, which is also held back less.
    "fast": {
        "word_units": 16,
        "byte_units": 16,
        "mixer_size": 160,
        "summary_size": 64,
        "learning_rate": 0.003,
        "tanh_size": 48,
        "neighbours": True,
        "mixer_dropout": 0.2,
        "output_dropout": 0.1,
        "recurrent_dropout": 0.05,
        "lm_weight": 0.0,
    },
    # Akhundov, Trautmann and Groh 2018
    "paper": _NO_EXTRAS
    | {
        "crf": True,
        "tanh_size": 0,
        "byte_units": 64,
        "word_units": 128,
        "tuned_words": 0,
        "new_words": 0,
        "epochs": 100,
        "batch_sentences": 8,
        "optimiser": "adam",
        "learning_rate": 0.001,
        "schedule": "inverse",
        "byte_dropout": 0.5,
        "input_dropout": 0.5,
        "output_dropout": 0.5,
        "lm_weight": 0.0,
    },
    # Rei 2017
    "rei": _NO_EXTRAS
    | {
        "byte_units": 200,
        "word_size": 300,
        "word_units": 200,
        "tanh_size": 50,
        "spelling_gate": True,
        "tuned_words": 1_000_000,
        "new_words": 1_000_000,
        "epochs": 200,
        "patience": 7,
        "batch_sentences": 64,
        "optimiser": "adadelta",
        "learning_rate": 1.0,
        "schedule": "constant",
        "byte_dropout": 0.0,
        "input_dropout": 0.5,
        "output_dropout": 0.0,
        "lm_weight": 0.1,
    },
}


PUBLISHED = ("paper", "rei")  # these start from no vectors but the user's


def preset_name(preset: str | None, config: Mapping[str, Any]) -> str:
    name = str(preset or config.get("preset", "default"))
    if name not in PRESETS:
        raise TagbeamError(f"There is no preset {name!r}. Choose one of {', '.join(PRESETS)}.")
    return name


def choose_settings(
    preset: str | None,
    config: Mapping[str, Any],
    given: Mapping[str, Any],
    inherited: Settings | None = None,
    task: str | None = None,
    unmarked: bool = False,
) -> Settings:
    """Flags win over the TOML file, the file over the preset, and the preset over the model being fine-tuned."""
    from_file = {name: value for name, value in config.items() if name != "preset"}
    chosen = PRESETS[preset_name(preset, config)] | from_file | dict(given)
    names = [entry.name for entry in fields(Settings)]
    for name in chosen.keys() - names:
        close = difflib.get_close_matches(name, names, 1)
        raise TagbeamError(f"There is no setting {name!r}." + "".join(f" Did you mean {match!r}?" for match in close))
    if inherited is None:
        return Settings(**(ERROR_DEFAULTS if task == "errors" else {}) | chosen)

    for name in SHAPE:
        if chosen.get(name, getattr(inherited, name)) != getattr(inherited, name):
            raise TagbeamError(f"--init keeps the network's shape, so {name} stays {getattr(inherited, name)!r}.")
    keeping = chosen.setdefault("keep_unmarked", True) and unmarked
    if inherited.optimiser == "adam":
        chosen.setdefault("learning_rate", min(inherited.learning_rate, _FINE_TUNING_RATE))
    chosen.setdefault("weight_decay", 0.0)  # it would wear away what the new data does not teach again
    if keeping:
        chosen.setdefault("least_steps", min(inherited.least_steps, _KEEPING_STEPS))
        for name, least in _KEEPING_DROPOUT.items():
            chosen.setdefault(name, max(getattr(inherited, name), least))
    chosen.setdefault("epochs", max(inherited.epochs, _FINE_TUNING_EPOCHS))
    return replace(inherited, **chosen)


def read_config(path: Path | None) -> dict[str, Any]:
    try:
        stored = tomllib.loads(read_text(path, "utf-8")) if path else {}
    except tomllib.TOMLDecodeError as error:
        raise TagbeamError(f"{path} is not valid TOML: {error}.") from None
    return {name.replace("-", "_"): value for name, value in stored.items()}

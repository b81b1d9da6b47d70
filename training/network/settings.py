"""The settings that the network itself reads."""

from dataclasses import dataclass, field, fields
from typing import Any

from tagbeam.schemas.errors import TagbeamError

MOST_AFFIXES = 65_535  # the export numbers them in 16 bits


def setting(default: Any, meaning: str, *, choices: tuple[str, ...] = (), least: float = 0, most: float = 1e9) -> Any:
    return field(default=default, metadata={"help": meaning, "choices": choices, "range": (least, most)})


def share(default: float, meaning: str) -> Any:
    return setting(default, meaning, most=0.99)


@dataclass(frozen=True)
class NetworkSettings:
    features: str = setting("both", "what describes a word", choices=("both", "word", "byte"))
    crf: bool = setting(True, "score whole tag sequences; without it each token takes its best tag")
    constrained: bool = setting(True, "let the CRF forbid illegal tag sequences and score sentence edges")
    transition_tags: int = setting(
        48, "with more than N tags the CRF learns no transitions and only forbids illegal ones, which labels faster"
    )
    byte_size: int = setting(32, "length of a byte's vector", least=1, most=1024)
    byte_units: int = setting(32, "byte LSTM units in each direction", least=1, most=1024)
    affixes: int = setting(
        0,
        "spell words by the N commonest prefixes, suffixes and shapes, not by bytes; --init adds N",
        most=MOST_AFFIXES,
    )
    word_size: int = setting(64, "length of a word's vector when there are no pretrained ones", least=1, most=1024)
    word_units: int = setting(64, "word LSTM units in each direction", least=1, most=1024)
    mixer_size: int = setting(
        192, "ReLU features to derive from each word's vector and spelling; 0 for none", most=4096
    )
    summary_size: int = setting(0, "squeeze a word's features to N before the word LSTM; 0 for all", most=1024)
    summary_norm: bool = setting(True, "give that summary a mean of 0 and a variance of 1, which trains better")
    tanh_size: int = setting(64, "size of a tanh layer before the tags; 0 for none", most=1024)
    neighbours: bool = setting(False, "let each word speak directly about its own tag and those of the words beside it")
    spelling_gate: bool = setting(False, "mix spelling and word vector through a gate, with a cosine loss")

    tuned_words: int = setting(1000, "fine-tune the pretrained vectors of the N commonest training words")
    new_words: int = setting(20_000, "learn vectors for up to N repeated training words that have none")
    vector_bytes: int = setting(0, "compress each pretrained vector to at most N bytes; 0 for a byte a number")
    compounds: bool = setting(True, "give a Chinese or Japanese character the vector of the word that it lies in")
    lower_fallback: bool = setting(True, "look a word up in lower case if cased vectors lack it")

    byte_dropout: float = share(0.2, "dropout on byte vectors, or on affixes")
    input_dropout: float = share(0.2, "dropout on a word's features")
    mixer_dropout: float = share(0.4, "dropout after the mixer")
    recurrent_dropout: float = share(0.2, "dropout on the word LSTM's recurrent weights")
    output_dropout: float = share(0.3, "dropout after the word LSTM")
    unknown_rate: float = share(0.15, "share of tokens whose word vector is swapped for the unknown one")
    spelling_dropout: float = share(0.15, "share of tokens whose spelling is hidden")

    def __post_init__(self) -> None:
        for entry in fields(self):
            value, kind = getattr(self, entry.name), type(entry.default)
            choices, (least, most) = entry.metadata["choices"], entry.metadata["range"]
            if type(value) is not kind and (kind, type(value)) != (float, int):
                raise TagbeamError(f"{entry.name} must be of type {kind.__name__}, not {value!r}.")
            if choices and value not in choices:
                raise TagbeamError(f"{entry.name} must be one of {', '.join(choices)}, not {value!r}.")
            if not choices and not least <= value <= most:
                raise TagbeamError(f"{entry.name} must lie between {least:g} and {most:g}, not {value!r}.")
        if self.spelling_gate and self.features != "both":
            raise TagbeamError("The spelling gate mixes word and byte features, so it needs features = both.")


# The settings that shape the network, which fine-tuning cannot change.
SHAPE = (
    *("features", "crf", "constrained", "byte_size", "byte_units"),
    *("word_size", "word_units", "mixer_size", "tanh_size", "neighbours", "spelling_gate"),
    *("summary_size", "summary_norm", "vector_bytes", "compounds"),
)

# Settings that came after the first stored models, with the values that those were trained with.
# Every new setting belongs here, so that stored models load and their runs' digests still match.
LATER_SETTINGS: dict[str, Any] = {
    "neighbours": False,
    "transition_tags": 1000,
    "skim": False,
    "row_context": False,
    "keep_unmarked": False,
    "affixes": 0,
    "summary_size": 0,
    "vector_bytes": 0,
    "compounds": False,
    "summary_norm": False,
    "weight_decay": 0.0,
}

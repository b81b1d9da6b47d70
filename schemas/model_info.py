"""What a stored model says about itself, in its folder and in its ONNX file."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.excerpts import Skimming
from tagbeam.schemas.model_input import Lookup, Vocabulary
from tagbeam.schemas.row_context import RowContext
from tagbeam.schemas.tags import TagSet
from tagbeam.schemas.tokenizer_settings import TokenizerSettings as TokenizerSettings

MODEL_FORMAT = 2
INFO_KEY, VOCABULARY_KEY, PIECES_KEY = "tagbeam", "vocabulary", "pieces"  # in the ONNX file's metadata
TRAINING_KEY = "training"  # there too: what fine-tuning needs besides
ONNX_FILE = "model.onnx"  # in a model folder
OUTPUTS = ("tags", "marginals", "conditionals")
INTEREST_OUTPUT = "interest"
TABLE_OUTPUT, TABLE_INPUT = "table_{}", "known_{}"
# Optional inputs that run half of the graph, in the form that suits a CPU: words to tables, or tables to tags.
WORDS_ALONE, TOKENS_ALONE = "words_alone", "tokens_alone"

# Constants of the network that PyTorch and the ONNX graph share.
SEPARATOR_WEIGHT = -1e4  # closes an LSTM's input and forget gates completely
FORBIDDEN = -1e9  # the score of an impossible tag or transition
SCORE_LIMIT = 80.0  # tag scores are clipped here, so that their exponentials fit float32


@dataclass(frozen=True)
class ModelInfo:
    tag_set: TagSet
    lookup: Lookup
    tokenizer: TokenizerSettings = field(default_factory=TokenizerSettings)
    skimming: Skimming | None = None
    context: RowContext | None = None
    affixes: bool = False  # these two as in `Vocabulary`
    compounds: bool = False

    def vocabulary(self, words: str, pieces: str) -> Vocabulary:
        """From their stored texts."""
        return replace(Vocabulary.from_text(words, self.lookup, pieces), affixes=self.affixes, compounds=self.compounds)

    def to_json(self) -> dict[str, Any]:
        return {
            "format": MODEL_FORMAT,
            "task": self.tag_set.task,
            "tags": list(self.tag_set.names),
            "error_tag": self.tag_set.error_tag,
            "lookup": self.lookup,
            "tokenizer": asdict(self.tokenizer),
            "skimming": self.skimming and asdict(self.skimming),
            "context": self.context and asdict(self.context),
            "affixes": self.affixes,
            "compounds": self.compounds,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any], source: str) -> "ModelInfo":
        if stored["format"] > MODEL_FORMAT:
            raise TagbeamError(
                f"{source} has model format {stored['format']}, and this tagbeam reads up to {MODEL_FORMAT}. "
                "Upgrade tagbeam."
            )
        tag_set = TagSet(stored["task"], tuple(stored["tags"]), stored["error_tag"])
        skimming = Skimming(**stored["skimming"]) if stored.get("skimming") else None
        context = RowContext(vote["weight"], tuple(vote["parts"])) if (vote := stored.get("context")) else None
        tokenizer = TokenizerSettings.from_json(stored["tokenizer"])
        switches = (stored.get(name, False) for name in ("affixes", "compounds"))
        return cls(tag_set, stored["lookup"], tokenizer, skimming, context, *switches)

"""What a run starts from: a model to fine-tune, or vectors of words and pieces."""

from dataclasses import dataclass
from functools import cache

from tagbeam.api.training_keywords import PathLike
from tagbeam.export.from_onnx import load_trained
from tagbeam.pipeline.annotators.catalogue import BUILT_IN
from tagbeam.schemas.errors import TagbeamError
from tagbeam.training.data.renaming import Renaming
from tagbeam.training.data.vectors import Vectors, check_vectors_source, read_vectors
from tagbeam.training.fit.run import Start
from tagbeam.training.fit.settings import PUBLISHED, Settings
from tagbeam.training.network.lexicon import frozen_vectors

_DEFAULT, _NONE = "ner", "none"
_BUILT_IN_LICENCE = "CC BY-SA 4.0"


@dataclass(frozen=True)
class StartingPoints:
    """As the user named them."""

    init: PathLike | None
    vectors: PathLike | None
    pieces: PathLike | None

    def __post_init__(self) -> None:
        for option, source in (("--vectors", self.vectors), ("--pieces", self.pieces)):
            if self.init and source:
                raise TagbeamError(f"A fine-tuned model keeps its own vectors, so --init does not go with {option}.")
            if source and source not in (*BUILT_IN, _NONE):
                check_vectors_source(source)

    def from_model(self, renaming: Renaming) -> Start | None:
        if not self.init:
            return None
        model = load_trained(self.init)
        model.info = renaming.model(model.info, str(self.init))
        return Start(init=model, licence=_BUILT_IN_LICENCE if self.init in BUILT_IN else model.notes.get("licence"))

    def from_vectors(self, preset: str, settings: Settings) -> Start:
        if settings.features == "byte":
            return Start()
        vectors = self.vectors or (_NONE if preset in PUBLISHED else _DEFAULT)
        pieces = self.pieces or (vectors if vectors in BUILT_IN else _NONE)
        built_in = cache(lambda name: frozen_vectors(load_trained(name)))

        def read(source: PathLike, part: int, limit: int | None) -> Vectors | None:
            if source == _NONE:
                return None
            return built_in(source)[part] if source in BUILT_IN else read_vectors(source, limit)

        licence = _BUILT_IN_LICENCE if vectors in BUILT_IN or pieces in BUILT_IN else None
        return Start(read(vectors, 0, settings.max_vectors or None), read(pieces, 1, None), licence=licence)

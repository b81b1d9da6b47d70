"""From what a user calls a model to its ONNX file."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path

import tagbeam
from tagbeam.pipeline.system.storage import Location
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.model_info import ONNX_FILE

BUILT_IN = ("ner", "pos", "entities")  # each is a file in tagbeam/models
PII, RULES_ALONE = "pii", "rules"  # these are put together when they are loaded
PEOPLE_MODEL = "ner"  # of pii
BUILT_IN_NAMES = (*BUILT_IN, PII, RULES_ALONE)


def warn_of_namesake(built_in: str) -> None:
    if Path(built_in, ONNX_FILE).exists():
        logging.getLogger("tagbeam").warning(f"Using the built-in {built_in}. For the folder here, say ./{built_in}.")


def locate_model(model: str | Path) -> Location:
    """A built-in name wins over a folder of that name."""
    if model in BUILT_IN:
        warn_of_namesake(str(model))
        return Location.parse(Path(tagbeam.__file__).parent / "models" / f"{model}.onnx")
    place = Location.parse(model)
    for candidate in (place, place / ONNX_FILE):
        if candidate.is_file():
            return candidate
    if (place / "model.json").is_file():
        raise TagbeamError(f"{model} has no {ONNX_FILE}. Make it with: tagbeam export {model} {model}/{ONNX_FILE}")
    if model in BUILT_IN_NAMES:
        raise TagbeamError(f"{model} is no trained model, and serves only for labelling.")
    raise TagbeamError(
        f"There is no model {str(model)!r}. Give a built-in name ({', '.join((*BUILT_IN, PII))}), a .onnx file or "
        "a model folder whose training has finished."
    )


def name_models(specs: Iterable[str | Path]) -> dict[str, str]:
    """Each `[NAME=]MODEL` by the name of its output column.

    >>> name_models(["pos", "runs/drug-names.onnx", "x=a=b/model.onnx", "runs/chunks/model.onnx"])
    {'pos': 'pos', 'drug_names': 'runs/drug-names.onnx', 'x': 'a=b/model.onnx', 'chunks': 'runs/chunks/model.onnx'}
    """
    named: dict[str, str] = {}
    for given in specs:
        spec = str(given.absolute()) if isinstance(given, Path) else given  # a Path is never a built-in name
        name, separator, model = spec.partition("=")
        if not separator or not name.isidentifier():
            path, model = Path(spec), spec
            if path.name == ONNX_FILE and path.parent.name:
                path = path.parent
            name = re.sub(r"\W", "_", path.name.removesuffix(".onnx")) or "model"
        if name in named:
            raise TagbeamError(f"Two models are called {name!r}. Name one with -m NAME={model}.")
        named[name] = model
    return named


def is_export(file: Location) -> bool:
    """Whether tagbeam made this ONNX file, which starts with the name of its producer."""
    with file.open() as opened:
        return b"\x12\x07tagbeam" in opened.read(16)

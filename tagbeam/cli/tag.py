"""tagbeam tag"""

import codecs
import os
import sys
from argparse import Namespace

import pyarrow as pa
from rich.console import Console
from rich.text import Text

from tagbeam.pipeline.tables.loaded_models import LoadedModels
from tagbeam.pipeline.tables.options import TableOptions
from tagbeam.pipeline.tables.whole_table import label_table
from tagbeam.pipeline.text.text_column import MAX_ROW_BYTES
from tagbeam.schemas.errors import TagbeamError
from tagbeam.terminal import printable, show

_COLOURS = ("cyan", "green", "magenta", "yellow", "blue", "red")


def tag(arguments: Namespace) -> None:
    given = arguments.text
    text = _decode(sys.stdin.buffer.read(MAX_ROW_BYTES + 1) if given == "-" else os.fsencode(given))
    if given == "-":
        text = text.replace("\r\n", "\n").rstrip("\n")
    marking = {name: getattr(arguments, name) for name in ("labels", "rules", "redact", "numbered", "phone_region")}
    options = TableOptions(models=arguments.model, keep=[], device="cpu", workers=1, **marking)
    loaded = LoadedModels.load(options)
    [marker] = loaded.markers.values()
    *redacted, spans = (
        column[0].as_py() for column in label_table(loaded, pa.table({"text": [text]}), options)[0].columns
    )
    if redacted:
        show(redacted[0])
        return
    shown, reached = Text(), 0
    for span in spans:
        colour = _COLOURS[marker.labels.index(span["label"]) % len(_COLOURS)]
        shown.append(printable(text[reached : span["start"]]))
        shown.append(f"[{printable(span['text'])} ", colour).append(printable(span["label"]), f"bold {colour}")
        shown.append("]", colour)
        reached = span["end"]
    Console(soft_wrap=True).print(shown.append(printable(text[reached:])))


def _decode(data: bytes) -> str:
    if len(data) > MAX_ROW_BYTES:
        raise TagbeamError(f"The text is over the limit of {MAX_ROW_BYTES >> 20} MiB. Split it, or use tagbeam label.")
    # Without its mark, UTF-16 shows by the zero byte in each Latin letter and space.
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or 8 * data.count(0) > len(data):
        raise TagbeamError("The text is UTF-16, and must be UTF-8. Convert it with: iconv -f UTF-16 -t UTF-8")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise TagbeamError(f"The text is not UTF-8, at byte {error.start:,}. Convert it, as with iconv.") from None

"""A text and its spans as Label Studio and doccano import them."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, Literal
from xml.sax.saxutils import quoteattr

from tagbeam.api.model import Span
from tagbeam.training.data.offset_units import unit_offsets

Tool = Literal["label-studio", "doccano"]
Task = dict[str, Any]


def label_studio_task(text: str, spans: Sequence[Span], origin: dict[str, Any]) -> Task:
    """The spans are a prediction, which becomes an annotation only when a person submits it."""
    results = [
        {
            "id": f"span{number}",
            "from_name": "label",
            "to_name": "text",
            "type": "labels",
            "score": round(span["score"], 3),
            "value": {"start": span["start"], "end": span["end"], "text": span["text"], "labels": [span["label"]]},
        }
        for number, span in enumerate(spans)
    ]
    least = round(min(span["score"] for span in spans), 3)
    return {
        "data": {"text": text, **origin},
        "predictions": [{"model_version": "tagbeam", "score": least, "result": results}],
    }


def doccano_task(text: str, spans: Sequence[Span], origin: dict[str, Any]) -> Task:
    at = unit_offsets(text, "utf-16").tolist()  # as doccano counts
    return {"text": text, "label": [[at[span["start"]], at[span["end"]], span["label"]] for span in spans], **origin}


TASK_MAKERS = {"label-studio": label_studio_task, "doccano": doccano_task}


def import_file(tasks: Sequence[Task], tool: Tool) -> bytes:
    """ASCII, since doccano guesses a file's encoding."""
    lines = list(map(json.dumps, tasks))
    return ("\n".join(lines) + "\n" if tool == "doccano" else "[\n" + ",\n".join(lines) + "\n]\n").encode()


def label_studio_setup(tasks: Iterable[Task]) -> str:
    """The labelling interface that shows these tasks' predictions."""
    labels = {result["value"]["labels"][0] for task in tasks for result in task["predictions"][0]["result"]}
    choices = "".join(f"    <Label value={quoteattr(label)}/>\n" for label in sorted(labels))
    text = '  <Text name="text" value="$text"/>'
    return f'<View>\n  <Labels name="label" toName="text">\n{choices}  </Labels>\n{text}\n</View>'

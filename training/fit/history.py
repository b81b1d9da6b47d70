"""What each epoch of a run scored, and learning curves drawn from it."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from tagbeam.schemas.errors import TagbeamError

HISTORY_FILE, CURVE_FILE = "history.json", "learning-curve.png"


@dataclass(frozen=True)
class Epoch:
    number: int
    loss: float  # per sentence
    dev_score: float
    seconds: float  # of training, without scoring
    tokens_per_second: float


@dataclass
class History:
    metric: str
    epochs: list[Epoch]

    @property
    def best(self) -> Epoch:
        """The later of two equal epochs, which has trained longer."""
        return max(reversed(self.epochs), key=lambda epoch: epoch.dev_score)

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1)

    @classmethod
    def from_json(cls, text: str) -> "History":
        stored = json.loads(text)
        return cls(stored["metric"], [Epoch(**epoch) for epoch in stored["epochs"]])

    @classmethod
    def load(cls, folder: Path) -> "History":
        if not (folder / HISTORY_FILE).is_file():
            raise TagbeamError(f"{folder} is not a training run: it has no {HISTORY_FILE}.")
        return cls.from_json((folder / HISTORY_FILE).read_text())


def plot_histories(runs: Mapping[str, History], destination: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(10, 4.4), layout="constrained")
    scores, losses = figure.subplots(1, 2)
    for name, history in runs.items():
        numbers = [epoch.number for epoch in history.epochs]
        label = f"{name}: {history.best.dev_score:.2f}".replace("$", r"\$")
        scores.plot(numbers, [epoch.dev_score for epoch in history.epochs], marker=".", label=label)
        losses.plot(numbers, [epoch.loss for epoch in history.epochs], marker=".")
    scores.set_ylabel("dev " + " or ".join(sorted({history.metric for history in runs.values()})))
    figure.legend(title="best dev score", fontsize="small", loc="outside lower center", ncols=3)
    losses.set(ylabel="training loss per sentence", yscale="log")
    for axes in (scores, losses):
        axes.set_xlabel("epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.3)
    try:
        figure.savefig(destination, dpi=100)
    except ValueError as error:
        raise TagbeamError(f"Cannot write {destination}: {error}.") from None

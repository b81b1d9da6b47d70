"""The state of an unfinished run, saved after each epoch."""

import io
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from tagbeam.pipeline.system.storage import Location
from tagbeam.schemas.errors import TagbeamError
from tagbeam.training.fit.history import History
from tagbeam.training.fit.trainer import Trainer

CHECKPOINT_FILE = "checkpoint.pt"


def copy_parameters(module: nn.Module) -> dict[str, Tensor]:
    """Only what trains: the frozen vectors are most of a model."""
    return {name: parameter.detach().clone() for name, parameter in module.named_parameters()}


def read_checkpoint(path: Path) -> dict[str, Any] | None:
    """None unless it is a whole checkpoint of tagbeam's."""
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # whatever unpickling a stranger's file may raise
        return None
    return state if isinstance(state, dict) and {"run_id", "best", "history"} <= state.keys() else None


class Checkpoint:
    def __init__(self, folder: Path, run_id: str, lexicon: str) -> None:
        self.path, self.run_id, self.lexicon = folder / CHECKPOINT_FILE, run_id, lexicon

    def save(self, trainer: Trainer, best: dict[str, Tensor], history: History) -> None:
        state = {
            "run_id": self.run_id,
            "lexicon": self.lexicon,
            "parameters": copy_parameters(trainer.modules),
            "optimiser": trainer.optimiser.state_dict(),
            "best": best,
            "history": history.to_json(),
        }
        torch.save(state, buffer := io.BytesIO())
        Location.parse(self.path).write(buffer.getvalue())

    def restore(self, trainer: Trainer, overwrite: bool) -> tuple[dict[str, Tensor], History] | None:
        """Put the trainer where this run stopped, and return its best parameters and history."""
        if not self.path.exists():
            return None
        state = read_checkpoint(self.path)
        if not state or (state["run_id"], state.get("lexicon", self.lexicon)) != (self.run_id, self.lexicon):
            if overwrite:
                return None
            raise TagbeamError(
                f"{self.path.parent} holds an unfinished run that has other data or settings. "
                "Repeat that command to resume it, choose another --out, or pass --overwrite."
            )
        trainer.modules.load_state_dict(state["parameters"], strict=False)
        trainer.optimiser.load_state_dict(state["optimiser"])
        return state["best"], History.from_json(state["history"])

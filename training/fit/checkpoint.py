"""The state of an unfinished run, saved after each epoch."""

import io
import pickle
from pathlib import Path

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


class Checkpoint:
    def __init__(self, folder: Path, run_id: str) -> None:
        self.path, self.run_id = folder / CHECKPOINT_FILE, run_id

    def save(self, trainer: Trainer, best: dict[str, Tensor], history: History) -> None:
        state = {
            "run_id": self.run_id,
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
        try:
            state = torch.load(self.path, map_location="cpu", weights_only=True)
        except (RuntimeError, EOFError, OSError, pickle.UnpicklingError):
            state = {}
        if state.get("run_id") != self.run_id:
            if overwrite:
                return None
            raise TagbeamError(
                f"{self.path.parent} holds an unfinished run that is damaged or has other data or settings. "
                "Repeat that command to resume it, choose another --out, or pass --overwrite."
            )
        trainer.modules.load_state_dict(state["parameters"], strict=False)
        trainer.optimiser.load_state_dict(state["optimiser"])
        return state["best"], History.from_json(state["history"])

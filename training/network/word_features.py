"""What describes a word: its vector, the vectors of its pieces, and its spelling by bytes or by affixes."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from tagbeam.schemas.lanes import SEPARATOR
from tagbeam.training.network.layers import LaneLSTM, dropout, linear
from tagbeam.training.network.settings import NetworkSettings


class FrozenVectors(nn.Module):
    """A row is its scale times its codes or, with `[parts, 256, width]` centroids, times those that its codes pick."""

    codes: Tensor
    scales: Tensor
    centroids: Tensor | None

    def __init__(self, codes: Tensor, scales: Tensor, centroids: Tensor | None = None) -> None:
        super().__init__()
        self.register_buffer("codes", codes)
        self.register_buffer("scales", scales)
        self.register_buffer("centroids", centroids)
        self.size = codes.shape[1] * (1 if centroids is None else centroids.shape[2])

    def rows(self, ids: Tensor) -> Tensor:
        values = self.codes[ids]
        if self.centroids is not None:
            firsts = 256 * torch.arange(len(self.centroids), device=ids.device)
            values = functional.embedding(values + firsts, self.centroids.flatten(0, 1)).flatten(1)
        return values * self.scales[ids, None]


class WordVectors(FrozenVectors):
    """A frozen vector plus a learned one. Words that do not train share learned row 0, which stays zero."""

    learned_rows: Tensor

    def __init__(
        self, codes: Tensor, scales: Tensor, learned_rows: Tensor, learned: Tensor, centroids: Tensor | None = None
    ) -> None:
        super().__init__(codes, scales, centroids)
        self.register_buffer("learned_rows", learned_rows)
        self.learned = nn.Parameter(learned)

    def forward(self, ids: Tensor) -> Tensor:
        return self.rows(ids) + functional.embedding(self.learned_rows[ids], self.learned, padding_idx=0)


class PieceVectors(FrozenVectors):
    """The sum of a word's pieces, over the root of their number. Row 0 is zero."""

    def forward(self, piece_ids: Tensor, pieces: Tensor) -> Tensor:
        counts = (piece_ids > 0)[pieces].sum(dim=0).clamp(min=1)
        return functional.embedding_bag(pieces.T, self.rows(piece_ids), mode="sum") / counts[:, None].sqrt()


class Affixes(nn.Module):
    """The sum of a learned vector for each of a word's affixes. Rare ones share row 0, which stays zero."""

    rows: Tensor

    def __init__(self, rows: Tensor, learned: Tensor) -> None:
        super().__init__()
        self.register_buffer("rows", rows)  # for each slot
        self.learned = nn.Parameter(learned)

    def forward(self, slots: Tensor, hidden_share: float) -> Tensor:
        rows = self.rows[slots]
        if not self.training:
            return functional.embedding(rows, self.learned).sum(dim=0)
        rows = rows * (torch.rand(rows.shape, device=rows.device) >= hidden_share)
        return functional.embedding(rows, self.learned, padding_idx=0).sum(dim=0) / (1 - hidden_share)


@dataclass(frozen=True)
class Tables:
    """The parts of a network whose sizes come from its words."""

    vectors: WordVectors
    pieces: PieceVectors | None = None
    affixes: Affixes | None = None

    @classmethod
    def stored(cls, weights: Mapping[str, Tensor]) -> "Tables":
        def parts(table: str) -> dict[str, Tensor]:
            found = (name for name in weights if name.startswith(f"{table}."))
            return {name.partition(".")[2]: weights[name] for name in found}

        nothing = dict.fromkeys(("codes", "scales", "learned_rows", "learned"), torch.zeros(0, 0))
        return cls(
            WordVectors(**parts("vectors") or nothing),  # a model of bytes alone stores none
            PieceVectors(**parts("pieces")) if parts("pieces") else None,
            Affixes(**parts("affixes")) if parts("affixes") else None,
        )


class Speller(nn.Module):
    """Describes each word by the final outputs of a BiLSTM over its bytes."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.dropout = settings.byte_dropout
        self.vectors = nn.Parameter(torch.randn(256, settings.byte_size))
        self.lstm = LaneLSTM(settings.byte_size, settings.byte_units)

    def forward(self, grid: Tensor, first_bytes: Tensor, last_bytes: Tensor) -> Tensor:
        vectors = dropout(functional.embedding(grid.clamp(min=0), self.vectors), self.dropout, self.training)
        outputs = self.lstm(vectors, grid == SEPARATOR).flatten(0, 1)
        forward, backward = outputs.index_select(0, last_bytes), outputs.index_select(0, first_bytes)
        return torch.cat([forward[:, : self.lstm.units], backward[:, self.lstm.units :]], dim=1)


class SpellingGate(nn.Module):
    """Rei et al. 2016: each feature is a learned mix of the word's vector and its spelling."""

    def __init__(self, spelling_size: int, word_size: int) -> None:
        super().__init__()
        self.project = linear(spelling_size, word_size)
        self.hidden = linear(2 * word_size, word_size)
        self.mix = linear(word_size, word_size)

    def forward(self, vectors: Tensor, spellings: Tensor) -> tuple[Tensor, Tensor]:
        """The mix, and the cosine distance that pulls the spelling towards the vector."""
        spellings = self.project(spellings).tanh()
        share = self.mix(self.hidden(torch.cat([vectors, spellings], dim=-1)).tanh()).sigmoid()
        distance = 1 - functional.cosine_similarity(spellings, vectors.detach(), dim=-1)
        return share * vectors + (1 - share) * spellings, distance

"""How a model wants raw text split. Each model carries its own settings."""

from dataclasses import asdict, dataclass
from typing import Any

# A model whose description lacks one of these was trained with it off. Every new setting belongs here.
_LATER = ("split_unspaced", "split_elisions", "split_foreign_hyphens", "many_languages", "clean_text", "spans_in_code")


@dataclass(frozen=True)
class TokenizerSettings:
    """The `split_` settings are the points on which corpora disagree. The defaults follow Universal Dependencies."""

    split_hyphens: bool = True  # well - known
    split_prefixes: bool = False  # anti - war
    split_slashes: bool = True  # and / or
    split_clitics: bool = True  # do n't, Ana 's
    split_apostrophes: bool = False  # O ' Neil
    split_numbers: bool = False  # 0 . 5
    split_units: bool = True  # 20 mg
    split_abbreviations: bool = False  # Dr .
    split_unspaced: bool = True  # 杭 州
    split_elisions: bool = True  # l' Espagne
    split_foreign_hyphens: bool = False  # Baden - Württemberg, where the words around are not English
    many_languages: bool = True  # the abbreviations, ordinals and endings of languages other than English
    clean_text: bool = True  # markup, escapes and invisible marks are read as a person would read them
    spans_in_code: bool = False  # whether a model of spans may find them in program code

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "TokenizerSettings":
        return cls(**dict.fromkeys(_LATER, False) | stored)

    def digested(self) -> str:
        """What identifies a training run. Later settings count through its tokens alone, so stored runs still match."""
        shown = (f"{name}={value}" for name, value in asdict(self).items() if name not in _LATER)
        return f"TokenizerSettings({', '.join(shown)})"

"""How a model wants raw text split. Each model carries its own settings."""

from dataclasses import dataclass
from typing import Any

# A model whose description lacks one of these was trained without it. Every new setting belongs here.
_OFF_UNLESS_STORED = ("split_unspaced", "split_elisions", "many_languages", "clean_text")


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
    many_languages: bool = True  # the abbreviations, ordinals and endings of languages other than English
    clean_text: bool = True  # markup, escapes and invisible marks are read as a person would read them

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "TokenizerSettings":
        return cls(**dict.fromkeys(_OFF_UNLESS_STORED, False) | stored)

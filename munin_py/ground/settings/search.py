"""The languages of the memory, and which kinds of search are offered."""

from pydantic import NonNegativeInt, PositiveFloat, field_validator

from munin_py.ground.settings import CommaList, Group
from munin_py.ground.text.languages import ENGLISH, code_of


class Searching(Group, env_prefix="MUNIN_"):
    languages: CommaList = (ENGLISH,)
    """The languages that people write and ask in, as codes: en,de,sv. They choose the models."""
    semantic_enabled: bool = True
    """Offer search_mode "semantic". When false, such a search goes by keyword."""
    hybrid_enabled: bool = True
    """Offer search_mode "hybrid", the default. When false, such a search goes by keyword."""
    semantic_max_distance: PositiveFloat | None = None
    """Drop what only the vectors found when it is further away than this (Euclidean, 0 to 2)."""
    search_cache_mb: NonNegativeInt = 256
    """The most memory in which the search index is kept. What does not fit is read each time."""

    @field_validator("languages")
    @classmethod
    def _as_codes(cls, tags: tuple[str, ...]) -> tuple[str, ...]:
        codes = [code for tag in tags if (code := code_of(tag))]
        if not codes or len(codes) < len(tags):
            raise ValueError("give language codes with commas between them, as in en,de")
        return tuple(dict.fromkeys(codes))

    @property
    def multilingual(self) -> bool:
        return self.languages != (ENGLISH,)

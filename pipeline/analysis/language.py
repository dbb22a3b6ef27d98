"""What the analyzer asks of a language, and the answers for any script that spaces its words."""

from collections.abc import Collection, Mapping
from typing import ClassVar

from tarazu.pipeline.analysis.folding import fold


class Language:
    """Words are terms as they stand, once folded."""

    # A token of text that matches this is one folded word already. Most tokens do.
    plain: ClassVar[str] = "^[a-z]+$"
    # Letters that are replaced before that is asked, since very many tokens differ in them alone.
    common_variants: ClassVar[Mapping[str, str]] = {}
    # Affixes that may be written as words of their own.
    prefixes: ClassVar[frozenset[str]] = frozenset()
    suffixes: ClassVar[frozenset[str]] = frozenset()
    # Each compound's first word, the first two letters of the rest, and if a space may part them.
    compound_openings: Collection[tuple[str, str, bool]] = ()
    # A word that stands inside some compounds, and the words that open those.
    link: ClassVar[str] = ""
    before_link: Collection[str] = ()
    grouped_digits: ClassVar[bool] = False

    def fold(self, text: str) -> str:
        """Each line of `text` as its words, with spaces between."""
        return fold(text, self.grouped_digits)

    def term(self, word: str) -> str:
        """A word that is several gives their terms, with spaces between."""
        return word

    def join(self, first: str, second: str) -> str | None:
        """The one term of two words, if one of them is here the other's affix.

        An empty string means that the second adds nothing to the first.
        """
        return None

    def compound(self, first: str, second: str, spaced: bool) -> str | None:
        """The one term of two words that are a compound. A space parts them, or a half-space."""
        return None


class Language2(Language):
    """The same by rules 2."""

    grouped_digits = True

"""What the analyzer asks of a language, and the answers for any script that spaces its words."""

from typing import ClassVar

from tarazu.pipeline.analysis.folding import fold


class Language:
    """Words are terms as they stand, once folded."""

    # A token of text that matches this is one folded word already. Most tokens do.
    plain: ClassVar[str] = "^[a-z]+$"
    # Affixes that may be written as words of their own.
    prefixes: ClassVar[frozenset[str]] = frozenset()
    suffixes: ClassVar[frozenset[str]] = frozenset()

    def fold(self, text: str) -> str:
        """Each line of `text` as its words, with spaces between."""
        return fold(text)

    def term(self, word: str) -> str:
        return word

    def join(self, first: str, second: str) -> str | None:
        """The one term of two words, if one of them is here the other's affix.

        An empty string means that the second adds nothing to the first.
        """
        return None

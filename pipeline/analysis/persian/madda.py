"""Which alefs of a term have the madda, whichever way its word was typed."""

from tarazu.pipeline.analysis.persian.dictionary import Dictionary, without_madda
from tarazu.pipeline.analysis.word_files import own_words

_LEAST_ROOT = 4  # letters: a shorter word opens too many that are not derived from it
_USUAL = ("آ", "درآ", "برآ")  # elsewhere in a word without a tag, it is mostly a slip


class Madda:
    def __init__(self, dictionary: Dictionary) -> None:
        distinct = set(own_words("fa-2/madda.txt"))
        self.distinct = {without_madda(word): word for word in distinct}
        words = {*dictionary.spelled, *own_words("fa-2/whole.txt")} - distinct
        self._words = {without_madda(word): word for word in sorted(words, reverse=True)}
        untagged = {w for w in dictionary.listed_with_madda if w.startswith(_USUAL)} - distinct
        self._forms = {without_madda(w): w for w in sorted(untagged, reverse=True) if len(w) > 2}
        self._openings = {
            plain[:_LEAST_ROOT]
            for plain, word in (self._forms | self._words).items()
            if plain != word
        }

    def restored(self, plain: str) -> str:
        """A word without a tag follows the longest that opens it: آماری follows آمار."""
        if plain[:_LEAST_ROOT] not in self._openings:
            return plain
        if plain in self._words:
            return self._words[plain]
        form = self._forms.get(plain, plain)
        for length in range(len(plain) - 1, _LEAST_ROOT - 1, -1):
            if root := self._words.get(plain[:length]):
                return root + form[length:]
        return form

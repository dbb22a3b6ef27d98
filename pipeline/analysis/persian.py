"""Persian: hazm's normalizer and lemmatizer, and the rules for affixes that they lack.

A half-space counts as a space. So an affix is either joined to its word, and `term` takes it
off, or it is a word of its own, and `join` gives the pair the term of the joined spelling.
"""

import re
import warnings
from functools import cache

from tarazu.pipeline.analysis.folding import fold
from tarazu.pipeline.analysis.language import Language
from tarazu.pipeline.analysis.word_files import own_words

_HALF_SPACE = "\u200c"
_LETTERS = "آابپتثجچحخدذرزژسشصضطظعغفقکگلمنوهیءئ"
_ARABIC = {"ة": "ه", "ۀ": "ه", "أ": "ا", "إ": "ا", "ٱ": "ا", "ؤ": "و", "ى": "ی", "ي": "ی", "ك": "ک"}
_ARABIC |= {"ـ": "", "ئی": "یی"}
# Where usage differs on which letter seats a hamza: مسئله, مسئول, هیئت, جرئت.
_ARABIC |= {"سئل": "سال", "مسئو": "مسوو", "یئت": "یات", "رئت": "رات"}

_VERB_PREFIXES = ("نمی", "می")
_PREVERBS = ("بر", "در", "باز", "فرا", "فرو", "وا")  # برمی‌گردد
_PLURALS = ("هایشان", "هایتان", "هایمان", "هایی", "هایم", "هایت", "هایش", "های", "ها")
_DEGREES = ("ترین", "تری", "تر")
# Written apart only after these two letters: خانه‌ای, رفته‌اند, زندگی‌اش.
_ENCLITICS = ("ی", "ای", "ام", "ات", "اش", "ایم", "اید", "اند")
_ENCLITIC_HOSTS = ("ه", "ی")

_SCRIPT_CHANGE = re.compile("(?<=[\u0620-\u06ff])(?=[0-9a-z])|(?<=[0-9a-z])(?=[\u0620-\u06ff])")
_MARKS = re.compile("[\u0610-\u061a\u064b-\u065f\u0670\u06d6-\u06ed]+")
_STRETCHED = re.compile(f"([{_LETTERS}])\\1{{2,}}")
_PREVERB = re.compile(f"({'|'.join(_PREVERBS)})(ن?می.*)")


class Persian(Language):
    plain = f"^[{_LETTERS.replace('ئ', '')}]+$"
    prefixes = frozenset(first + last for first in ("", *_PREVERBS) for last in _VERB_PREFIXES)
    suffixes = frozenset(_PLURALS + _DEGREES + _ENCLITICS + ("ترها", "ترینها", "ترینهای"))

    def __init__(self) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            import hazm

        self._normalizer = hazm.Normalizer(
            correct_spacing=False,
            decrease_repeated_chars=False,
            persian_style=False,
            persian_numbers=False,
            seperate_mi=False,
        )
        self._lemmatizer = hazm.Lemmatizer(joined_verb_parts=False)
        self._endings = tuple(self._lemmatizer.stemmer.ends)
        listed = self._lemmatizer.words
        spellings = dict(zip(listed, _respell("\n".join(listed)).split("\n"), strict=True))
        self._listed = set(spellings.values())
        # The list also holds inflected forms, such as کتابها. Only true words have a tag.
        self._tags = {
            spellings[word]: tags for word, (_, tags) in listed.items() if tuple(tags) != ("0",)
        }
        self._tags |= dict.fromkeys([*own_words("whole-fa.txt"), *self.prefixes], ("N",))
        # hazm conjugates neither the impersonal (می‌توان) nor the spoken forms (می‌کنه).
        self._verbs = {
            prefix + stems.partition("#")[2].strip() + ending: _infinitive(stems)
            for stems in sorted(set(self._lemmatizer.verbs.values()))
            for prefix in _VERB_PREFIXES
            for ending in ("", "ه", "ن", "ین")
        }
        self._verbs |= {
            _respell(form.replace(_HALF_SPACE, "")): _infinitive(stems)
            for form, stems in self._lemmatizer.verbs.items()
            if " " not in form and len(form) > 1
        }

    def fold(self, text: str) -> str:
        words = _respell(_MARKS.sub("", fold(text).replace("ی\u0654", "ئ")))
        return _SCRIPT_CHANGE.sub(" ", _respell(self._normalizer.normalize(words)))

    def term(self, word: str) -> str:
        if word.isascii() or word in self._tags:
            return word
        if word.startswith(_VERB_PREFIXES) and word in self._verbs:
            return self._verbs[word]
        preverb = "می" in word and _PREVERB.fullmatch(word)
        if preverb and preverb[2] in self._verbs and preverb[2] not in self._tags:
            return preverb[1] + self._verbs[preverb[2]]
        if word.endswith(_PLURALS + _DEGREES):
            host = self._without_plural(word) or self._without_degree(word)
            if host:
                return self.term(host)
        if word[0] == "ا" and "آ" + word[1:] in self._tags:  # searchers leave out the madda
            return "آ" + word[1:]
        if word in self._listed:
            return word
        if _STRETCHED.search(word):
            return self.term(_STRETCHED.sub(r"\1", word))
        # A final ی makes nouns and adjectives far more often than it means "you".
        if word in self._verbs and not word.endswith("ی"):
            return self._verbs[word]
        lemma = self._lemmatizer.lemmatize(word) if word.endswith(self._endings) else word
        return str(lemma) if lemma in self._tags and len(lemma) > 2 else word

    def join(self, first: str, second: str) -> str | None:
        joined = first + second
        if first in self.prefixes:
            preverb = _PREVERB.fullmatch(first)
            verb = preverb[2] + second if preverb else joined
            return self.term(joined) if verb in self._verbs or joined in self._listed else None
        if second in _ENCLITICS:
            return "" if first.endswith(_ENCLITIC_HOSTS) else None
        # کم‌تر is the word کمتر, but تن‌ها is the plural that its half-space shows.
        word = second.startswith("تر") and (joined in self._tags or first + "تر" in self._tags)
        return self.term(joined) if word else ""

    def _without_plural(self, word: str) -> str | None:
        for suffix in _PLURALS:
            if word.endswith(suffix) and len(host := word.removesuffix(suffix)) > 1:
                if host + "ها" in self._tags:  # انتهای is انتها with an ending
                    return host + "ها"
                silent_h = host not in self._tags and host + "ه" in self._tags  # برنامهای
                return host + "ه" if silent_h and suffix == "های" else host
        return None

    def _without_degree(self, word: str) -> str | None:
        for suffix in _DEGREES:
            if word.endswith(suffix) and len(host := word.removesuffix(suffix)) > 1:
                if host + "تر" in self._tags:  # بیشترین goes with بیشتر
                    return host + "تر"
                adjective = not {"AJ", "ADV"}.isdisjoint(self._tags.get(host, ()))
                adjective |= (
                    host.endswith("ی") and host in self._listed and word not in self._listed
                )
                return host if adjective or suffix == "ترین" else None
        return None


def _respell(text: str) -> str:
    for arabic, persian in _ARABIC.items():
        text = text.replace(arabic, persian)
    return text


@cache
def _infinitive(stems: str) -> str:
    """رفتن for hazm's `رفت#رو`."""
    past, _, present = stems.replace("باشید#", "بود#").partition("#")
    return _respell(past + "ن" if past else present).replace(_HALF_SPACE, "").replace(" ", "")

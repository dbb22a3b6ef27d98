"""Reading what a searcher typed. Nothing is a syntax error: a stray sign is passed over.

query   = choice*                      all of them
choice  = operand ("OR" operand)*      any of them
operand = "-"? (word | '"' word* '"' | "(" query ")")
"""

import enum
import html
import re
from collections import deque

from pipeline.analysis.analyzer import Analyzer
from pipeline.search.limits import NESTING, RefusedError
from pipeline.search.query import NOTHING, AllOf, AnyOf, Not, Phrase, Query, combine

_MARKUP = re.compile(r"<!--.*?-->|</?[A-Za-z][^<>]*>", re.DOTALL)
_ENTITY = re.compile(r"&#?\w+;")
# Right-to-left keyboards and editors leave these beside signs, where they would hide them.
_DIRECTION_MARKS = re.compile("[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_QUOTES = str.maketrans(dict.fromkeys("«»“”„", '"'))
_TOKEN = re.compile(
    r"""
      "(?P<phrase>[^"]*)"
    | (?P<sign> [()] | (?<![^\s(])-(?=[\w"(]) | (?<=\s)(?:OR|AND)(?=\s+\S) | NOT(?=\s+\S) )
    | (?P<word>[^\s"()]+)
    """,
    re.VERBOSE,
)


class _Sign(enum.Enum):
    OPEN = "("
    CLOSE = ")"
    OR = "OR"
    MINUS = "-"


_SIGNS = {sign.value: sign for sign in _Sign} | {"NOT": _Sign.MINUS}
_Tokens = deque[Query | _Sign]


def strip_markup(text: str) -> str:
    """`text` on one line, without HTML tags, and with entities as their characters."""
    plain = _ENTITY.sub(lambda entity: html.unescape(entity[0]), _MARKUP.sub(" ", text))
    return " ".join(_DIRECTION_MARKS.sub("", plain).split())


def parse(text: str, analyzer: Analyzer) -> Query:
    return _query(_tokens(strip_markup(text).translate(_QUOTES), analyzer), depth=0)


def _tokens(text: str, analyzer: Analyzer) -> _Tokens:
    tokens: _Tokens = deque()
    words: list[str] = []
    for found in _TOKEN.finditer(text):
        if found["word"]:
            words.append(found["word"])
            continue
        tokens += _words(words, analyzer)
        words = []
        if found["sign"] in _SIGNS:  # AND says what is so without it
            tokens.append(_SIGNS[found["sign"]])
        elif not found["sign"]:
            [terms] = analyzer.terms([found["phrase"]])
            tokens.append(Phrase(tuple(terms)) if terms else NOTHING)
    tokens += _words(words, analyzer)
    return tokens


def _words(words: list[str], analyzer: Analyzer) -> list[Query]:
    """An operand for each word of a run, but none for a detached affix or for punctuation.

    An affix joins its neighbour only when the run is analyzed whole. So the terms are those of
    the whole run, and each word takes as many as it adds to the run before it.
    """
    if not words:
        return []
    growing = analyzer.terms([" ".join(words[: at + 1]) for at in range(len(words))])
    ends = [len(terms) for terms in growing]
    shares = (growing[-1][start:end] for start, end in zip([0, *ends], ends, strict=False))
    return [combine(AllOf, [Phrase((term,)) for term in terms]) for terms in shares if terms]


def _query(tokens: _Tokens, depth: int) -> Query:
    if depth > NESTING:
        raise RefusedError(f"The query has parentheses more than {NESTING} deep.")
    parts = []
    while tokens:
        if not _take(tokens, _Sign.CLOSE):
            parts.append(_choice(tokens, depth))
        elif depth:
            break
    return combine(AllOf, parts)


def _choice(tokens: _Tokens, depth: int) -> Query:
    options = [_operand(tokens, depth)]
    while _take(tokens, _Sign.OR):
        options.append(_operand(tokens, depth))
    return combine(AnyOf, options)


def _operand(tokens: _Tokens, depth: int) -> Query:
    excluded = False
    while _take(tokens, _Sign.MINUS):
        excluded = True
    operand: Query = NOTHING
    if _take(tokens, _Sign.OPEN):
        operand = _query(tokens, depth + 1)
    elif tokens and not isinstance(token := tokens[0], _Sign):
        operand = token
        tokens.popleft()
    return Not(operand) if excluded and operand != NOTHING else operand


def _take(tokens: _Tokens, sign: _Sign) -> bool:
    if taken := bool(tokens) and tokens[0] is sign:
        tokens.popleft()
    return taken

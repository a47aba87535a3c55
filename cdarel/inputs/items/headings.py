"""Find an item's name inside a decorated heading, such as "Q. 1 /2.00" or "Points - Tides"."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple
from unicodedata import normalize

from cdarel.inputs.cells import is_number, number
from cdarel.inputs.names import locate, loose
from cdarel.inputs.vocabulary import Heading

_UNIT = (
    r"(?:pts?|points?|marks?|p|pkt|punkte?|puntos?|pontos?|punt(?:en|i|o)?|poäng|poeng|分|点|점"
    r"|балл\w*)\.?"
)
_AMOUNT = r"(\d{1,3}(?:[.,]\d+)?)"
_POINTS = re.compile(
    rf"\s*(?:[(\[]\s*(?:(?:max\w*\.?:?|out of|/|满分)\s*{_AMOUNT}\s*(?:{_UNIT})?"
    rf"|{_AMOUNT}\s*{_UNIT}(?: possible)?)\s*[)\]]"
    rf"|\s[-–]?\s*(?:(?:/|out of)\s*{_AMOUNT}|{_AMOUNT}\s*{_UNIT})|/(\d+[.,]\d+)"
    rf"|(?P<bare>[(\[]{_AMOUNT}[)\]]|/{_AMOUNT}))$",
    re.IGNORECASE,
)
_WORD = re.compile(r"\d+(?:[._-]\d+)*|[^\W\d_]+|[^\w\s.,:;_\-–—()\[\]#?!'\"]")
_BREAK = re.compile(r"[:()\[\]_–—]|\s-|-\s|\.\s")
_LABEL = re.compile(r"(\D{0,10}\d[\d.]*[a-z]?)\s*(?:[:)]|\.\s|\s[-–])\s*(\S.*)", re.DOTALL)

# Words that only say that a number is an item's: Q3, item 3 and Frage 3 are the same.
_COUNTER = Heading(
    "q|qu|question|item|i|problem|task|exercise|no|nr|frage|f|aufgabe|pregunta|pergunta|questão"
    "|domanda|vraag|fråga|spørgsmål|pytanie|soru|вопрос|задание|题|题目|問|問題|문항"
)
SCORE_WORD = Heading(
    "scored?|points?|pts|marks?|grade|correct|correctness|result|punkte?|bewertung|punktzahl"
    "|puntos|puntuación|pontos|pontuação|punti|punteggio|punten|poäng|poeng|puan|баллы?|оценка"
    "|得分|分数|点数|スコア|점수"
)
_ANSWER_WORD = Heading("answer|ans|resp|response|choice|stu|antwort|réponse|respuesta|ответ|答案")
_LIMIT_WORD = Heading("max|maximum|possible|available|满分")
_OTHER_WORD = Heading(
    "feedback|comments?|(pri)?key|time|rt|duration|seconds|text|id|weight|total|flag(ged)?"
    "|confidence|conf|attempts?"
)
_FILLER = Heading("is|auto|manual|earned|raw|student")


class Mention(NamedTuple):
    """A column whose heading names an item."""

    column: int
    # "plain": the name alone; "described": with other text; else what the column holds:
    # "score", "answer", "points" (the most there is to earn) or "other".
    kind: str


@lru_cache(maxsize=4096)
def split_points(heading: str) -> tuple[str, float | None, bool]:
    """The heading without the points that it shows, those points, and whether it says so."""
    plain = normalize("NFKC", heading)
    if (found := _POINTS.search(plain)) is None or not found.start():
        return plain, None, False
    points = next(number(group) for group in found.groups() if group and is_number(group))
    return plain[: found.start()], points or None, found["bare"] is None


@lru_cache(maxsize=4096)
def _key(name: str) -> tuple[tuple[str, ...], str]:
    """A name's words without padding zeros, and apart from them a word such as "question"."""
    words = [re.sub(r"(?<!\d)0+(?=\d)", "", loose(word)) for word in _WORD.findall(name)]
    if len(words) > 1 and words[0] in _COUNTER and words[1][:1].isdigit():
        return tuple(words[1:]), "q" if "question".startswith(words[0]) else words[0]
    return tuple(words), ""


def _kind(words: Sequence[str]) -> str | None:
    """What a column holds, if all these words of its heading tell of that."""
    families = (_OTHER_WORD, _LIMIT_WORD, SCORE_WORD, _ANSWER_WORD, _FILLER)
    has = [[word in family for word in words] for family in families]
    if not all(map(any, zip(*has, strict=True))):
        return None
    other, limit, score, answer, _ = map(any, has)
    if other or ("correct" in map(loose, words[:1]) and answer):
        return "other"
    return "points" if limit else "score" if score else "answer" if answer else None


@lru_cache(maxsize=4096)
def tagged(heading: str) -> tuple[tuple[str, str, bool], ...]:
    """Each way to take words such as "score" off an end: the rest, the kind, and if set apart."""
    words, ways = list(_WORD.finditer(heading)), []
    for size in range(1, min(len(words), 4)):
        for tag, gap, rest in (
            (words[-size:], (words[-size - 1], words[-size]), slice(words[-size].start())),
            (words[:size], (words[size - 1], words[size]), slice(words[size - 1].end(), None)),
        ):
            if kind := _kind([word[0] for word in tag]):
                is_apart = _BREAK.search(heading[gap[0].end() : gap[1].start()]) is not None
                name = heading[rest].lstrip(" :_.-–—])").rstrip(" :_-–—[(")
                ways.append((name, kind, is_apart))
    return tuple(ways)


def _parts(heading: str) -> Iterator[str]:
    """The starts of a heading, and its ends after a break, which may each be a name."""
    words = list(_WORD.finditer(heading))
    gaps = [(left.end(), right.start()) for left, right in pairwise(words)]
    parts = [heading[:end] for end, start in gaps[:40] if end < start]
    ends = [heading[start:] for end, start in gaps[:8] if _BREAK.search(heading[end:start])]
    if words and words[0][0][0].isdigit():  # "1: Part A" names item 1, but "1 more try" does not
        is_label = _LABEL.fullmatch(heading) or re.match(r"[\d.]+\s*[(\[]", heading)
        parts = parts if is_label else parts[1:]
    yield from sorted([*parts, *(end for end in ends if not is_number(end))], key=len, reverse=True)


class ItemNames:
    """The names of a test's items, to be looked for among headings."""

    def __init__(self, items: Sequence[str]) -> None:
        self.items = items
        self._mention = lru_cache(maxsize=4096)(self._find)
        cores = [split_points(item)[0] for item in items]
        spellings = [*enumerate(cores), *enumerate(map(_numbered, items))]
        for n, core in enumerate(cores):
            if parts := _LABEL.fullmatch(core):
                spellings += [(n, parts[1]), (n, parts[2])]
        self._exact = {item: n for n, item in enumerate(items)}
        self._loose = _unique([(loose(name), n) for n, name in spellings])
        self._keys = _unique([(_key(name)[0], n) for n, name in spellings])
        self._counters = [_key(_numbered(core))[1] for core in cores]

    def _item(self, name: str) -> tuple[int, bool] | None:
        """The item so named, and whether only its number agrees, as item3 does with Q3."""
        if (n := self._loose.get(loose(name))) is not None:
            return n, False
        key, counter = _key(name)
        if not key or (n := self._keys.get(key)) is None:
            return None
        return n, counter != self._counters[n]

    def _find(self, heading: str) -> tuple[int, bool, str] | None:
        if heading in self._exact:
            return self._exact[heading], False, "plain"
        core = _numbered(split_points(heading)[0])
        if found := self._item(_numbered(heading)) or self._item(core):
            return *found, "plain"
        ways = [(split_points(rest)[0], kind, is_apart) for rest, kind, is_apart in tagged(core)]
        for rest, kind, _ in ways:
            if found := self._item(rest):
                return found[0], found[1] and bool(_key(rest)[1]), kind
        described = [(rest, kind) for rest, kind, is_apart in reversed(ways) if is_apart]
        for rest, kind in [*described, (core, "described")]:
            if found := next(filter(None, map(self._item, _parts(rest))), None):
                return *found, kind
        return None

    def mentions(self, headings: Sequence[str]) -> list[list[Mention]]:
        """For each item, the headings that name it."""
        found = [(n, *hit) for n, name in enumerate(headings) if (hit := self._mention(name))]
        by_name = [hit for hit in found if not hit[2]]
        # Another way of numbering counts only if it is the only one, and reaches every item.
        # More bare numbers than items may be ids, in a table that is the wrong way round.
        is_whole = len({item for _, item, _, _ in found}) == len(self.items)
        if by_name or not is_whole or sum(map(str.isdecimal, headings)) > len(self.items):
            found = by_name
        # Beside items that are named plainly, "Q3 retest" is not Q3.
        plain = {item for _, item, _, kind in found if kind == "plain"}
        mentions: list[list[Mention]] = [[] for _ in self.items]
        for column, item, _, kind in found:
            if kind != "described" or item in plain or len(plain) < len(self.items) / 2:
                mentions[item].append(Mention(column, kind))
        return mentions

    def share(self, headings: Sequence[str]) -> float:
        """The share of the items that the headings name, in any way."""
        return sum(map(bool, self.mentions(headings))) / max(len(self.items), 1)

    def locate(self, labels: Sequence[str], where: str) -> list[int | None]:
        """Each item's position in a list of names, if just one is its own."""
        positions = locate(self.items, labels, where)
        if None in positions:
            for item, mentions in enumerate(self.mentions(labels)):
                found = of_kind(mentions, "plain") or of_kind(mentions, "described")
                if positions[item] is None and len(found) == 1 and found[0] not in positions:
                    positions[item] = found[0]
        return positions


@lru_cache(maxsize=32)
def item_names(items: tuple[str, ...]) -> ItemNames:
    return ItemNames(items)


def names_most(headings: Sequence[str], items: Sequence[str]) -> bool:
    return item_names(tuple(items)).share(headings) > 0.5


def of_kind(mentions: Sequence[Mention], kind: str) -> list[int]:
    return [mention.column for mention in mentions if mention.kind == kind]


def _numbered(name: str) -> str:
    """Chinese writes the number of an item inside the word for it."""
    return re.sub(r"第\s*(\d+)\s*[题題問]", r"题\1 ", name).strip()


def _unique(pairs: Sequence[tuple[object, int]]) -> dict[object, int]:
    """The spellings that belong to one item only."""
    counts = Counter(spelling for spelling, _ in set(pairs))
    return {spelling: item for spelling, item in pairs if counts[spelling] == 1}

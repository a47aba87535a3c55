"""Match names across tables, and know what common headings mean."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from unicodedata import normalize

from cdarel.support.errors import CdarelError, listed


@lru_cache(maxsize=4096)
def loose(name: str) -> str:
    """A name without case, spaces and joiners. Items 1.1 and 11 stay apart."""
    plain = normalize("NFKC", name).casefold().replace("’", "'")
    return re.sub(r"[\s_.-]+", "", re.sub(r"(?<=\d)[\s_.-]+(?=\d)", ":", plain))


class Heading:
    """A family of column names: `name in heading`."""

    def __init__(self, pattern: str) -> None:
        self._matches = lru_cache(maxsize=4096)(lambda name: re.fullmatch(pattern, loose(name)))

    def __contains__(self, name: str) -> bool:
        return self._matches(name) is not None


_SUFFIX = "(id|no|nr|number|code|name)?"
ID = Heading(
    f"id|[psu]id|(student|examinee|person|learner|pupil|respondent|participant|candidate|user)"
    f"{_SUFFIX}|(subject|case|sis|sisuser|sislogin|external|response)id|idnumber|login"
    "|matrikel(nummer|nr)|学号|考号|学籍番号|학번"
)
# Platforms give these to each attempt, so they may differ where the person is the same.
ROW_ID = Heading("id|(respondent|response|case)id")
NAME = Heading(
    "((whatis|enter)?your|student|pupil|learner|participant|candidate)?"
    "(full|first|last|sur|fore|given|family|firstandlast)?name[:?]?|nameof(student|pupil)"
    "|(vor|nach)name|nom(defamille|complet)?|prénom|(nombre|nome)(completo)?|apellidos?(\\(s\\))?|(cog|sobre)?nome"
    "|(voor|achter)?naam|(for|efter|etter)?navn|(för|efter)?namn|imię|nazwisko|имя|фамилия|фио"
    "|姓名|氏名|名前|이름|성명"
)
EMAIL = Heading(".*e?mail(address)?|courriel|correo.*|邮箱")
PERSON = Heading(
    "(full|last|sur)?name|subject|case|姓名|schüler(in)?|teilnehmer(in)?|élève|étudiant|alumn?o|estudiante|leerling|elev|ученик|学生|unnamed:0|"
)
ATTEMPT = Heading("(attempt|try|submission|versuch|tentative|intento)(no|nr|number|#)?")
SEQUENCE = Heading("order(id)?|seq(uence)?|timestamp|(start|end)(time|date)?|date|logid")
ITEM = Heading(
    f"(item|question|problem|task|exercise)s?{_SUFFIX}|qid|frage|aufgabe|pregunta|题目|题号"
)
NUMBERED_ITEM = Heading(r"(item|question|第)\d+题?")
ATTRIBUTE = Heading(
    f"(attribute|skill|kc|knowledge(component)?|competenc[ey]|competencie)s?{_SUFFIX}s?(list)?"
    "|属性|知识点"
)
TOPIC = Heading(f"(concept|tag|standard|topic|(learning)?(objective|outcome))s?{_SUFFIX}s?")
ANSWER = Heading("resp(onse)?|answer|score|(is)?correct|right|richtig|value|result|outcome|y|得分")
KEY = Heading(
    "(answer|scoring)?key|(correct|right)answers?|answers?|solutions?|lösung(en)?|schlüssel|clave|gabarito|corrigé|ключ|"
    "(标准|正确)?答案"
)
TOTAL = Heading("(row|raw)?(total|sum|score)(score|points)?|count|n|percent(age)?|%|总分|合计")
POINTS = Heading(
    "(max)?(points|marks)|maxscore|(points|marks)(possible|available)|possiblepoints|outof|分值"
)
FULL_POINTS = Heading(
    "(max(imum)?|full|possible|available|perfect)?(points?|marks|score)"
    "(possible|available|peritem|value)?|max(imum)?|outof|possible|weights?|barème|puntos|pontos"
    "|(max(imale?)?|höchst|mögliche|erreichbare)?punkt(e|zahl)|(puntuación|puntaje)máxim[ao]|满分|分值"
)
BACKGROUND = Heading(
    "sex|gender|(is)?(fe)?male|girl|boy|age|grade|year|(class|school|group|cluster)(id)?|form"
    "|attempt|booklet|treat(ment|ed)?|pass(ed)?|weights?|wt|freq(uency)?|性别|班级"
    "|town|city|country|region|alter|geschlecht|klasse|schule|classe?|edad|âge"
)
STEP = Heading("step(no|nr|number)?|cat|步骤")
CATEGORY = Heading("(score)?category")
QMATRIX = Heading("(sim)?q[c\\d]?|.*qmat.*|skills?(map)?|attributes?|blueprint|q矩阵")
_SUMMARY = re.compile(
    r"((class|item|grand|column|overall|group|number|no|of|items|students|score|value|possible"
    r"|dev|standard|full|out) )*"
    r"(((sub)?totals?|(gesamt)?durchschnitt|moyenne|promedio|sum|summe|mean|mittelwert|average|avg|median|sd|std|stdev|deviation|variance|count"
    r"|n|p|%|percent|percentage|proportion|correct|difficulty|facility|max|maximum|min|minimum"
    r"|points?|marks|out of|合计|总计|总分|平均|平均分|平均值|正确率|得分率) )"
    r"((correct|score|value|points|marks|possible|available|dev|items|of|per|item) )*"
    r"|(\w{1,3} )?((sub)?total|average) (\w{1,3} )?"
)


@lru_cache(maxsize=256)
def is_margin_label(label: str) -> bool:
    """Whether a row's label is that of a total, a mean, the full points or a key."""
    words = "".join(f"{word} " for word in re.findall(r"\w+|%", label.casefold()))
    return label in KEY or label in FULL_POINTS or _SUMMARY.fullmatch(words) is not None


def locate(wanted: Sequence[str], names: Sequence[str], where: str) -> list[int | None]:
    """The position of each wanted name: spelled exactly if possible, else loosely."""
    exact, similar = defaultdict(list), defaultdict(list)
    taken = set(wanted)
    for position, name in enumerate(names):
        exact[name].append(position)
        if name not in taken:
            similar[loose(name)].append(position)
    positions: list[int | None] = []
    for name in wanted:
        found = exact.get(name) or similar.pop(loose(name), [])
        if len(found) > 1:
            raise CdarelError(
                f"{where}: the name {name} appears {len(found)} times. Give each its own name."
            )
        positions.append(found[0] if found else None)
    return positions


def find(name: str, names: Sequence[str], where: str, purpose: str) -> int:
    """The position of a column that an option names."""
    (position,) = locate([name], names, where)
    if position is None:
        choices = f" The choices are {listed(names, 12)}." if names else ""
        raise CdarelError(f"{where}: found no column {name!r} for {purpose}.{choices}")
    return position


def overlap(wanted: Sequence[str], names: Sequence[str]) -> float:
    """The share of the wanted names that are present."""
    present = set(map(loose, names))
    return sum(loose(name) in present for name in wanted) / max(len(wanted), 1)


def numbered(prefix: str, count: int, first: int = 1) -> tuple[str, ...]:
    return tuple([f"{prefix}{number}" for number in range(first, first + count)])


def only_counts(names: Sequence[str], others: Sequence[str]) -> bool:
    """Whether names are mere positions, as pandas and R write them, that the others agree with."""
    count = len(names)
    if tuple(names) == numbered("", count, first=0):
        return not overlap(names, others)
    counted = tuple(names) in [numbered(prefix, count) for prefix in ("", "V", "X")]
    return counted and _numbers(others) == numbered("", count)


def are_shuffled(names: Sequence[str]) -> bool:
    """Whether names are numbered from 1 without a gap, but stand in another order."""
    numbers, in_order = _numbers(names), numbered("", len(names))
    return numbers != in_order and set(numbers) == set(in_order)


def _numbers(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(re.sub(r"^\D*0*|\D*$", "", name) for name in names)

"""What common headings and labels mean, in several languages."""

import re
from functools import lru_cache

from cdarel.inputs.names import loose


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

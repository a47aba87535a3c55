"""A class and each of its pupils, as the feedback shows them."""

from collections.abc import Iterator
from functools import cached_property
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np
import pandas as pd

from cdarel.cdm.classification import Classification
from cdarel.reliability.verdicts import Verdict
from cdarel.report.standing import Standing
from cdarel.report.views.reliability import grade_cell
from cdarel.report.views.table import Cell, Column, Mark, Table, count, share, table_of
from cdarel.support.errors import listed
from cdarel.support.typing import Flags

# The characters that the lists of items on one printed page may take, all skills together.
_ROOM = 2400
# In the usual type a sheet holds so many letters, and the fixed parts take the room of so many.
_POINTS, _SHEET, _PER_PAGE, _PER_SKILL = 11, 3400, 800, 170
_NEXT_SHOWN = 3
# Beyond this many characters in all, the skills' names do not fit across the overview.
_MOST_HEADING = 48
_STATES = {
    "mastered": "Pupils who have very likely mastered it.",
    "uncertain": "Pupils whose answers do not settle it. Ask them a few more questions.",
    "not yet": "Pupils who very likely have not.",
    "not tested": "Pupils who answered none of its questions.",
}


class Skill(NamedTuple):
    name: str
    state: str
    words: str
    score: str
    right: str  # the items, cut short with a count of the rest
    to_revisit: str


class Pupil(NamedTuple):
    name: str
    skills: list[Skill]
    next_steps: str
    unusual: bool  # whether the answers fit no profile

    @property
    def points(self) -> float:
        """The largest type, up to the usual, in which all of this fits on one sheet."""
        headings = sum(_width(skill.name) for skill in self.skills) + 2 * _width(self.name)
        lists = sum(_width(skill.right + skill.to_revisit) + _PER_SKILL for skill in self.skills)
        needed = _PER_PAGE + 2 * headings + _width(self.next_steps) + lists
        return _POINTS * min(1, (_SHEET / needed) ** 0.5)


class Register:
    """Arrays are pupils × skills, or pupils × items."""

    def __init__(self, cohort: Classification, found: list[Standing], misfits: Flags) -> None:
        self._calibration, self._responses = cohort.calibration, cohort.responses
        self._found, self.misfits = found, misfits
        self.skills = [each.attribute for each in found]
        self.has_levels = any(each.top > 1 for each in found)
        self.states = np.column_stack([each.states for each in found])
        self.words = np.column_stack([each.words for each in found])
        self._progress = np.column_stack(
            [each.chances @ np.linspace(0, 1, each.top + 1) for each in found]
        )
        self.names = _names(cohort.responses.examinees)
        self.paths = [f"pupils/{row:04}.html" for row in range(1, len(self.names) + 1)]
        self.numbered = len(self.skills) > 5 or sum(map(len, self.skills)) > _MOST_HEADING
        self.has_prerequisites = bool(self._calibration.settings.hierarchy)
        self._ready = self._ready_to_learn(np.column_stack([each.highest for each in found]))

    @cached_property
    def next_steps(self) -> list[list[int]]:
        """By pupil: the skills to learn next, the nearest first."""
        order = np.argsort(-self._progress.round(6), axis=1, kind="stable")
        return [own[ready[own]].tolist() for own, ready in zip(order, self._ready, strict=True)]

    @property
    def to_teach(self) -> tuple[list[str], int]:
        """The skills that most pupils need next, and how many do."""
        needing = self._ready.sum(axis=0)
        return [self.skills[k] for k in np.flatnonzero(needing == needing.max())], needing.max()

    def skill_table(self, verdicts: list[Verdict]) -> Table:
        grades = {v.attribute: grade_cell(v)._replace(small=share(v.accuracy)) for v in verdicts}
        counts = {state: (self.states == state).sum(axis=0) for state in _STATES}
        frame = pd.DataFrame(counts).assign(ready=self._ready.sum(axis=0))
        frame["share"] = frame["mastered"] / len(self.names)
        frame["chart"] = [[Mark("bar", np.nan, 0, own)] for own in frame["share"]]
        frame["grade"] = [grades.get(name, Cell("")) for name in self.skills]
        frame["levels"] = list(map(_by_level, self._found))
        numbers = (f"{k}. " * self.numbered for k in range(1, len(self.skills) + 1))
        frame.index = pd.Index(map(str.__add__, numbers, self.skills), name="skill")
        columns = {
            "share": Column("share", "The share of the class who have mastered it.", write=share),
            "chart": Column("", "", "chart"),
            **{state: Column(state, text, write=count) for state, text in _STATES.items()},
            "ready": Column(
                "ready", "Those of the “not yet” who lack none of its prerequisites.", write=count
            ),
            "levels": Column(
                "by level",
                "How many are very likely at each level. Only the highest counts as mastered.",
                "text",
            ),
            "grade": Column(
                "diagnosis",
                "How far the test's diagnosis of this skill can be trusted, and how often it is "
                "right.",
                "text",
            ),
        }
        if not counts["not tested"].any():
            del columns["not tested"]
        if not self.has_prerequisites:
            del columns["ready"]
        return table_of(frame, columns)

    def pupils(self) -> Iterator[Pupil]:
        layout, scores = self._calibration.layout, self._responses.values
        needed = np.logical_or.reduceat(layout.qmatrix.values > 0, layout.ladders.firsts)
        tops = np.array(layout.ladders.steps or 1)
        for row, name in enumerate(self.names):
            given, full = scores[row] >= 0, scores[row] == tops
            skills = [
                self._skill(row, k, own & full, own & given & ~full)
                for k, own in enumerate(needed.T)
            ]
            steps = listed(self.skills[k] for k in self.next_steps[row][:_NEXT_SHOWN])
            yield Pupil(name, skills, steps, self.misfits[row])

    def _skill(self, row: int, k: int, right: Flags, short: Flags) -> Skill:
        names, room = self._responses.items, _ROOM // len(self.skills) // 2
        lists = ([names[item] for item in np.flatnonzero(own)] for own in (right, short))
        earned = "with full marks" if self._calibration.layout.ladders.graded else "right"
        score = f"{right.sum()} of {right.sum() + short.sum()} {earned}"
        texts = (_fitted(own, room) for own in lists)
        return Skill(self.skills[k], self.states[row, k], self.words[row, k], score, *texts)

    def _ready_to_learn(self, highest: np.ndarray) -> Flags:
        """A skill waits while the pupil surely lacks a prerequisite, however distant."""
        links, place = self._calibration.settings.hierarchy, self.skills.index
        before = {name: [first for first, then in links if then == name] for name in self.skills}
        lacking, waiting = (
            (highest == 0) & (self.states != "not tested"),
            np.zeros_like(highest, bool),
        )
        for name in TopologicalSorter(before).static_order():
            own = list(map(place, before[name]))
            waiting[:, place(name)] = (lacking | waiting)[:, own].any(axis=1)
        return (self.states == "not yet") & ~waiting


def _by_level(standing: Standing) -> str:
    settled = standing.lowest[standing.tested & (standing.lowest == standing.highest)]
    counts = enumerate(np.bincount(settled, minlength=standing.top + 1))
    return ", ".join(f"{n:,} at level {level}" for level, n in counts) * (standing.top > 1)


def _names(examinees: pd.Index) -> list[str]:
    if examinees.name is None and examinees.equals(pd.RangeIndex(len(examinees))):
        return [f"Row {row + 1}" for row in range(len(examinees))]
    return [" ".join(map(str, label)) for label in examinees.to_frame().to_numpy(object)]


def _width(text: str) -> int:
    """In letters. Capitals count twice, and Chinese characters by their three bytes."""
    return len(text.encode()) + sum(map(str.isupper, text))


def _fitted(names: list[str], room: int) -> str:
    fitting = int((np.cumsum([_width(name) + 2 for name in names]) <= room).sum())
    if fitting == len(names):
        return ", ".join(names)
    if not fitting:
        return f"{len(names)} question{'s' * (len(names) > 1)}"
    return f"{', '.join(names[:fitting])} and {len(names) - fitting} more"

"""Match items to columns by name, where an item may have several: answer, score, feedback."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from cdarel.inputs.cells import BINARY, holds_words, is_number, kinds, number, sample, token
from cdarel.inputs.items.headings import (
    SCORE_WORD,
    Mention,
    item_names,
    of_kind,
    split_points,
    tagged,
)
from cdarel.inputs.names import loose
from cdarel.inputs.options import ReadOptions
from cdarel.inputs.scores.points import OUT_OF, adds_up
from cdarel.inputs.table import A_CLASS, Table
from cdarel.support.errors import CdarelError, listed

# pandas heads a blank column "Unnamed: 3", and makes repeated headings 1.0.1 and Score.2.
_RENAMED_POINTS = re.compile(r"\d+[.,]\d+\.\d+")
_AS_POINTS = re.compile(r"[.,]0+$")
_UNNUMBERED = re.compile(r"\d|\D+\.\d+$")
_BLANK_HEADING = re.compile(r"(Unnamed: \d+)?")


def match_items(
    table: Table, free: list[int], items: Sequence[str], options: ReadOptions
) -> tuple[Table, list[int | None]]:
    """Each item's column, if it has one, and the table with a note on what was matched."""
    after = followers(table, free, items)
    # "Score 2" belongs to item 2, but "Score.2" is the third of its name and "2" is points.
    offered = set(free).difference(n for n in after.values() if _UNNUMBERED.match(table.names[n]))
    headings = [name if n in offered else "" for n, name in enumerate(table.names)]
    found = item_names(tuple(items)).mentions(headings)
    table = _with_followers(table, items, found, after)
    positions: list[int | None] = []
    for item, columns in zip(items, _choices(table, found, options), strict=True):
        exact = [n for n in columns if table.names[n] == item]
        if len(columns := exact or columns) > 1:
            raise _ambiguous(table, item, columns)
        positions.append(columns[0] if columns else None)
    points, pairs = dict(table.points), []
    for item, n, mentions in zip(items, positions, found, strict=True):
        if n is not None and loose(table.names[n]) != loose(item) and headings[n] == table.names[n]:
            pairs.append(f"{item} to {table.names[n]!r}")
        for column, kind in mentions * (len(mentions) > 1):
            _, shown, is_stated = split_points(table.names[column])
            if kind == "points" and len(limits := kinds(table.columns[column])) == 1:
                points[item] = number(limits.pop())
            elif shown and is_stated:
                points[item] = shown
    notes = [f"Matched items to columns: {listed(pairs, 4)}."] if pairs else []
    if any(n is not None and headings[n] != table.names[n] for n in positions):
        notes.append("Read each item's score from the column that follows its answers.")
    return replace(table, points=points).noting(*notes), positions


def followers(table: Table, free: list[int], items: Sequence[str] = ()) -> dict[int, int]:
    """Columns that only say "Score", or the points, or nothing, each after its question's."""
    counts, families, known = Counter(table.names), defaultdict(list), set(items)
    for n in free:
        name = table.names[n]
        word = split_points(name)[0].rstrip("0123456789._? ")
        if name in known and counts[name] == 1:
            continue
        if is_number(name) or _RENAMED_POINTS.fullmatch(name):
            families["0"].append(n)
        elif _BLANK_HEADING.fullmatch(name) or word in SCORE_WORD:
            families[word if word in SCORE_WORD else ""].append(n)
    # Points repeat, or end in .0; the numbers of items do neither.
    if not any(
        counts[name] > 1 or _AS_POINTS.search(name) or name + ".1" in counts
        for name in table.named(families["0"])
    ):
        del families["0"]
    marked: set[int] = max(map(set, families.values()), key=len, default=set())
    questions = set(free) - marked
    after = {n - 1: n for n in sorted(marked) if n - 1 in questions}
    return after if len(after) > max(1, len(marked) / 2) else {}


def items_with_scores(table: Table, free: list[int]) -> list[str]:
    """The questions of an export that has a column of scores beside each one's answers."""
    names = table.named(free)
    after = followers(table, free)
    present = {loose(split_points(name)[0]): name for name in names}
    tags = [way[:2] for name in names for way in tagged(split_points(name)[0])]
    held = {(loose(rest), kind) for rest, kind in tags}
    scored = [
        present.get(loose(rest), rest)
        for rest, kind in tags
        if kind == "score" and (loose(rest) in present or (loose(rest), "answer") in held)
    ]
    followed = [table.names[n] for n in after if _holds_scores(table, after[n])]
    items = list(dict.fromkeys(scored if len(scored) >= len(followed) else followed))
    if len(items) < 2:
        return _beside_answers(table, free, [rest for rest, kind in tags if kind == "answer"])
    # A few such pairs among many plain items are something else.
    mentions = item_names(tuple(items)).mentions(table.names)
    used = {*after.values(), *(n for found in mentions for n, _ in found)}
    plain = sum(kinds(table.columns[n]) == set(BINARY) for n in free if n not in used)
    return items if len(items) > plain else []


def _beside_answers(table: Table, free: list[int], answered: list[str]) -> list[str]:
    """The plain columns of scores, if each column such as "Response 1" has one."""
    plain = [n for n in free if not tagged(split_points(table.names[n])[0])]
    if len(set(answered)) < 2:
        return []
    names = table.named(n for n in plain if _holds_scores(table, n))
    places = item_names(tuple(dict.fromkeys(answered))).locate(names, table.source)
    found = [names[n] for n in places if n is not None]
    return found if 2 * len(found) > len(names) and None not in places else []


def _with_followers(
    table: Table, items: Sequence[str], found: list[list[Mention]], after: dict[int, int]
) -> Table:
    """Add to each item's mentions the score that follows it, and call that column so."""
    named = {mention.column for mentions in found for mention in mentions}
    pairs = [(item, n) for item, mentions in enumerate(found) for n, _ in mentions if n in after]
    pairs = [(item, n) for item, n in pairs if after[n] not in named]
    # A total may follow the last item, and a subtotal every few.
    if len(pairs) <= max(1, sum(map(bool, found)) / 2):
        return table
    names, points = list(table.names), dict(table.points)
    for item, n in pairs:
        found[item].append(Mention(after[n], "score"))
        if full := _points_of(table, after[n]):
            points[items[item]] = full
        names[after[n]] = f"after {names[n]}"
    return replace(table, names=names, points=points)


def _points_of(table: Table, follower: int) -> float | None:
    heading = table.names[follower]
    first = heading.rpartition(".")[0]
    if first in table.names and token(heading) not in kinds(table.columns[follower]):
        heading = first
    return number(heading) if is_number(heading) else split_points(heading)[1]


def _choices(table: Table, found: list[list[Mention]], options: ReadOptions) -> list[list[int]]:
    """For each item, the columns that may be the one to read."""
    if all(len(mentions) == 1 and mentions[0].kind == "plain" for mentions in found):
        return [[mentions[0].column] for mentions in found]

    def first(*kinds: str) -> list[list[int]]:
        return [next(filter(None, (of_kind(m, kind) for kind in kinds)), []) for m in found]

    if options.get("key") is not None:
        return first("answer", "plain", "described", "score")
    if (correct := options.get("correct")) is not None:
        return [
            [n for n in columns if token(correct) in kinds(table.columns[n])] or columns
            for columns in first("plain", "score", "described", "answer")
        ]
    own = [_numeric(table, columns) for columns in first("plain", "described", "score", "answer")]
    scores = [_numeric(table, columns) for columns in first("score")]
    if _are_scores(table, scores) and not _is_proven(table, own, beside=scores):
        for columns, score in zip(own, scores, strict=True):
            if columns and not score and holds_words(table.columns[columns[0]]):
                raise CdarelError(
                    f"{table.source}: column {table.names[columns[0]]} holds answers, but no "
                    "column holds their scores, as for the other items. Add one, or leave the "
                    f"item out with {table.option('exclude', table.names[columns[0]])}."
                )
        return [score or columns for columns, score in zip(own, scores, strict=True)]
    # In a language that is not known here, the values must show which columns are the scores.
    rivals = [
        [n for n in _numeric(table, described) if n not in columns]
        for described, columns in zip(first("described"), own, strict=True)
    ]
    if all(len(columns) == 1 for columns in rivals) and _are_scores(table, rivals):
        if _is_proven(table, rivals, beside=own):
            return rivals
        for columns, rival in zip(own, rivals, strict=True):
            if holds_words(table.columns[columns[0]]) and _holds_scores(table, columns[0]):
                raise _ambiguous(table, table.names[columns[0]], [*columns, *rival])
    return own


def _numeric(table: Table, columns: list[int]) -> list[int]:
    """Of several columns, those that hold scores; one of them, if they agree."""
    if len(columns) < 2 or (
        len(set(table.named(columns))) == 1
        and not any(holds_words(table.columns[n]) for n in columns)
    ):
        return columns
    scores = [n for n in columns if _holds_scores(table, n)] or columns
    numeric = [n for n in scores if not holds_words(table.columns[n])] or scores
    earned = {tuple(token(cell) == "0" for cell in table.columns[n][:1000]) for n in numeric}
    return numeric[:1] if len(earned) == 1 and len(table) >= A_CLASS else numeric


def _holds_scores(table: Table, column: int) -> bool:
    words = kinds(table.columns[column])
    return 2 * sum(bool(is_number(word) or OUT_OF.fullmatch(word)) for word in words) > len(words)


def _are_scores(table: Table, choices: list[list[int]]) -> bool:
    """Columns of the points on offer, the same for everyone, are not."""
    columns = [n for columns in choices for n in columns if _holds_scores(table, n)]
    return any(len(table) < A_CLASS or len(kinds(table.columns[n])) > 1 for n in columns)


def _is_proven(table: Table, choices: list[list[int]], beside: list[list[int]]) -> bool:
    """Whether these columns and not the others read "1 / 2", or add up to a total."""

    def is_shown(choices: list[list[int]]) -> bool:
        columns = [columns[0] for columns in choices if columns]
        words = [word for n in columns for word in sample(table.columns[n], 20)]
        is_out_of = bool(words) and all(OUT_OF.fullmatch(word) and " " in word for word in words)
        return is_out_of or adds_up(table, columns)

    return is_shown(choices) and not is_shown(beside)


def _ambiguous(table: Table, item: str, columns: list[int]) -> CdarelError:
    if len(names := dict.fromkeys(table.named(columns))) > 1:
        return CdarelError(
            f"{table.source}: item {item} could be column {' or '.join(map(repr, names))}. Call "
            "each item by the full heading of its scores, or delete the other columns."
        )
    name = table.names[columns[0]]
    hint = f" A spreadsheet turns {name}0 into {name} unless it is text." * (
        "." in name and is_number(name)
    )
    return CdarelError(
        f"{table.source}: the name {name} appears {len(columns)} times. Give each its own "
        f"name.{hint}"
    )

"""Scoring search on a user's own questions."""

import csv
import io
import json
from dataclasses import dataclass
from statistics import mean
from typing import TypedDict

from munin_py.core.access.caller import Caller
from munin_py.core.memory.entry import Entry
from munin_py.core.memory.memory import Memory
from munin_py.core.search.request import Filters, Mode, Request
from munin_py.core.search.searching import search
from munin_py.ground.errors import Invalid
from munin_py.ground.text.names import Scope

DEPTH = 10
DELIMITERS = ",;\t"
HOW = 'Give CSV with the headings question and expected, or JSON: [{"question": …, "expected": …}].'


@dataclass(frozen=True)
class Case:
    question: str
    expected: list[str]
    scope: Scope


class Miss(TypedDict):
    question: str
    not_found: list[str]


class Report(TypedDict):
    questions: int
    search_mode: Mode
    recall_at_1: float
    recall_at_5: float
    recall_at_10: float
    mean_reciprocal_rank: float
    misses: list[Miss]


def read_cases(text: str) -> list[Case]:
    rows = _json_rows(text) if text.lstrip().startswith(("[", "{")) else _csv_rows(text)
    if not rows:
        raise Invalid(f"There are no questions. {HOW}")
    return [_case(where, row) for where, row in rows.items()]


async def evaluate(memory: Memory, caller: Caller, cases: list[Case], *, deep: bool) -> Report:
    """Recall is the mean share of a question's expected entries among the first hits."""
    mode: Mode = "hybrid"
    ranks: list[list[float]] = []
    misses = []
    for case in cases:
        request = Request(case.question, Filters(case.scope), deep=deep)
        found = await search(memory, caller, request, DEPTH, whole=True)
        mode = "lexical" if found.ranking.fallback_reason else mode
        rank_of = {e: _rank(e, [hit.entry for hit in found.hits]) for e in case.expected}
        ranks.append(list(rank_of.values()))
        if not_found := [expected for expected, rank in rank_of.items() if rank > DEPTH]:
            misses.append(Miss(question=case.question, not_found=not_found))

    def recall(depth: int) -> float:
        return round(mean(sum(rank <= depth for rank in row) / len(row) for row in ranks), 3)

    return Report(
        questions=len(cases),
        search_mode=mode,
        recall_at_1=recall(1),
        recall_at_5=recall(5),
        recall_at_10=recall(DEPTH),
        mean_reciprocal_rank=round(mean(1 / min(row) for row in ranks), 3),
        misses=misses,
    )


def _rank(expected: str, entries: list[Entry]) -> float:
    """An entry is named by its id, by namespace/key, or by a piece of its text."""
    wanted = _plain(expected)
    for rank, entry in enumerate(entries, 1):
        names = (entry.id, f"{entry.namespace}/{entry.key}".casefold())
        if wanted in names or wanted in _plain(entry.content):
            return rank
    return float("inf")


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def _json_rows(text: str) -> dict[str, object]:
    try:
        if text.lstrip().startswith("["):
            items = json.loads(text)
        else:
            items = [json.loads(line) for line in text.split("\n") if line.strip()]
    except (ValueError, RecursionError) as error:
        raise Invalid(f"That is not a JSON list or one object a line: {error}.") from None
    return {f"Question {number}": item for number, item in enumerate(items, 1)}


def _csv_rows(text: str) -> dict[str, object]:
    """The rows under the headings, with whichever delimiter gives those headings."""
    for delimiter in DELIMITERS:
        lines = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            headings = next((h for row in lines if _are_headings(h := list(map(_plain, row)))), [])
            rows = {f"Line {lines.line_num}": row for row in lines if "".join(row).strip()}
        except csv.Error as error:
            raise Invalid(f"Line {lines.line_num} cannot be read: {error}.") from None
        if headings:
            return {where: _cells(where, headings, row) for where, row in rows.items()}
    raise Invalid(f"There is no row of headings. {HOW}")


def _are_headings(cells: list[str]) -> bool:
    return "question" in cells and "expected" in cells


def _cells(where: str, headings: list[str], row: list[str]) -> dict[str, object]:
    if "".join(row[len(headings) :]).strip():
        raise Invalid(f"{where} has more cells than there are headings. Quote text with commas.")
    cells = list(zip(headings, row, strict=False))
    expected = [cell for heading, cell in cells if heading == "expected"]
    return {**dict(cells), "expected": expected}


def _case(where: str, row: object) -> Case:
    match row:
        case {"question": str(question), "expected": given, **rest} if question.strip():
            items = given if isinstance(given, list) else [given]
            expected = [item.strip() for item in items if isinstance(item, str) and item.strip()]
            namespace = str(rest.get("namespace") or "").strip() or None
            if expected:
                try:
                    return Case(question, expected, Scope.of_filter(namespace, subtree=True))
                except Invalid as refusal:
                    raise Invalid(f"{where}: {refusal.message}") from None
    raise Invalid(f"{where} needs a question, and text under expected.")

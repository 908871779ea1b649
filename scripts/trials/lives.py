"""Replay months of someone's notes on a moved clock, then ask what they would ask.

docs/search-ranking.md describes a life and how its questions are marked.
"""

import asyncio
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean

import click
from stores import Calendar, embed_all, keep_option, open_with_model, use

from munin_py.core.search.comparing_work import take_turn

LIVES = Path(__file__).with_name("lives")
HINTED = "writes with a hint"


def read_lives(folders: Iterable[Path]) -> dict[str, dict]:
    paths = sorted(path for folder in folders for path in folder.glob("*.json"))
    return {path.stem: json.loads(path.read_bytes()) for path in paths}


def shows(text: str, pieces: Iterable[str]) -> set[str]:
    """Labels are pieces of text, each standing for the notes that have it."""
    return {piece for piece in pieces if piece.casefold() in text.casefold()}


def is_right_hint(life: dict, newer: str, older: str) -> bool:
    """Whether the two notes hold different values of something that the labels say changed."""
    changes = (q["any"] + q["stale"] for q in life["questions"] if q["kind"] == "changed")
    held = ((shows(newer, values), shows(older, values)) for values in changes)
    return any(ours and theirs and ours != theirs for ours, theirs in held)


def marks_for(question: dict, hits: list[dict]) -> float:
    strong = [hit for hit in hits if not hit.get("weak")]
    if "all" in question:
        unmarked = "\n".join(hit["content_preview"] for hit in strong if "newer" not in hit)
        return len(shows(unmarked, question["all"])) / len(question["all"])
    if "any" not in question:
        return float(not strong)
    allowed = strong[: question.get("within", 1)]
    for hit in hits:
        if hit in allowed and shows(hit["content_preview"], question["any"]):
            return 1.0
        if shows(hit["content_preview"], question.get("stale", [])):
            break
    return 0.0


async def replay(
    life: dict, keep: Path, *, assisted: bool = False, misses: bool = False
) -> dict[str, list[float]]:
    """The marks for each kind of question, and for each write whether it drew a hint."""
    marks, calendar = defaultdict(list), Calendar()
    calendar.go_to(life["calls"][0]["at"])
    with tempfile.TemporaryDirectory() as folder:
        async with open_with_model(Path(folder), keep, calendar) as call:
            for write in life["calls"]:
                await embed_all(call.memory)  # as a server would have done since the last one
                calendar.go_to(write["at"])
                answer = await use(call, write["tool"], write["args"])
                marks[HINTED].append(float("may_replace" in answer))
                for hint in answer.get("may_replace", []) if assisted else []:
                    if is_right_hint(life, write["args"]["content"], hint["content_preview"]):
                        link = {"subject": answer["id"], "object": hint["id"]}
                        link |= {"action": "link", "predicate": "replaces"}
                        await use(call, "memory_fact", link)
            calendar.go_to(life["today"])
            await embed_all(call.memory)
            while await take_turn(call.memory):
                pass
            for question in life["questions"]:
                asked = {"query": question["query"], **question.get("args", {})}
                hits = (await use(call, "memory_query", asked))["results"]
                marks[question["kind"]].append(got := marks_for(question, hits))
                if misses and got < 1:
                    _show_miss(question, hits)
    return marks


def _show_miss(question: dict, hits: list[dict]) -> None:
    click.echo(f"{question['kind']}: {question['query']}")
    for hit in hits[:2]:
        flags = "".join(f"({flag}) " for flag in ("weak", "newer") if flag in hit)
        click.echo(f"    {flags}{hit['content_preview'][:100]}")


def report(results: Iterable[dict[str, list[float]]]) -> None:
    together = defaultdict(list)
    for marks in results:
        for kind, got in marks.items():
            together[kind] += got
    for kind, got in together.items():
        click.echo(f"{kind:20} {fmean(got):.3f} of {len(got)}")


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, type=click.Path(True, file_okay=False, path_type=Path))
@click.option("--assisted", is_flag=True, help="Confirm the hints that the labels bear out.")
@click.option("--misses", is_flag=True, help="Show each miss. Never for the held-out lives.")
@keep_option
def main(folders: list[Path], keep: Path, **options: bool) -> None:
    lives = read_lives(folders or [LIVES / "fitting"])
    report([asyncio.run(replay(life, keep, **options)) for life in lives.values()])


if __name__ == "__main__":
    main()

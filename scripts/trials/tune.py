"""Tune an embedder to people's notes, and write its file in munin_py/core/embedding/tuning.

    uv run --with torch --with transformers scripts/trials/tune.py MODEL

It learns which note answers a question, and which earlier note a later one makes outdated, from
the files in lives/examples. Run fit.py and fit_present.py afterwards.
"""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import click
import torch
from safetensors.torch import save
from torch.nn import Linear, Module, functional
from transformers import AutoModel, AutoTokenizer

from munin_py.core.embedding.catalogue import CATALOGUE, tuning_file
from munin_py.ground.text.english import STOP_WORDS

EXAMPLES = Path(__file__).with_name("lives") / "examples"
# Each layer's change is the product of two matrices this thin (LoRA: Hu et al., 2021).
RANK = 16
RATE, SHARPNESS = 0.0007, 20
# Only this share of the change is kept. All of it is no better, and may harm other texts.
KEPT = 0.6
# An answer's cosine is drawn above this and any other below, so that "none answers" can be told.
BAR, WEIGHT_OF_BAR = 0.4, 0.3
# This share of the second questions is replaced by a few of the note's own words. The examples
# mostly avoid those, and the model would learn that words mean nothing.
QUOTING = 0.35
PEOPLE_AT_ONCE, TEXTS_AT_ONCE = 2, 30
# Two people's questions that are this alike may have the same answer, so neither is held wrong.
SAME_QUESTION = 0.7
# As index.text_to_embed puts a note's namespace, and any key, before it.
PLACES = (
    *("journal", "notes", "log", "home", "work", "health", "family", "personal", "money", "misc"),
    *("diary", "life", "profile", "projects main", "people me", "me", "user", "decisions"),
)
BARE, KEYED = 0.1, (0.2, 0.03)


@dataclass(frozen=True)
class Example:
    questions: list[str]
    notes: list[str]
    """The note that answers them, and perhaps a later one that replaces it."""


def read_people(folder: Path, draw: random.Random) -> Iterator[list[Example]]:
    def placed(note: str, keyed: float, question: str) -> str:
        place = draw.choice(PLACES)
        if draw.random() < keyed:
            place += " " + draw.choice([*question.split(), "note", "info", "details"])
        return note if draw.random() < BARE else f"{place}: {note}"

    def example(line: str) -> Example:
        asked, *notes = line.split(" | ")
        questions = asked.split(" ; ")
        texts = [placed(note, KEYED[at], questions[1]) for at, note in enumerate(notes)]
        own = [word for word in re.findall(r"\w{3,}", notes[0]) if word.lower() not in STOP_WORDS]
        if len(notes) == 1 and len(own) > 2 and draw.random() < 2 * QUOTING:
            questions[1] = " ".join(draw.sample(own, draw.randint(1, 3)))
        return Example(questions, texts)

    for path in sorted(folder.glob("*.txt")):
        for person in path.read_text(encoding="utf-8").strip().split("\n\n"):
            yield [example(line) for line in person.splitlines()]


class Tuned(Module):
    def __init__(self, layer: Linear) -> None:
        super().__init__()
        self.layer = layer.bfloat16()
        self.down = Linear(layer.in_features, RANK, bias=False)
        self.up = Linear(RANK, layer.out_features, bias=False)
        torch.nn.init.zeros_(self.up.weight)

    def forward(self, given: torch.Tensor) -> torch.Tensor:
        given = given.bfloat16()
        return self.layer(given) + self.up(2 * self.down(given))


class Encoder:
    def __init__(self, name: str) -> None:
        known = CATALOGUE[name]
        self._tokenizer = AutoTokenizer.from_pretrained(name, revision=known.revision)
        self._model = AutoModel.from_pretrained(name, revision=known.revision, dtype=torch.float32)
        self._model.eval().requires_grad_(False)
        self._pooling = known.pooling
        self.layers = {
            path: Tuned(module)
            for path, module in self._model.named_modules()
            if isinstance(module, Linear) and path.startswith("encoder.")
        }
        for path, layer in self.layers.items():
            self._model.set_submodule(path, layer)
        self.parameters = [p for p in self._model.parameters() if p.requires_grad]

    def __call__(self, texts: list[str]) -> torch.Tensor:
        """Texts of like length go together, since padding costs as much as words."""
        order = torch.tensor([len(ids) for ids in self._tokenizer(texts).input_ids]).argsort()
        vectors = []
        for part in order.split(TEXTS_AT_ONCE):
            tokens = self._tokenizer([texts[at] for at in part], padding=True, return_tensors="pt")
            with torch.autocast("cpu", torch.bfloat16):
                output = self._model(**tokens).last_hidden_state.float()
            total = (output * tokens.attention_mask[..., None]).sum(1)
            vectors.append(functional.normalize(output[:, 0] if self._pooling == "cls" else total))
        return torch.cat(vectors)[order.argsort()]

    def changes(self) -> dict[str, torch.Tensor]:
        return {
            f"{path}.{part}": weight.detach().half()
            for path, layer in self.layers.items()
            for part, weight in (("up", KEPT * 2 * layer.up.weight), ("down", layer.down.weight))
        }


def loss_on(encode: Encoder, examples: list[Example]) -> torch.Tensor:
    """Each question picks its first note and its last, and each later note what it replaces."""
    own = torch.arange(len(examples))
    changed = own[[len(example.notes) > 1 for example in examples]]
    questions = encode([example.questions[way] for way in (0, 1) for example in examples])
    notes = encode([e.notes[0] for e in examples] + [examples[at].notes[1] for at in changed])
    first, later = notes[: len(own)], notes[len(own) :]
    subjects = functional.normalize(questions.detach()[: len(own)])
    may_be_right = (subjects @ subjects.T > SAME_QUESTION).fill_diagonal_(False)

    def picking(asking: torch.Tensor, offered: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
        scores = (SHARPNESS * asking @ offered.T).masked_fill(may_be_right[right], -1e4)
        best = scores.gather(1, right[:, None]).ravel()
        others = scores.scatter(1, right[:, None], -1e4).logsumexp(1)
        beyond = torch.stack([SHARPNESS * BAR - best, others - SHARPNESS * BAR])
        misplaced = functional.softplus(beyond).sum(0).mean()
        return functional.cross_entropy(scores, right) + WEIGHT_OF_BAR * misplaced

    return (
        picking(questions, first, own.repeat(2))
        + picking(questions, first.index_put((changed,), later), own.repeat(2))
        + picking(later, first, changed)
    )


@click.command(help=__doc__)
@click.argument("model", type=click.Choice([name for name in CATALOGUE if "encoder/" not in name]))
def main(model: str) -> None:
    torch.manual_seed(0)
    draw, encode = random.Random(0), Encoder(model)
    people = list(read_people(EXAMPLES, draw))
    draw.shuffle(people)
    starts = range(0, len(people), PEOPLE_AT_ONCE)
    optimiser = torch.optim.Adam(encode.parameters, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, RATE, len(starts), pct_start=0.1, anneal_strategy="linear", cycle_momentum=False
    )
    with click.progressbar(starts) as progress:
        for start in progress:
            optimiser.zero_grad()
            batch = [each for person in people[start : start + PEOPLE_AT_ONCE] for each in person]
            loss_on(encode, batch).backward()
            torch.nn.utils.clip_grad_norm_(encode.parameters, 1)
            optimiser.step()
            schedule.step()
    tuning_file(model).write_bytes(save(encode.changes()))


if __name__ == "__main__":
    main()

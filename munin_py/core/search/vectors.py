"""Stored vectors. A search estimates all of them from their sketches, then measures the best."""

import json
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from apsw import Connection
from numpy.typing import NDArray

from munin_py.core.search.arrays import NO_IDS, Floats, Ints, Mask, as_json, rows_for, select_ids
from munin_py.core.search.cache import SKETCHES_AT_ONCE, Sketches
from munin_py.core.search.candidates import Candidates
from munin_py.core.search.index import put_record

# What is usual is judged by this many vectors, and this many sketches.
SAMPLE, SKETCH_SAMPLE = 48, 16_384
SAMPLED_AT_ONCE = 2**15
MATCHES_EXPECTED = 2
# A few passages say little about what is usual, so typical figures are mixed in.
TYPICAL_MEAN, TYPICAL_DEVIATION, TYPICAL_WEIGHT = 0.05, 0.1, 6
# How well a sketch predicts its vector.
SKETCH_CORRELATION = 0.75
# Reading one vector from the file costs as much as this many sketches.
COST_OF_A_VECTOR = 100
VECTORS_AT_ONCE = 1024
_OF_PASSAGES = "json_each(?) CROSS JOIN vectors ON passage = value"


@dataclass(frozen=True)
class Space:
    """A model's vectors. Some models crowd all text together, so each is measured first."""

    signature: str
    centre: Floats
    unrelated: float
    """The cosine between two texts that have nothing in common."""

    @classmethod
    def measured(cls, signature: str, unrelated_vectors: Floats) -> "Space":
        count = len(unrelated_vectors)
        mean = unrelated_vectors.mean(axis=0)
        energy = float(np.square(mean).sum())
        unrelated = min(max((energy * count - 1) / (count - 1), 0.0), 0.99)
        # Only the part of the mean that the texts share is centre; the rest is chance.
        return cls(signature, (mean * unrelated / energy).astype(np.float32), unrelated)

    def closeness(self, cosines: Floats) -> Floats:
        """0 for unrelated texts and 1 for the same text, whatever the model."""
        return (cosines - self.unrelated) / (1 - self.unrelated)

    def cosine(self, closeness: Floats) -> Floats:
        return closeness * (1 - self.unrelated) + self.unrelated

    def unit_vectors(self, stored: bytes) -> Floats:
        vectors = np.frombuffer(stored, np.int8).reshape(-1, len(self.centre)).astype(np.float32)
        vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
        return vectors

    def sketch(self, vector: Floats) -> bytes:
        """Of the vector as it is stored, so that a search can make the same one again."""
        return _packed(self.unit_vectors(quantized(vector)) > self.centre).tobytes()


def stored_space(db: Connection) -> Space | None:
    row = db.execute("SELECT signature, centre, unrelated FROM vector_space").fetchone()
    return Space(row[0], np.frombuffer(row[1], np.float32), row[2]) if row else None


def replace_space(db: Connection, space: Space) -> None:
    """Drop another model's vectors and queue every passage."""
    replacing = stored_space(db) is not None
    db.execute(
        """
        DELETE FROM vector_space; DELETE FROM vectors; DELETE FROM sketches; DELETE FROM set_aside;
        UPDATE shelves SET pairs = 0, gain = 0, gain_squared = 0;
        INSERT OR IGNORE INTO unembedded SELECT id FROM passages;
        INSERT INTO vector_space VALUES (?, ?, ?, ?)
        """,
        (space.signature, space.centre.tobytes(), space.unrelated, replacing),
    )


def store_vector(db: Connection, space: Space, passage: int, vector: Floats) -> None:
    db.execute("REPLACE INTO vectors VALUES (?, ?)", (passage, quantized(vector)))
    put_record(db, "sketches", passage, space.sketch(vector))


def stored_vector(db: Connection, passages: Ints) -> Floats | None:
    """The mean direction of those of the passages that are embedded."""
    rows = db.execute(f"SELECT vector FROM {_OF_PASSAGES}", (as_json(passages),))
    vectors = np.array([np.frombuffer(vector, np.int8) for (vector,) in rows], np.float32)
    if not len(vectors):
        return None
    mean: Floats = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).mean(axis=0)
    return mean / np.linalg.norm(mean)


def cosines(db: Connection, vector: Floats, passages: Ints) -> Floats:
    """Measured against each passage, or NaN where one is not embedded. Give them in order."""
    measured = db.execute(
        """
        SELECT json_group_array(CASE WHEN vector NOT NULL THEN CAST(
            1e6 * (1 - vec_distance_cosine(vec_int8(vector), vec_int8(?))) AS INTEGER) END)
        FROM json_each(?) LEFT JOIN vectors ON passage = value
        """,
        (quantized(vector), as_json(passages)),
    ).get
    return np.array(json.loads(measured), np.float64) / 1e6


def agreement(candidates: Candidates, space: Space, vector: Floats) -> NDArray[Any]:
    """By passage id: how many signs agree with the vector's. 0 outside, or with no sketch."""
    # The sign of a small component is mostly noise, so only the larger ones are compared.
    sizes = np.abs(vector - space.centre)
    larger = sizes > sizes.mean() * 0.75
    signs, compared = _packed(np.array([vector > space.centre, larger]))[:, :, None]
    agreeing = np.zeros(len(candidates.included), np.min_scalar_type(int(larger.sum()) + 1))
    for passages, sketches in _sketches(candidates, space, len(signs)):
        alike = sketches ^ ~signs
        alike &= compared
        count = np.bitwise_count(alike).sum(axis=0, dtype=agreeing.dtype)
        agreeing[passages] = count * (candidates.included[passages] & (sketches[0] != 0))
    return agreeing


def _sketches(
    candidates: Candidates, space: Space, rows: int
) -> Iterator[tuple[Ints | slice, Sketches]]:
    """Those of all the candidates and perhaps of others, a piece at a time."""
    db, index, size = candidates.db, candidates.index, len(candidates.included)
    if candidates.size * COST_OF_A_VECTOR < size and index.sketches_that_fit(rows) < size:
        wanted = candidates.included.nonzero()[0]
        for start in range(0, len(wanted), VECTORS_AT_ONCE):
            some = as_json(wanted[start : start + VECTORS_AT_ONCE])
            embedded = select_ids(db, "passage", _OF_PASSAGES, some)
            yield embedded, _packed(_unit_vectors(db, embedded, space) > space.centre).T
        return
    for start in range(0, size, SKETCHES_AT_ONCE):
        piece = slice(start, start + SKETCHES_AT_ONCE)
        if candidates.included[piece].any():
            places, sketches = rows_for(candidates.included[piece]), index.sketches(db, start, rows)
            yield piece if isinstance(places, slice) else start + places, sketches[:, places]


def _unit_vectors(db: Connection, passages: Ints, space: Space) -> Floats:
    """A row for each of these, which must be embedded."""
    query = f"SELECT CAST(group_concat(vector, '') AS BLOB) FROM {_OF_PASSAGES}"
    return space.unit_vectors(db.execute(query, (as_json(passages),)).get or b"")


def _packed(bits: Mask) -> NDArray[np.uint64]:
    """Each row in whole words. The first bit is always set, so that no sketch looks empty."""
    padded = np.zeros((len(bits), -(-bits.shape[1] // 64) * 64), np.bool_)
    padded[:, : bits.shape[1]] = bits
    padded[:, 0] = True
    return np.packbits(padded, axis=1).view(np.uint64)


def quantized(vector: Floats) -> bytes:
    return bytes(np.rint(vector * (127 / np.abs(vector).max())).astype(np.int8))


def _samples(chosen: Mask, *sizes: int) -> list[Ints]:
    """For each size, at most that many of the chosen places, evenly spread."""
    steps = [-(-int(np.count_nonzero(chosen)) // size) or 1 for size in sizes]
    samples, passed = [[NO_IDS] for _ in sizes], 0
    # A piece at a time, since the places of a million would take more memory than all the rest.
    for start in range(0, len(chosen), SAMPLED_AT_ONCE):
        places = chosen[start : start + SAMPLED_AT_ONCE].nonzero()[0]
        for sample, step in zip(samples, steps, strict=True):
            sample.append(places[-passed % step :: step] + start)
        passed += len(places)
    return [np.concatenate(sample) for sample in samples]


class Similarity:
    """`z_score` is by passage id, in standard deviations above the candidates' mean."""

    z_score: Floats
    _mean: float
    _deviation: float

    def __init__(
        self,
        candidates: Candidates,
        space: Space,
        vector: Floats,
        by_word: Mapping[str, Floats] | None = None,
    ) -> None:
        self._vector, self.space, self.by_word = vector, space, by_word or {}
        self.candidates = candidates
        agreeing = agreement(candidates, space, vector)
        self.embedded: Mask = agreeing > 0
        self._standardise(agreeing, least_deviation=1)

    def among(self, candidates: Candidates) -> "Similarity":
        """As it would be if there were only these. Call it before anything is measured."""
        part = copy(self)
        part.candidates, part.embedded = candidates, self.embedded & candidates.included
        part._standardise(self.z_score, least_deviation=0.1)
        return part

    def join(self, first: "Similarity", second: "Similarity") -> None:
        """Take over what two parts have measured, on the scale of the first."""
        self._mean, self._deviation = first._mean, first._deviation
        self.z_score, others = first.z_score, second.embedded.nonzero()[0]
        self.z_score[others] = (second.closeness(others) - self._mean) / self._deviation

    def _standardise(self, estimates: NDArray[Any], least_deviation: float) -> None:
        few, many = _samples(self.embedded, SAMPLE, SKETCH_SAMPLE)
        rows, usual = self.candidates.rows, estimates[many].astype(np.float32)
        z_score = estimates[rows].astype(np.float32)
        if len(usual):
            usual -= (mean := usual.sum() / len(usual))
            z_score -= mean
            z_score *= SKETCH_CORRELATION / ((usual @ usual / len(usual)) ** 0.5 + least_deviation)
            z_score *= self.embedded[rows]
        self.z_score = self.candidates.by_id(z_score)
        self.sample = self.candidates.index.sample(few, self.vectors)
        self._mean, self._deviation = self._usual(self._vector)

    def vectors(self, passages: Ints) -> Floats:
        """A unit vector for each of these, which must be embedded."""
        return _unit_vectors(self.candidates.db, passages, self.space)

    def measure(self, passages: Ints) -> Floats:
        """Replace the estimates for these passages with the truth, and give their vectors."""
        vectors = self.vectors(passages := passages[self.embedded[passages]])
        closeness = self.space.closeness(vectors @ self._vector)
        self.z_score[passages] = (closeness - self._mean) / self._deviation
        return vectors

    def closeness(self, passages: Ints, unknown: float = np.nan) -> Floats:
        """`unknown` for a passage that is not embedded yet."""
        known = self.z_score[passages] * self._deviation + self._mean
        return np.where(self.embedded[passages], known, unknown)

    def z_scores_along(self, direction: Floats, vectors: Floats) -> Floats:
        """As `z_score`, had the query's vector pointed this way."""
        unit = direction / np.linalg.norm(direction)
        mean, deviation = self._usual(unit)
        return (self.space.closeness(vectors @ unit) - mean) / deviation

    def _usual(self, vector: Floats) -> tuple[float, float]:
        """The mean and deviation of the candidates' closeness to a vector."""
        closeness = np.sort(self.space.closeness(self.sample @ vector))
        # Among few passages the matches themselves would stretch the scale they are judged on.
        closeness = closeness[: max(1, len(closeness) - MATCHES_EXPECTED)]
        count, total = len(closeness), float(closeness.sum())
        scatter = float(closeness @ closeness) - total**2 / max(count, 1)
        weight = count + TYPICAL_WEIGHT
        mean = (total + TYPICAL_MEAN * TYPICAL_WEIGHT) / weight
        return mean, ((scatter + TYPICAL_DEVIATION**2 * TYPICAL_WEIGHT) / weight) ** 0.5

"""Where a model's files are, and where the copy optimised for this machine is kept."""

import hashlib
import os
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

from pydantic import BaseModel

from munin_py.core.embedding.catalogue import CATALOGUE, CONFIG, SAFETENSORS, tuning_file
from munin_py.core.embedding.tokens import SENTENCEPIECE, TOKENIZER
from munin_py.ground.files import file_digest
from munin_py.ground.settings import Settings
from munin_py.ground.settings.embeddings import Embeddings, Pin, Reranking
from munin_py.ground.settings.store import Store

FILES = {
    "q8": "onnx/model_quantized.onnx",
    "fp16": "onnx/model_fp16.onnx",
    "fp32": "onnx/model.onnx",
}
GRAPH, WEIGHTS, TABLE = "model.onnx", "weights", "tokens.npy"
# Raise it when graph.py would build other weights, and models are built and used afresh.
BUILD = "int8-1"


class Source(BaseModel):
    name: str
    file: str
    pin: Pin | None
    may_download: bool
    cache: Path
    # Takes optimised copies when the cache is read-only, as on the appliance.
    spare_cache: Path

    @property
    def on_hub(self) -> bool:
        return not self.name.startswith(("/", "~", "."))

    @property
    def folder(self) -> Path:
        return self.cache / self.name if self.on_hub else Path(self.name).expanduser().absolute()

    @property
    def vocabulary(self) -> str:
        return SENTENCEPIECE if self.pin and SENTENCEPIECE in self.pin.sha256 else TOKENIZER

    @property
    def is_safetensors(self) -> bool:
        return self.file.endswith(".safetensors")

    @property
    def tuning(self) -> Path | None:
        """It belongs to the very weights that the catalogue pins."""
        known, file = CATALOGUE.get(self.name), tuning_file(self.name)
        is_catalogued = known and self.pin == known.pin and self.file == SAFETENSORS
        return file if is_catalogued and file.is_file() else None

    @property
    def build(self) -> str:
        """How the graph is made from the safetensors."""
        return f"{BUILD}-{_digest(self.tuning)[:16]}" if self.tuning else BUILD

    def graph(self) -> Path:
        """The ONNX file: as published, or built from the safetensors."""
        if not self.is_safetensors:
            return self.folder / self.file
        made_from = self.pin.model_dump() if self.pin else None
        if not self.on_hub and (self.folder / self.file).is_file():
            return self.folder / f"{BUILD}-{_short_hash(_stamp(self.folder / self.file))}" / GRAPH
        return self.folder / f"{self.build}-{_short_hash((self.file, made_from))}" / GRAPH

    def missing(self) -> list[str]:
        """What has to be downloaded. Safetensors are not needed once the graph is built."""
        needed = [self.vocabulary]
        if not self.graph().is_file():
            needed += [CONFIG, self.file] if self.is_safetensors else [self.file]
        return [name for name in needed if not (self.folder / name).is_file()]

    def optimised(self) -> Path:
        """The copy's folder: a new one for other files, another runtime or another processor."""
        made_from = [_stamp(self.folder / self.vocabulary), _stamp(self.graph())]
        made_for = (version("onnxruntime"), _processor())
        writable = self.cache if os.access(self.cache, os.W_OK) else self.spare_cache
        # Each release has its own read-only cache, and its copy must replace the last one's.
        model = writable / self.name if self.on_hub else self.folder
        copies = writable / "optimised" / _short_hash((model, self.file))
        return copies / _short_hash((made_from, made_for, self.pin))

    def is_prepared(self) -> bool:
        return not self.missing() and self.graph().is_file() and self.optimised().is_dir()


def source_of(settings: Settings, chosen: Embeddings | Reranking) -> Source | None:
    """None where the model does not run on this machine."""
    if chosen.url or not chosen.enabled:
        return None
    embeddings, known = settings.of(Embeddings), CATALOGUE.get(chosen.model)
    usual_file = FILES[chosen.dtype if isinstance(chosen, Embeddings) else "q8"]
    beside_database = settings.of(Store).data_dir / "models"
    return Source(
        name=chosen.model,
        file=chosen.file or (SAFETENSORS if known and SAFETENSORS in known.sha256 else usual_file),
        pin=embeddings.pins.get(chosen.model, known.pin if known else None),
        may_download=not embeddings.local_only,
        cache=(embeddings.cache_dir or beside_database).expanduser().absolute(),
        spare_cache=beside_database,
    )


@cache
def _digest(tuning: Path) -> str:
    return file_digest(tuning)


def _stamp(path: Path) -> tuple[int, int]:
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns


def _processor() -> str:
    """The architecture and its instruction sets, which decide how weights are packed."""
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    features = next((line for line in lines if line.startswith(("flags", "Features"))), "")
    return platform.machine() + features


def _short_hash(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]

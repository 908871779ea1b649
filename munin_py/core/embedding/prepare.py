"""Download a model, check it, build its graph where it has none, and optimise it.

The server runs this as a process of its own, because the libraries and the memory that it takes
would otherwise stay with the server for good.
"""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from munin_py.core.embedding import ModelFault
from munin_py.core.embedding.catalogue import CONFIG
from munin_py.core.embedding.sources import GRAPH, TABLE, WEIGHTS, Source
from munin_py.core.embedding.tokens import SENTENCEPIECE
from munin_py.ground.files import file_digest, sync_file, sync_folder
from munin_py.ground.store.locks import locked

DIGEST = "sha256"
BUILT_FILES = (GRAPH, WEIGHTS, TABLE)
BUILD_RECORD = "sha256.json"
# On a processor, this operator takes nine times as long as the two that it would stand for.
SLOWER_FUSED = ["SkipLayerNormFusion"]


def fetch(source: Source) -> str:
    """Download what is missing and check it against its pin. Returns what identifies the model."""
    if source.missing() or not source.graph().is_file():
        _obtain(source)
    _check(source, source.vocabulary)
    return _check_built(source) if source.is_safetensors else _check(source, source.file)


def prepare(source: Source) -> Path:
    """Fetch the model and make its optimised copy, unless that is there. Returns the folder."""
    # On a first start this makes the data folder, which must be private.
    source.spare_cache.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    digest = fetch(source)
    folder = source.optimised()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with locked(folder.parent / "lock", wait=True):
        if folder.is_dir():
            return folder
        for outdated in filter(Path.is_dir, list(folder.parent.iterdir())):
            shutil.rmtree(outdated)
        with _drafting(folder) as draft:
            _optimise(source.graph(), draft / GRAPH)
            _copy_vocabulary(source.folder / source.vocabulary, draft)
            (draft / DIGEST).write_text(digest)
    return folder


def _obtain(source: Source) -> None:
    if missing := source.missing():
        _require_downloadable(source, missing[0])
    source.folder.mkdir(parents=True, exist_ok=True)
    with locked(source.folder / ".lock", wait=True):
        for name in source.missing():
            _download(source, name)
        if not source.graph().is_file():
            _build(source)


def _build(source: Source) -> None:
    from munin_py.core.embedding.graph import build_graph

    _check(source, CONFIG)
    record = {"from": _check(source, source.file)}
    original = source.folder / source.file
    with _drafting(source.graph().parent) as draft:
        try:
            build_graph(source.folder / CONFIG, original, source.tuning, draft)
        except (KeyError, ValueError) as error:
            raise ModelFault(f"No graph can be built from {original}: {error}") from error
        record |= {name: file_digest(draft / name) for name in BUILT_FILES}
        (draft / BUILD_RECORD).write_text(json.dumps(record))
    if source.on_hub:
        original.unlink()  # It is up to four times the size of the graph.


def _check_built(source: Source) -> str:
    folder = source.graph().parent
    record = json.loads((folder / BUILD_RECORD).read_bytes())
    if any(file_digest(folder / name) != record[name] for name in BUILT_FILES):
        shutil.rmtree(folder, ignore_errors=True)
        raise ModelFault(
            f"{folder} has changed since it was built, so it is not used. "
            "Run munin-memory fetch-model to build it again."
        )
    return f"{record['from']} {source.build}"


@contextmanager
def _drafting(folder: Path) -> Iterator[Path]:
    """A folder that appears whole or not at all, even if the power goes."""
    draft = folder.with_suffix(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    yield draft
    for path in draft.iterdir():
        sync_file(path)
    draft.rename(folder)
    sync_folder(folder.parent)


def _require_downloadable(source: Source, name: str) -> None:
    if not source.on_hub:
        raise ModelFault(f"The model folder {source.folder} has no {name}.")
    if not source.may_download:
        raise ModelFault(
            f"{source.name} is not in {source.cache}, and MUNIN_EMBEDDINGS_LOCAL_ONLY forbids "
            "downloading it. Run munin-memory fetch-model."
        )


def _download(source: Source, name: str) -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download

    revision = source.pin.revision if source.pin else None
    try:
        hf_hub_download(source.name, name, revision=revision, local_dir=source.folder)
    except Exception as error:  # The hub's client raises its own, its HTTP library's and OSError.
        raise ModelFault(
            f"{name} of {source.name} could not be downloaded into {source.cache} "
            f"({type(error).__name__}). Check the name and the network, then run "
            "munin-memory fetch-model."
        ) from error
    sync_file(source.folder / name)


def _check(source: Source, name: str) -> str:
    path = source.folder / name
    digest = file_digest(path)
    if source.pin and source.pin.sha256.get(name, digest) != digest:
        if source.on_hub and os.access(path.parent, os.W_OK):
            path.unlink()
        raise ModelFault(
            f"{path} does not have its pinned SHA-256, so it is not used. "
            "Run munin-memory fetch-model to download it again."
        )
    return digest


def _optimise(model: Path, target: Path) -> None:
    """Save the weights ready packed in a file of their own, which is mapped and not copied."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = 1
    options.optimized_model_filepath = str(target)
    options.add_session_config_entry(
        "session.optimized_model_external_initializers_file_name", WEIGHTS
    )
    options.add_session_config_entry("session.save_external_prepacked_constant_initializers", "1")
    try:
        onnxruntime.InferenceSession(
            model, options, providers=["CPUExecutionProvider"], disabled_optimizers=SLOWER_FUSED
        )
    except Exception as error:  # onnxruntime's errors share no narrower base.
        raise ModelFault(f"{model} cannot be run: {error}") from error


def _copy_vocabulary(vocabulary: Path, folder: Path) -> None:
    if vocabulary.name == SENTENCEPIECE:
        from munin_py.core.embedding.unigram import write_tables

        write_tables(vocabulary, folder)
    else:
        shutil.copyfile(vocabulary, folder / vocabulary.name)


if __name__ == "__main__":
    try:
        prepare(Source.model_validate_json(sys.argv[1]))
    except (ModelFault, OSError) as fault:
        print(fault)
        sys.exit(1)

"""The models that a release carries, in a folder that the server cannot write."""

import os
import shutil

import pytest

from munin_py.cli.installed import holds_the_named_models
from munin_py.core.embedding.prepare import prepare
from munin_py.core.embedding.sources import FILES, Source

MINILM = "Xenova/all-MiniLM-L6-v2"


@pytest.mark.parametrize(
    ("settings", "used"),
    [
        ({}, True),
        ({"MUNIN_EMBEDDINGS_MODEL": MINILM}, True),
        ({"MUNIN_EMBEDDINGS_MODEL": MINILM, "MUNIN_EMBEDDINGS_DTYPE": "fp32"}, False),
        ({"MUNIN_EMBEDDINGS_MODEL": MINILM, "MUNIN_RERANKER_MODEL": "my/own"}, False),
        ({"MUNIN_EMBEDDINGS_MODEL": "my/own"}, False),
    ],
)
def test_naming_a_model_that_the_release_has_needs_no_download(
    settings, used, tmp_path, monkeypatch
):
    (tmp_path / MINILM).mkdir(parents=True)
    for name, value in settings.items():
        monkeypatch.setenv(name, value)

    assert holds_the_named_models(tmp_path) is used


def test_updates_do_not_fill_the_card_with_optimised_copies(
    model_cache, onnx_model, tmp_path, monkeypatch
):
    releases, spare = tmp_path / "releases", tmp_path / "data/models"
    # Permissions would not stop root.
    monkeypatch.setattr(os, "access", lambda path, mode: not str(path).startswith(str(releases)))

    for cache in (releases / "old", releases / "new"):
        shutil.copytree(model_cache / MINILM, cache / MINILM, copy_function=shutil.copyfile)
        where = {"cache": cache, "spare_cache": spare}
        copy = prepare(Source(name=MINILM, file=FILES["q8"], pin=None, may_download=False, **where))

    assert list(spare.rglob("weights")) == [copy / "weights"]

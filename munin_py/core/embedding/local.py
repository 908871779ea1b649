"""ONNX models run in this process."""

import asyncio
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from munin_py.core.embedding import ModelFault
from munin_py.core.embedding.prepare import DIGEST
from munin_py.core.embedding.sources import GRAPH, TABLE, Source
from munin_py.core.embedding.tokens import SENTENCEPIECE, JsonTokenizer, Tokenizer, Tokens
from munin_py.ground.heap import trim_heap

T = TypeVar("T")
Floats = NDArray[np.float32]

# The working memory of a longer query is megabytes, and is given back at once.
LONG_QUERY_TOKENS = 64
BACKGROUND_NICENESS = 10


@contextmanager
def _model_faults() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The library's message may quote the text.
        raise ModelFault(f"The model failed with {type(error).__name__}.") from error


class Network:
    """A tokenizer and a graph. Texts are run singly, as padding a batch gains nothing on a CPU."""

    def __init__(self, source: Source, folder: Path, threads: int) -> None:
        import onnxruntime

        self.digest = (folder / DIGEST).read_text()
        self._tokenizer = _open_tokenizer(source, folder)
        # Mapped, so that only the rows of the tokens in use are ever read.
        table = source.graph().with_name(TABLE)
        self._table = np.asarray(np.load(table, mmap_mode="r")) if source.is_safetensors else None
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = threads
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        # The arena stays on: without it, fragments of the heap come to three times its size.
        options.enable_mem_pattern = False
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(
            folder / GRAPH, options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [wanted.name for wanted in self._session.get_inputs()]
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        self._shrinking = onnxruntime.RunOptions()
        self._shrinking.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
        trim_heap()

    def rest(self) -> None:
        """Give back the memory that long texts needed. onnxruntime does so only after a run."""
        self.run_tokens(self.tokens(""), rests=True)
        trim_heap()

    def run(self, text: str, second: str | None = None) -> Floats:
        return self.run_tokens(self.tokens(text, second))

    def tokens(self, text: str, second: str | None = None) -> Tokens:
        return self._tokenizer.encode(text, second)

    def run_tokens(self, tokens: Tokens, *, rests: bool = False) -> Floats:
        options = self._shrinking if rests else None
        [output] = self._session.run([self._output], self._feed(tokens), options)
        return np.asarray(output[0], np.float32)

    def _feed(self, tokens: Tokens) -> dict[str, NDArray[Any]]:
        offered = {
            "input_ids": tokens.ids,
            "attention_mask": [1] * len(tokens.ids),
            "token_type_ids": tokens.types,
            "position_ids": range(len(tokens.ids)),
        }
        feed = {name: np.array([offered[name]], np.int64) for name in offered.keys() & self._inputs}
        if self._table is not None:
            rows = self._table[tokens.ids]
            feed["word_vectors"] = (rows["whole"] * rows["scale"][:, None])[None]
        return feed


class LocalEmbedder:
    """Queries have a thread of their own, so none waits behind a batch of passages."""

    def __init__(self, network: Network, pooling: str) -> None:
        self.identity = f"{network.digest} {pooling}"
        self._network = network
        self._pooling = pooling
        self._queries = ThreadPoolExecutor(1, "embed-query")
        self._passages = ThreadPoolExecutor(1, "embed-passage", initializer=_give_way)

    async def embed(self, texts: Sequence[str], *, urgent: bool) -> Floats:
        thread = self._queries if urgent else self._passages
        # One hop for each text, so that stopping never waits for a whole batch.
        return np.stack([await _infer(thread, self._vector, text) for text in texts])

    def begin(self, text: str, then: Callable[[Floats], T]) -> Future[T]:
        """As urgent as a query, and from any thread."""
        return self._queries.submit(lambda: then(self._vector(text)))

    async def rest(self) -> None:
        await _infer(self._passages, self._network.rest)

    def begin_with_words(
        self, text: str, then: Callable[[Floats, dict[str, Floats]], T]
    ) -> Future[T]:
        with _model_faults():
            return self._queries.submit(lambda: then(*self._with_words(text)))

    @_model_faults()
    def _with_words(self, text: str) -> tuple[Floats, dict[str, Floats]]:
        """Only where a text's vector is the mean of its tokens' are those comparable with it."""
        tokens = self._network.tokens(text)
        output = self._network.run_tokens(tokens, rests=len(tokens.ids) > LONG_QUERY_TOKENS)
        by_word: dict[str, Floats] = {}
        if output.ndim == 2 and self._pooling == "mean":
            units = output / np.linalg.norm(output, axis=1, keepdims=True)
            word_at = {at: m[0] for m in re.finditer(r"\w+", text) for at in range(*m.span())}
            for unit, (start, stop) in zip(units, tokens.spans, strict=False):
                if start < stop and (word := word_at.get(stop - 1)):
                    by_word[word] = by_word[word] + unit if word in by_word else unit
        return self._pooled(output), by_word

    def _vector(self, text: str) -> Floats:
        return self._pooled(self._network.run(text))

    def _pooled(self, output: Floats) -> Floats:
        if output.ndim == 1:
            return output
        if self._pooling == "mean":
            return np.asarray(output.mean(axis=0))
        return np.array(output[0 if self._pooling == "cls" else -1])

    async def close(self) -> None:
        self._queries.shutdown(wait=False)
        self._passages.shutdown(wait=False)


def _give_way() -> None:
    """Only on Linux does a thread have a priority of its own."""
    if sys.platform == "linux":
        os.nice(BACKGROUND_NICENESS)


class LocalReranker:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._thread = ThreadPoolExecutor(1, "rerank")

    async def judge(self, query: str, passages: Sequence[str]) -> list[float]:
        verdicts = [await _infer(self._thread, self._verdict, query, text) for text in passages]
        await _infer(self._thread, self._network.rest)
        return verdicts

    def _verdict(self, query: str, passage: str) -> float:
        """With two classes, the last is "relevant"."""
        return float(self._network.run(query, passage)[-1].item())

    async def close(self) -> None:
        self._thread.shutdown(wait=False)


async def load(source: Source, threads: int) -> Network:
    await prepare_elsewhere(source)
    folder = await asyncio.to_thread(source.optimised)
    try:
        return await asyncio.to_thread(Network, source, folder, threads)
    except Exception as error:  # Neither library's errors share a narrower base.
        # The copy may be damaged, so the next attempt starts from the checked files.
        await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
        raise ModelFault(f"{source.name} cannot be loaded: {error}") from error


def _open_tokenizer(source: Source, folder: Path) -> Tokenizer:
    if source.vocabulary != SENTENCEPIECE:
        return JsonTokenizer(folder / source.vocabulary)
    from munin_py.core.embedding.unigram import UnigramTokenizer

    return UnigramTokenizer(folder)


async def prepare_elsewhere(source: Source) -> None:
    if await asyncio.to_thread(source.is_prepared):
        return
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "munin_py.core.embedding.prepare", source.model_dump_json()),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        complaint, _ = await process.communicate()
    except asyncio.CancelledError:
        process.kill()
        await process.communicate()
        raise
    if process.returncode:
        raise ModelFault(complaint.decode().strip() or f"Preparing {source.name} was cut short.")


async def _infer(thread: ThreadPoolExecutor, run: Callable[..., T], *texts: str) -> T:
    with _model_faults():
        return await asyncio.get_running_loop().run_in_executor(thread, run, *texts)

"""The models behind search by meaning: the embedder, and the reranker for deep searches."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, HttpUrl, NonNegativeInt, PositiveInt, SecretStr

from munin_py.ground.settings import Classification, Group

Precision = Literal["q8", "fp16", "fp32"]
Pooling = Literal["mean", "cls", "last"]


class Pin(BaseModel):
    """The one release of a model that may be used: its commit, and each file's SHA-256."""

    revision: str
    sha256: dict[str, str]


class Embeddings(Group, env_prefix="MUNIN_EMBEDDINGS_"):
    enabled: bool = True
    """Search by meaning. When false, no model is loaded and search is by keyword."""
    model: str = ""
    """A name on the Hugging Face hub, a folder's path, or the endpoint's name for its model.
    Default: one of the next two, by MUNIN_LANGUAGES."""
    english_model: str = "sentence-transformers/all-MiniLM-L6-v2"
    """The model for a memory that is in English only."""
    multilingual_model: str = "ibm-granite/granite-embedding-107m-multilingual"
    """The model for any other languages."""
    dtype: Precision = "q8"
    """Which file to run: onnx/model_quantized.onnx, onnx/model_fp16.onnx or onnx/model.onnx."""
    file: str | None = None
    """The ONNX file within the model, where it has another name than the precision implies.
    From model.safetensors, Munin builds an int8 graph."""
    pins: dict[str, Pin] = {}  # noqa: RUF012
    """For models of your own, by name, as JSON: a `revision`, and the `sha256` of each file."""
    dimensions: PositiveInt | None = None
    """Keep only this many of a vector's first dimensions. Default: all."""
    pooling: Pooling | None = None
    """How token vectors become one vector. Default: as a profile's model needs, else mean."""
    query_prefix: str = ""
    """Text the model expects before a query, such as "query: "."""
    passage_prefix: str = ""
    """Text the model expects before a passage, such as "passage: "."""
    threads: PositiveInt = 1
    """Processor threads for one inference."""
    batch_size: PositiveInt = 16
    """Passages stored in one commit, or sent to an endpoint in one request."""
    batch_delay_ms: NonNegativeInt = 200
    """How long to let new entries gather before embedding them."""
    max_failures: PositiveInt = 5
    """Failures in a row after which search goes by keyword until the model answers again."""
    local_only: bool = False
    """Never download a model."""
    cache_dir: Path | None = None
    """Where models are kept; it may be read-only. Default: `models` beside the database."""
    url: HttpUrl | None = None
    """An OpenAI-compatible endpoint to embed with, such as http://localhost:11434/v1."""
    api_key: SecretStr | None = None
    """The endpoint's key."""
    max_classification: Classification = "internal"
    """The highest level sent to the endpoint. Entries above it are found by keyword only."""


class Reranking(Group, env_prefix="MUNIN_RERANKER_"):
    enabled: bool = True
    """Let a cross-encoder reorder the best matches. When false, none is downloaded or asked."""
    model: str = ""
    """A hub name, a folder, or the endpoint's name for it. Default: one of the next two, by
    MUNIN_LANGUAGES, where the embedding model runs on this machine."""
    english_model: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    """The reranker for a memory that is in English only."""
    multilingual_model: str = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
    """The reranker for any other languages."""
    file: str | None = None
    """The ONNX file within a model of your own, or model.safetensors to have an int8 graph built.
    Default: onnx/model_quantized.onnx."""
    candidates: PositiveInt = 40
    """How many of the best matches it reads in a deep search."""
    url: HttpUrl | None = None
    """A rerank endpoint of the Cohere, Jina or llama.cpp kind, as http://localhost:8080/v1."""
    api_key: SecretStr | None = None
    """The endpoint's key."""
    max_classification: Classification = "internal"
    """The highest level sent to the endpoint. Matches above it keep their place."""

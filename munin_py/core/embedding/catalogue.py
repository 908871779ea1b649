"""The models that the profiles choose from, each pinned to one release, and which are chosen."""

from dataclasses import dataclass
from pathlib import Path

from munin_py.core.embedding.tokens import SENTENCEPIECE, TOKENIZER
from munin_py.ground.settings import Settings
from munin_py.ground.settings.embeddings import Embeddings, Pin, Pooling, Reranking
from munin_py.ground.settings.search import Searching

CONFIG = "config.json"
SAFETENSORS = "model.safetensors"

XLM_VOCABULARY = {SENTENCEPIECE: "cfc8146abe2a0488e9e2a0c56de7952f7c11ab059eca145a0a727afce0db2865"}


@dataclass(frozen=True)
class Known:
    revision: str
    sha256: dict[str, str]
    multilingual: bool = False
    pooling: Pooling = "mean"

    @property
    def pin(self) -> Pin:
        return Pin(revision=self.revision, sha256=self.sha256)


CATALOGUE = {
    # 1.0's model, which answers until a store has changed over.
    "Xenova/all-MiniLM-L6-v2": Known(
        "751bff37182d3f1213fa05d7196b954e230abad9",
        {
            "onnx/model_quantized.onnx": (
                "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"
            ),
            "onnx/model.onnx": "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
            TOKENIZER: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
        },
    ),
    "sentence-transformers/all-MiniLM-L6-v2": Known(
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        {
            SAFETENSORS: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
            CONFIG: "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41",
            TOKENIZER: "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
        },
    ),
    "sentence-transformers/all-MiniLM-L12-v2": Known(
        "a50ef00143b4d5391434df20ae11632588ac25be",
        {
            SAFETENSORS: "d2d541e5f101695ae495eacd867a8d025ecfe8f9674fb23aa6cf93cdb60a5542",
            CONFIG: "bc451f333af67312ba0de5018ef1c9ba663cb18549443e568f0bd35262dc1c48",
            TOKENIZER: "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
        },
    ),
    "ibm-granite/granite-embedding-107m-multilingual": Known(
        "d6cffd338414d6a1c1f5decfad5fec62eebc90d5",
        {
            SAFETENSORS: "ae6f20cc5dc433041118c900b652d87532e1335dade78c37765f0b94d1161283",
            CONFIG: "aa3b6a5d1d6efeacdb844fb8ba773556463af2195003ad5e70a6f014d11be9cf",
            **XLM_VOCABULARY,
        },
        multilingual=True,
        pooling="cls",
    ),
    "cross-encoder/ms-marco-MiniLM-L6-v2": Known(
        "233902d25c440f23af6f7d6e94d2946bac0bee0a",
        {
            SAFETENSORS: "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
            CONFIG: "380e02c93f431831be65d99a4e7e5f67c133985bf2e77d9d4eba46847190bacc",
            TOKENIZER: "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66",
        },
    ),
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1": Known(
        "1427fd652930e4ba29e8149678df786c240d8825",
        {
            SAFETENSORS: "5daeca2481a76b5976a2bdc32f0a78532b6716da4f8cd3ff59460ef8d2f359b4",
            CONFIG: "cc2cfe51aa3fd759d21d21acf5dfd6994aa67a3c9210636d22e143699d336c77",
            **XLM_VOCABULARY,
        },
        multilingual=True,
    ),
}


def tuning_file(model: str) -> Path:
    """Munin's own changes to a model's weights, which scripts/trials/tune.py fits."""
    return Path(__file__).with_name("tuning") / f"{model.rpartition('/')[2]}.safetensors"


def chosen_embedder(settings: Settings) -> Embeddings:
    """The settings, with the model that the languages call for where the owner names none."""
    given = settings.of(Embeddings)
    return given.model_copy(update={"model": given.model or _by_language(settings, given)})


def chosen_reranker(settings: Settings) -> Reranking | None:
    """The profile's reranker goes with an embedder that runs on this machine."""
    given, embeddings = settings.of(Reranking), settings.of(Embeddings)
    if not given.enabled:
        return None
    if given.model or given.url:
        return given
    if embeddings.url or not embeddings.enabled:
        return None
    return given.model_copy(update={"model": _by_language(settings, given)})


def chosen_models(settings: Settings) -> list[Embeddings | Reranking]:
    both = (chosen_embedder(settings), chosen_reranker(settings))
    return [chosen for chosen in both if chosen and chosen.enabled]


def _by_language(settings: Settings, given: Embeddings | Reranking) -> str:
    return given.multilingual_model if settings.of(Searching).multilingual else given.english_model


def model_of(signature: str) -> str | None:
    """The model in the catalogue that made vectors with this signature."""
    digest = signature.partition(" ")[0]
    return next(
        (name for name, model in CATALOGUE.items() if digest in model.sha256.values()), None
    )

"""Build an int8 ONNX graph from the safetensors of a BERT or RoBERTa encoder.

The graph reads one text at a time, so it has no padding and no attention mask. Weights go to
disk a piece at a time, which lets a 512 MB board convert a model of that size. The table of token
vectors stays outside the graph, since onnxruntime copies all of a graph in order to optimise it.
"""

import json
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors import safe_open
from safetensors.numpy import load_file

from munin_py.core.embedding.sources import GRAPH, TABLE, WEIGHTS
from munin_py.core.embedding.tokens import MAX_TOKENS

Floats = NDArray[np.float32]

ROWS_AT_ONCE = 4096
# onnxruntime maps a tensor from disk only where it starts on a page.
PAGE = 16384
# x86 processors without VNNI add pairs of products in 16 bits, which full int8 weights overflow.
LARGEST_WEIGHT = 63
LARGEST_IN_TABLE = 127
FUSED = "com.microsoft"
KINDS = ("bert", "roberta", "xlm-roberta")


def build_graph(config: Path, safetensors: Path, tuning: Path | None, folder: Path) -> None:
    """An embedder's graph gives a vector for each token, and a cross-encoder's its logits."""
    changes = load_file(tuning) if tuning else {}
    with safe_open(safetensors, "numpy") as tensors, (folder / WEIGHTS).open("wb") as weights:
        builder = Builder(json.loads(config.read_bytes()), tensors, changes, weights)
        output = builder.model()
        with (folder / TABLE).open("wb") as table:
            builder.write_table(table)
    inputs = [
        helper.make_tensor_value_info("word_vectors", TensorProto.FLOAT, [1, "tokens", "width"]),
        *(
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
            for name in ("position_ids", "token_type_ids")
        ),
    ]
    outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
    model = helper.make_model(
        helper.make_graph(builder.nodes, "encoder", inputs, outputs, builder.constants),
        ir_version=9,
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)],
    )
    (folder / GRAPH).write_bytes(model.SerializeToString())


class Builder:
    """Each method adds nodes to the graph, and returns the name of their result."""

    def __init__(
        self, config: dict[str, Any], tensors: Any, changes: dict[str, Any], weights: BinaryIO
    ) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._config, self._tensors, self._weights = config, tensors, weights
        self._changes = changes
        self._kind = config["model_type"]
        if self._kind not in KINDS or config["hidden_act"] != "gelu":
            raise ValueError(f"it is not one of {', '.join(KINDS)}, with GELU")
        # A cross-encoder's file has the encoder under a prefix, which an embedder's lacks.
        self._names = {
            name.removeprefix("bert.").removeprefix("roberta."): name
            for name in tensors.keys()  # noqa: SIM118
        }

    def model(self) -> str:
        hidden = self._embeddings()
        for layer in range(self._config["num_hidden_layers"]):
            hidden = self._layer(f"encoder.layer.{layer}", hidden)
        if not self._config["architectures"][0].endswith("ForSequenceClassification"):
            return hidden
        dense, scores = (
            ("pooler.dense", "classifier")
            if self._kind == "bert"
            else ("classifier.dense", "classifier.out_proj")
        )
        first = self._node("Gather", hidden, self._small(np.array(0)), axis=1)
        return self._exact_linear(scores, self._node("Tanh", self._exact_linear(dense, first)))

    def _embeddings(self) -> str:
        # RoBERTa counts positions from the one after its padding token's.
        first = 0 if self._kind == "bert" else self._config["pad_token_id"] + 1
        positions = self._read("embeddings.position_embeddings.weight")[first : first + MAX_TOKENS]
        rest = self._node("Gather", self._stored(positions), "position_ids")
        types = self._stored(self._read("embeddings.token_type_embeddings.weight"))
        rest = self._node("Add", rest, self._node("Gather", types, "token_type_ids"))
        return self._norm("embeddings.LayerNorm", "word_vectors", rest)

    def write_table(self, file: BinaryIO) -> None:
        """Each token's vector, which is most of a multilingual model, as a NumPy array."""
        table = self._tensors.get_slice(self._names["embeddings.word_embeddings.weight"])
        count, width = table.get_shape()
        row = np.dtype([("whole", np.int8, width), ("scale", "<f4")])
        header = {"descr": row.descr, "fortran_order": False, "shape": (count,)}
        np.lib.format.write_array_header_1_0(file, header)
        for start in range(0, count, ROWS_AT_ONCE):
            vectors = table[start : min(start + ROWS_AT_ONCE, count)].astype(np.float32)
            rows = np.empty(len(vectors), row)
            rows["whole"], rows["scale"] = _quantized(vectors, LARGEST_IN_TABLE)
            file.write(rows.tobytes())

    def _layer(self, layer: str, hidden: str) -> str:
        attention = f"{layer}.attention"
        attended = self._node(
            "MultiHeadAttention",
            *(
                self._linear(f"{attention}.self.{part}", hidden)
                for part in ("query", "key", "value")
            ),
            domain=FUSED,
            num_heads=self._config["num_attention_heads"],
        )
        mixed = self._linear(f"{attention}.output.dense", attended)
        hidden = self._norm(f"{attention}.output.LayerNorm", mixed, hidden)
        wide = self._node("Gelu", self._linear(f"{layer}.intermediate.dense", hidden), domain=FUSED)
        narrow = self._linear(f"{layer}.output.dense", wide)
        return self._norm(f"{layer}.output.LayerNorm", narrow, hidden)

    def _linear(self, name: str, given: str) -> str:
        whole, scales = _quantized(self._tuned(name), LARGEST_WEIGHT)
        weights = (self._stored(whole.T), self._stored(scales))
        bias = self._stored(self._read(f"{name}.bias"))
        return self._node("DynamicQuantizeMatMul", given, *weights, "", bias, domain=FUSED)

    def _tuned(self, name: str) -> Floats:
        """A tuning gives each layer's change as the product of two thin matrices."""
        weight = self._read(f"{name}.weight")
        if not self._changes:
            return weight
        up, down = (self._changes[f"{name}.{part}"].astype(np.float32) for part in ("up", "down"))
        tuned: Floats = weight + up @ down
        return tuned

    def _exact_linear(self, name: str, given: str) -> str:
        return self._node("Gemm", given, *self._weight_and_bias(name), transB=1)

    def _norm(self, name: str, given: str, added: str) -> str:
        return self._node(
            "LayerNormalization",
            *(self._node("Add", given, added), *self._weight_and_bias(name)),
            epsilon=self._config["layer_norm_eps"],
        )

    def _weight_and_bias(self, name: str) -> list[str]:
        return [self._stored(self._read(f"{name}.{part}")) for part in ("weight", "bias")]

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def _read(self, name: str) -> Floats:
        return np.asarray(self._tensors.get_tensor(self._names[name]), np.float32)

    def _small(self, values: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(values, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def _stored(self, values: NDArray[Any]) -> str:
        if values.nbytes < PAGE:
            return self._small(values)
        self._weights.write(bytes(-self._weights.tell() % PAGE))
        place = {"location": WEIGHTS, "offset": self._weights.tell(), "length": values.nbytes}
        self._weights.write(values.tobytes())
        data_type = helper.np_dtype_to_tensor_dtype(values.dtype)
        name = f"constant{len(self.constants)}"
        tensor = TensorProto(name=name, dims=values.shape, data_type=data_type)
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self.constants.append(tensor)
        return name


def _quantized(rows: Floats, largest: int) -> tuple[NDArray[np.int8], Floats]:
    """Whole numbers, and for each row the scale that turns them back."""
    scales = np.maximum(np.abs(rows).max(axis=1), np.float32(1e-8)) / np.float32(largest)
    return np.rint(rows / scales[:, None]).astype(np.int8), scales

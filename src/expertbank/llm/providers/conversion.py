"""SmolLM2's published weights as a GGUF file, with numpy alone."""

import json
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

_SMOLLM_VOCABULARY = 49152
_Q8 = gguf.GGMLQuantizationType.Q8_0


def require_convertible(folder: Path) -> dict[str, Any]:
    """The model's configuration. Another family's tokenizer would convert too, and then talk nonsense."""
    config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
    if config.get("model_type") != "llama" or config.get("vocab_size") != _SMOLLM_VOCABULARY:
        raise ValueError("only the SmolLM2 family can be converted here")
    return config


def convert(folder: Path, target: Path) -> None:
    config = require_convertible(folder)
    writer = gguf.GGUFWriter(target, "llama")
    _describe_network(writer, config)
    _describe_tokenizer(writer, folder, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated_heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for source_name, weights in _tensors(folder):
        name = names.get_name(source_name, try_suffixes=(".weight",))
        if name is None:
            raise ValueError(f"unexpected tensor {source_name}")
        if heads := rotated_heads.get(source_name.split(".")[-2]):
            # Each head is stored as two halves; ggml wants the rotary pairs side by side.
            weights = weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        if weights.ndim == 2:
            writer.add_tensor(name, gguf.quantize(weights, _Q8), raw_dtype=_Q8)
        else:
            writer.add_tensor(name, weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _describe_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(json.loads((folder / "tokenizer_config.json").read_bytes())["chat_template"])


def _tensors(folder: Path) -> Iterator[tuple[str, NDArray[np.float32]]]:
    # The safetensors library cannot hand bfloat16 to numpy. A bfloat16 is the top half of a float32.
    files = sorted(folder.glob("model*.safetensors"))
    if not files:
        raise ValueError("it has no safetensors file")
    for path in files:
        with path.open("rb") as file:
            (header_size,) = struct.unpack("<Q", file.read(8))
            header = json.loads(file.read(header_size))
            header.pop("__metadata__", None)
            for name, entry in header.items():
                if entry["dtype"] != "BF16":
                    raise ValueError(f"{name} is {entry['dtype']}, not BF16")
                start, end = entry["data_offsets"]
                file.seek(8 + header_size + start)
                halves = np.frombuffer(file.read(end - start), dtype="<u2")
                yield name, (halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])

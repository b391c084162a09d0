"""Converts a SmolLM2 checkpoint to 8-bit GGUF, because conda-forge's llama.cpp has no converter.

Usage: python benchmarks/convert_to_gguf.py CHECKPOINT_DIRECTORY OUTPUT_FILE

Needs the packages `gguf` and `safetensors`.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
import safetensors

QUANTIZATION = gguf.GGMLQuantizationType.Q8_0


def add_hyperparameters(writer: gguf.GGUFWriter, config: dict) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, directory: Path, config: dict) -> None:
    tokenizer = json.loads((directory / "tokenizer.json").read_text())
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    control_tokens = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [
            gguf.TokenType.CONTROL if token in control_tokens else gguf.TokenType.NORMAL
            for token in tokens
        ]
    )
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    tokenizer_config = json.loads((directory / "tokenizer_config.json").read_text())
    writer.add_chat_template(tokenizer_config["chat_template"])


def add_tensors(writer: gguf.GGUFWriter, directory: Path, config: dict) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for name, tensor in safetensors.deserialize((directory / "model.safetensors").read_bytes()):
        if tensor["dtype"] != "BF16":
            raise SystemExit(f"{name} must be BF16, got {tensor['dtype']}.")
        # A bfloat16 is the upper half of a float32.
        bits = np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16
        weights = bits.view(np.float32).reshape(tensor["shape"])
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # The checkpoint rotates row i with row i + head_size / 2; llama.cpp, adjacent rows.
            halves = weights.reshape(-1, 2, head_size // 2, weights.shape[1])
            weights = halves.transpose(0, 2, 1, 3).reshape(weights.shape)
        gguf_name = names.get_name(name, try_suffixes=[".weight"])
        if weights.ndim == 1:
            writer.add_tensor(gguf_name, weights)
        else:
            writer.add_tensor(
                gguf_name, gguf.quantize(weights, QUANTIZATION), raw_dtype=QUANTIZATION
            )


def convert_checkpoint(directory: Path, output_path: Path) -> None:
    config = json.loads((directory / "config.json").read_text())
    writer = gguf.GGUFWriter(output_path, "llama")
    add_hyperparameters(writer, config)
    add_tokenizer(writer, directory, config)
    add_tensors(writer, directory, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    convert_checkpoint(Path(sys.argv[1]), Path(sys.argv[2]))

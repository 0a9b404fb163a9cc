"""Downloads SmolLM2-135M-Instruct and writes it as the GGUF file that llama.cpp serves."""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SETTINGS = {
    "num_hidden_layers": "block_count",
    "max_position_embeddings": "context_length",
    "hidden_size": "embedding_length",
    "intermediate_size": "feed_forward_length",
    "num_attention_heads": "head_count",
    "num_key_value_heads": "head_count_kv",
    "rope_theta": "rope_freq_base",
    "rms_norm_eps": "layer_norm_rms_eps",
    "bos_token_id": "bos_token_id",
    "eos_token_id": "eos_token_id",
}


def fetched(name):
    return Path(hf_hub_download(MODEL, name))


def add_tokenizer(writer):
    tokenizer = json.loads(fetched("tokenizer.json").read_text())
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    kinds = dict.fromkeys(range(len(by_id)), gguf.TokenType.NORMAL)
    kinds |= {token["id"]: gguf.TokenType.CONTROL for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_id[number] for number in kinds])
    writer.add_token_types(list(kinds.values()))
    writer.add_token_merges(
        [" ".join(pair) if isinstance(pair, list) else pair for pair in tokenizer["model"]["merges"]]
    )
    writer.add_add_bos_token(False)
    writer.add_chat_template(json.loads(fetched("tokenizer_config.json").read_text())["chat_template"])


def weights(head_size):
    with fetched("model.safetensors").open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        body = np.frombuffer(file.read(), np.uint8)
    for name in sorted(header.keys() - {"__metadata__"}):
        stored = body[slice(*header[name]["data_offsets"])]
        values = gguf.dequantize(stored, gguf.GGMLQuantizationType.BF16).reshape(header[name]["shape"])
        if "q_proj" in name or "k_proj" in name:
            # llama.cpp rotates neighbouring rows of a head, where the original rotates its two halves.
            values = values[np.arange(len(values)).reshape(-1, 2, head_size // 2).transpose(0, 2, 1).ravel()]
        yield name, values


def convert(path):
    config = json.loads(fetched("config.json").read_text())
    writer = gguf.GGUFWriter(path, "llama")
    for theirs, ours in SETTINGS.items():
        getattr(writer, f"add_{ours}")(config[theirs])
    add_tokenizer(writer)
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, values in weights(config["hidden_size"] // config["num_attention_heads"]):
        kind = gguf.GGMLQuantizationType["Q8_0" if values.ndim > 1 else "F32"]
        writer.add_tensor(names[name.removesuffix(".weight")] + ".weight", gguf.quantize(values, kind), raw_dtype=kind)
    for write in (
        writer.write_header_to_file,
        writer.write_kv_data_to_file,
        writer.write_tensors_to_file,
        writer.close,
    ):
        write()


if __name__ == "__main__":
    convert(sys.argv[1])

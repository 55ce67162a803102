"""Writes SmolLM2 or SmolLM3 as GGUF: convert_smollm.py FOLDER OUT. conda's llama.cpp comes without a converter."""

import json
import struct
import sys
from pathlib import Path

import gguf
import numpy as np

PRE_TOKENIZERS = {"llama": "smollm", "smollm3": "smaug-bpe"}
NORMAL, CONTROL, USER_DEFINED = 1, 3, 4


def add_shape(writer, config):
    writer.add_name("SmolLM")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def add_tokenizer(writer, config, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    added = tokenizer["added_tokens"]
    numbers = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in added}
    kinds = {token["id"]: CONTROL if token["special"] else USER_DEFINED for token in added}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(PRE_TOKENIZERS[config["model_type"]])
    writer.add_token_list(sorted(numbers, key=numbers.get))
    writer.add_token_types([kinds.get(number, NORMAL) for number in range(len(numbers))])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    template = json.loads((folder / "tokenizer_config.json").read_bytes()).get("chat_template")
    writer.add_chat_template(template or (folder / "chat_template.jinja").read_text())


def add_weights(writer, config, file):
    raw = np.memmap(file, mode="r")
    start = 8 + struct.unpack("<Q", raw[:8].tobytes())[0]
    index = json.loads(raw[8:start].tobytes())
    index.pop("__metadata__", None)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    width = config["hidden_size"]
    for name, tensor in index.items():
        first, last = (start + offset for offset in tensor["data_offsets"])
        values = (raw[first:last].view("<u2").astype("<u4") << 16).view("<f4")  # from bfloat16
        if "q_proj" in name or "k_proj" in name:  # llama.cpp wants the two rotary halves of a head interleaved
            values = values.reshape(-1, 2, width // config["num_attention_heads"] // 2, width).transpose(0, 2, 1, 3)
        values = np.asarray(values.reshape(tensor["shape"]), "<f2" if len(tensor["shape"]) == 2 else "<f4")
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), values)


def main(folder, out):
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(out, config["model_type"], use_temp_file=True)
    add_shape(writer, config)
    add_tokenizer(writer, config, folder)
    for file in sorted(folder.glob("*.safetensors")):
        add_weights(writer, config, file)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

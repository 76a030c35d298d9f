"""Converts a dense Granite 4.0 model from safetensors to what "ollama create" takes.

usage: convert.py FOLDER

It writes model.gguf, with 8-bit weights, and a Modelfile in that folder. Ollama does not convert this architecture, and
llama.cpp's own converter needs PyTorch and is in no package. This one needs only llama.cpp's "gguf" library.
"""

import ast
import json
import re
import sys
from pathlib import Path

import gguf
import numpy as np

folder = Path(sys.argv[1])
config = json.loads((folder / "config.json").read_text())
tokenizer = json.loads((folder / "tokenizer.json").read_text())
if config["num_local_experts"] or set(config["layer_types"]) != {"attention"}:
    sys.exit(f"{folder} has experts or Mamba layers, which this does not convert")
heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]

writer = gguf.GGUFWriter(folder / "model.gguf", "granite")
writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
writer.add_block_count(config["num_hidden_layers"])
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["shared_intermediate_size"])
writer.add_head_count(heads)
writer.add_head_count_kv(kv_heads)
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
writer.add_rope_freq_base(config["rope_theta"])
writer.add_attention_scale(config["attention_multiplier"])
writer.add_embedding_scale(config["embedding_multiplier"])
writer.add_residual_scale(config["residual_multiplier"])
writer.add_logit_scale(config["logits_scaling"])

tokens = {index: (text, gguf.TokenType.NORMAL) for text, index in tokenizer["model"]["vocab"].items()}
for added in tokenizer["added_tokens"]:
    tokens[added["id"]] = (added["content"], gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED)
texts, types = zip(*(tokens[index] for index in range(config["vocab_size"])))
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("dbrx")  # llama.cpp's name for the pattern that splits this tokenizer's input
writer.add_token_list(texts)
writer.add_token_types(types)
gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)  # the merges, the special ids and the chat template


def interleave(weights, count):
    """llama.cpp rotates neighbouring rows of a head, and Transformers its two halves."""
    return weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GRANITE, config["num_hidden_layers"])


def add(name, weights):
    name = names.get_name(name, try_suffixes=[".weight"])
    kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
    writer.add_tensor(name, gguf.quantize(weights, kind), raw_dtype=kind)


with gguf.utility.SafetensorsLocal(folder / "model.safetensors") as tensors:
    for name, tensor in tensors.items():
        weights = gguf.dequantize(tensor.mmap_bytes(), gguf.GGMLQuantizationType.BF16).reshape(tensor.shape)
        if "shared_mlp.input_linear" in name:
            gate, up = np.split(weights, 2)
            add(name.replace("shared_mlp.input_linear", "mlp.gate_proj"), gate)
            add(name.replace("shared_mlp.input_linear", "mlp.up_proj"), up)
        elif "q_proj" in name:
            add(name, interleave(weights, heads))
        elif "k_proj" in name:
            add(name, interleave(weights, kv_heads))
        else:
            add(name.replace("shared_mlp.output_linear", "mlp.down_proj"), weights)

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()

jinja = (folder / "chat_template.jinja").read_text()
modelfile = Path(__file__).with_name("Modelfile.in").read_text()
for placeholder, variable in ("BEFORE_TOOLS", "prefix"), ("AFTER_TOOLS", "suffix"):
    literal = re.search(rf"set tools_system_message_{variable} = ('.*')", jinja)[1]
    modelfile = modelfile.replace(placeholder, ast.literal_eval(literal))
(folder / "Modelfile").write_text(modelfile)

"""Set low_bit.py's exports of smollm2 beside llama.cpp's formats, on the same tokens.

    llama_cpp.py LLAMA_BIN DATA FOLDER

LLAMA_BIN holds llama-quantize and llama-perplexity. The latter scores the second half of each window, so this does too.
conda-forge's build has no converter, so the FP32 GGUF is written here; the two FP32 perplexities show that it is right.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

import gguf
import numpy as np
import onnxruntime as ort
import transformers
from low_bit import path_of
from recovery import log_softmax

REPOSITORY, WINDOW, WINDOWS = "HuggingFaceTB/SmolLM2-135M-Instruct", 256, 16


def write_gguf(tokenizer, path):
    model = transformers.AutoModelForCausalLM.from_pretrained(REPOSITORY, dtype="float32")
    config, writer = model.config, gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(range(config.vocab_size)))
    writer.add_token_merges(
        [" ".join(pair) for pair in json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]]
    )
    writer.add_add_bos_token(False)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, parameter in model.named_parameters():
        values = parameter.detach().numpy()
        if "q_proj" in name or "k_proj" in name:  # llama.cpp rotates neighbours, not halves
            values = (
                values.reshape(-1, 2, config.head_dim // 2, config.hidden_size).swapaxes(1, 2).reshape(values.shape)
            )
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def run(*words):
    return subprocess.run(
        list(map(str, words)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=True
    ).stdout.decode(errors="replace")


def their_rows(programs, text, folder):
    source, logits = folder / "F32.gguf", folder / "logits.bin"
    measure = [programs / "llama-perplexity", "-c", WINDOW, "--chunks", WINDOWS, "--kl-divergence-base", logits]
    yield (
        "llama.cpp F32",
        source,
        0,
        float(re.search(r"Final estimate: PPL = (\S+)", run(*measure, "-m", source, "-f", text))[1]),
    )
    for kind in ("Q8_0", "Q4_K_M", "Q4_0"):
        run(programs / "llama-quantize", source, path := folder / f"{kind}.gguf", kind)
        report = run(*measure, "-m", path, "--kl-divergence")
        yield (
            f"llama.cpp {kind}",
            path,
            *(float(re.search(rf"Mean\s+{key}\s*:\s*(\S+)", report)[1]) for key in ("KLD", r"PPL\(Q\)")),
        )


def our_rows(windows, folder):
    wanted = None
    for options in ("fp32", "w8", "w4", "w4 --recovery none"):
        path = folder / "model.onnx" if options == "fp32" else path_of(folder, options)
        session = ort.InferenceSession(path)
        logs = np.stack(
            [log_softmax(session.run(None, {"input_ids": ids[None]})[0][0, WINDOW // 2 : -1]) for ids in windows]
        )
        wanted = logs if wanted is None else wanted
        loss = -np.take_along_axis(logs, windows[:, WINDOW // 2 + 1 :, None], -1).mean()
        yield f"`{options}`", path, (np.exp(wanted) * (wanted - logs)).sum(-1).mean(), np.exp(loss)


def main(programs, data, root):
    text, folder = data / "wikitext2-test.txt", root / "smollm2"
    tokenizer = transformers.AutoTokenizer.from_pretrained(REPOSITORY)
    write_gguf(tokenizer, folder / "low-bit" / "F32.gguf")
    windows = np.reshape(tokenizer(text.read_text())["input_ids"][: WINDOW * WINDOWS], (WINDOWS, WINDOW))
    print("| format | MB | KL | perplexity |\n" + "| --- " * 4 + "|")
    for title, path, divergence, perplexity in (
        *our_rows(windows, folder),
        *their_rows(programs, text, folder / "low-bit"),
    ):
        print(f"| {title} | {path.stat().st_size / 1e6:.0f} | {divergence:.4f} | {perplexity:.2f} |")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))

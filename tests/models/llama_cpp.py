"""Set exports of smollm2 beside llama.cpp's formats, on the same tokens of two kinds of text.

    llama_cpp.py LLAMA_BIN DATA FOLDER EXPORT...

LLAMA_BIN holds llama-imatrix, llama-quantize and llama-perplexity. The importance matrix comes from as many tokens of
WikiText-2 as zoo.py calibrates on. llama-perplexity scores the second half of each window, so this does too.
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
from recovery import log_softmax

REPOSITORY, WINDOW, WINDOWS = "HuggingFaceTB/SmolLM2-135M-Instruct", 256, 16
CALIBRATION_WINDOWS = 32
KINDS = ("Q8_0", "Q4_K_M", "Q4_1", "IQ4_NL")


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


def write_theirs(programs, text, folder):
    source, matrix = folder / "F32.gguf", folder / "imatrix.gguf"
    run(
        programs / "llama-imatrix",
        "-m",
        source,
        "-f",
        text,
        "-c",
        WINDOW,
        "--chunks",
        CALIBRATION_WINDOWS,
        "-o",
        matrix,
    )
    for kind in KINDS:
        run(programs / "llama-quantize", "--imatrix", matrix, source, folder / f"{kind}.gguf", kind)


def their_divergences(programs, text, folder):
    logits = folder / "logits.bin"
    measure = [programs / "llama-perplexity", "-c", WINDOW, "--chunks", WINDOWS, "--kl-divergence-base", logits]
    report = run(*measure, "-m", folder / "F32.gguf", "-f", text)
    print("FP32's perplexity in llama.cpp:", re.search(r"Final estimate: PPL = (\S+)", report)[1])
    for kind in KINDS:
        report = run(*measure, "-m", folder / f"{kind}.gguf", "--kl-divergence")
        yield float(re.search(r"Mean\s+KLD\s*:\s*(\S+)", report)[1])


def our_divergences(windows, source, exports):
    def logs_of(path):
        session = ort.InferenceSession(path)
        return np.stack(
            [log_softmax(session.run(None, {"input_ids": ids[None]})[0][0, WINDOW // 2 : -1]) for ids in windows]
        )

    wanted = logs_of(source)
    loss = -np.take_along_axis(wanted, windows[:, WINDOW // 2 + 1 :, None], -1).mean()
    print(f"FP32's perplexity in ONNX Runtime: {np.exp(loss):.2f}")
    for path in exports:
        yield (np.exp(wanted) * (wanted - logs_of(path))).sum(-1).mean()


def main(programs, data, root, *exports):
    folder = root / "smollm2" / "llama-cpp"
    folder.mkdir(exist_ok=True)
    tokenizer = transformers.AutoTokenizer.from_pretrained(REPOSITORY)
    write_gguf(tokenizer, folder / "F32.gguf")
    write_theirs(programs, data / "wikitext2-valid.txt", folder)
    reviews = folder / "reviews.txt"
    reviews.write_text("\n".join(line.split("\t")[0] for line in (data / "sst2-dev.tsv").read_text().splitlines()))
    columns = []
    for text in (data / "wikitext2-test.txt", reviews):
        windows = np.reshape(tokenizer(text.read_text())["input_ids"][: WINDOW * WINDOWS], (WINDOWS, WINDOW))
        ours = our_divergences(windows, root / "smollm2" / "model.onnx", exports)
        columns.append([*ours, *their_divergences(programs, text, folder)])
    print("| file | MB | KL on WikiText | on film reviews |\n" + "| --- " * 4 + "|")
    for path, near, far in zip([*exports, *(folder / f"{kind}.gguf" for kind in KINDS)], *columns, strict=True):
        print(f"| {path.name} | {path.stat().st_size / 1e6:.0f} | {near:.4f} | {far:.4f} |")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))

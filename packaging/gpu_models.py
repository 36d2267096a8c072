"""Real architectures with random weights, for check-gpu: write one with its samples, or time it in PyTorch.

gpu_models.py make|time NAME DEVICE FOLDER
"""

import json
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import torch

FEEDS = 8


class FirstOutput(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        result = self.model(x)
        return result if torch.is_tensor(result) else result[0]


def input_of(name: str, batch: int) -> torch.Tensor:
    if name in ("bert", "decoder"):
        return torch.randint(1000, 30000, (batch, 128) if name == "bert" else (1, 8 * batch))
    return torch.randn(batch, 3, 224, 224)


def model_of(name: str) -> torch.nn.Module:
    if name in ("resnet50", "mobilenet_v2"):
        import torchvision

        model = getattr(torchvision.models, name)()
        for module in model.modules():
            module.momentum = 1.0
        with torch.no_grad():
            model(input_of(name, 4))  # gives the batch norms their statistics
        return model
    import transformers

    if name == "vit":
        return transformers.ViTForImageClassification(transformers.ViTConfig(num_labels=1000))
    if name == "bert":
        return transformers.BertForSequenceClassification(transformers.BertConfig())
    sizes = {
        "vocab_size": 49152,
        "hidden_size": 576,
        "intermediate_size": 1536,
        "num_hidden_layers": 30,
    }  # SmolLM2-135M's
    heads = {"num_attention_heads": 9, "num_key_value_heads": 3}
    return transformers.LlamaForCausalLM(
        transformers.LlamaConfig(**sizes, **heads, tie_word_embeddings=True, use_cache=False)
    )


def write(model: torch.nn.Module, inputs: list[torch.Tensor], folder: Path) -> None:
    is_text = not inputs[0].is_floating_point()
    key = "input_ids" if is_text else "x"
    (folder / "samples").mkdir(parents=True)
    for index, x in enumerate(inputs):
        np.savez(folder / f"samples/{index:04}.npz", **{key: x.numpy()})
    options = {"external_data": False} if is_text else {"opset_version": 17}
    torch.onnx.export(
        model,
        (inputs[0],),
        folder / "model.onnx",
        input_names=[key],
        output_names=["logits"],
        dynamo=is_text,
        **options,
    )


def milliseconds(model: torch.nn.Module, inputs: list[torch.Tensor], device: str) -> dict[str, float]:
    """The median for a feed, with its upload and the download of its result."""
    figures = {}
    for column in ("fp32",) if device == "cpu" else ("fp32", "tf32", "fp16"):
        dtype = torch.float16 if column == "fp16" else torch.float32
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = column == "tf32"
        model.to(device, dtype)
        times = []
        with torch.inference_mode():
            for x in inputs:
                start = time.perf_counter()
                model(x.to(device).to(dtype if x.is_floating_point() else x.dtype)).float().cpu()
                times.append(time.perf_counter() - start)
        figures[column] = round(1e3 * statistics.median(times), 2)
    return figures


def main() -> None:
    job, name, device, folder = sys.argv[1:]
    torch.manual_seed(0)
    model = FirstOutput(model_of(name)).eval()
    inputs = [input_of(name, 1 if device == "cpu" else 32) for _ in range(FEEDS)]
    if job == "make":
        write(model, inputs, Path(folder))
    else:
        print(json.dumps(milliseconds(model, inputs, device)))


if __name__ == "__main__":
    main()

"""Loads a model's folder in onnxruntime-genai, and gives the logits of a text. python_tool.h starts it."""

import functools
import time
from typing import Any


@functools.cache
def model_in(folder: str) -> Any:
    import onnxruntime_genai

    return onnxruntime_genai.Model(folder)


def answer(request: dict[str, Any]) -> tuple[dict[str, Any], bytes]:
    import onnxruntime_genai

    fields: dict[str, Any] = {"version": onnxruntime_genai.__version__}
    model = model_in(request["folder"])
    if "tokens" not in request:
        return fields, b""
    settings = onnxruntime_genai.GeneratorParams(model)
    settings.set_search_options(max_length=len(request["tokens"]), num_beams=1, do_sample=False)
    generator = onnxruntime_genai.Generator(model, settings)
    start = time.perf_counter()
    generator.append_tokens(request["tokens"])
    fields["ms"] = 1000 * (time.perf_counter() - start)
    logits = generator.get_output(request["output"]).astype("float32")
    return fields | {"shape": logits.shape}, logits.tobytes()

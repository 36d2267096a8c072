"""Set `feeds` beside every image processor of `transformers`, as it saves itself and with its class's name alone.

    processors.py CLI

Each must give the same values or be refused. It exits with 1 if one differs.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import transformers
from PIL import Image
from raw_samples import feeds

TOLERANCE = 1e-4


def verdict(cli, folder, config, wanted):
    (folder / "preprocessor_config.json").write_text(json.dumps(config))
    try:
        (got,) = feeds(cli, folder, "x", [1, 3, "height", "width"], "--data", folder / "picture.png")
    except subprocess.CalledProcessError:
        return "refused"
    return "equal" if got.shape == wanted.shape and np.abs(got - wanted).max() < TOLERANCE else "DIFFERENT"


def main(cli, folder):
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (301, 423, 3), np.uint8))
    picture.save(folder / "picture.png")
    classes = {}
    for name in sorted(each for each in dir(transformers) if each.endswith("ImageProcessorPil")):
        try:
            processor = getattr(transformers, name)()
            wanted = np.asarray(processor(images=picture, return_tensors="np")["pixel_values"][0])
        except Exception:  # it needs arguments, other inputs or another library
            continue
        saved = json.loads(processor.to_json_string())
        for config in (saved, {"image_processor_type": saved["image_processor_type"]}):
            classes.setdefault(verdict(cli, folder, config, wanted), set()).add(name.removesuffix("ImageProcessorPil"))
    for outcome, names in sorted(classes.items()):
        print(f"{outcome}, {len(names)}: {', '.join(sorted(names))}")
    return "DIFFERENT" in classes


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "model").mkdir()
        sys.exit(main(sys.argv[1], Path(scratch) / "model"))

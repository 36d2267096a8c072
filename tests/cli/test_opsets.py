"""Each operator whose form changed means the same once its opset is raised: ONNX Runtime runs both graphs."""

import judge
import numpy as np
import onnx
import pytest
from graphs import Case


def scales(*values):
    return np.array([1, 1, *values], np.float32)


def second_output(kind, **attributes):
    return lambda g, x: (g.op(kind, x, out=["first", "second"], **attributes), "second")[1]


def roi_align(g, x):
    boxes = np.array([[0.5, 1, 4, 5]], np.float32)
    return g.op("RoiAlign", x, boxes, [0], output_height=2, output_width=2, sampling_ratio=2)


OLD_FORMS = [
    (7, lambda g, x: g.op("Upsample", x, scales=[1.0, 1.0, 2.0, 1.5])),
    (7, lambda g, x: g.op("BatchNormalization", x, *(g.uniform(4) for _ in range(4)), spatial=1)),
    (9, lambda g, x: g.op("Upsample", x, scales(2, 2), mode="linear")),
    (9, lambda g, x: g.op("Slice", x, starts=[1, -4], ends=[3, 100], axes=[1, 3])),
    (9, lambda g, x: g.op("TopK", x, k=2, axis=1, out=["values", "indices"])),
    (9, lambda g, x: g.op("Dropout", x, ratio=0.3)),
    (9, lambda g, x: g.op("Clip", x, max=0.5)),
    (9, lambda g, x: g.op("Pad", x, pads=[0, 0, 1, 2, 0, 0, 0, 1], value=1.5)),
    (9, lambda g, x: g.op("Scatter", x, np.ones((1, 1, 2, 2), np.int64), g.normal(1, 1, 2, 2), axis=1)),
    (10, lambda g, x: g.op("Resize", x, scales(1.7, 2))),
    (10, lambda g, x: g.op("Resize", x, scales(0.7, 0.5))),
    (
        11,
        lambda g, x: g.op(
            "Resize",
            x,
            np.zeros(0, np.float32),
            scales(1.5, 3),
            nearest_mode="floor",
            coordinate_transformation_mode="tf_half_pixel_for_nn",
        ),
    ),
    (11, lambda g, x: g.op("Unsqueeze", g.op("Squeeze", x, axes=[0]), axes=[-1])),
    (11, lambda g, x: g.op("ReduceSum", x, axes=[2], keepdims=0)),
    (11, lambda g, x: g.op("Softmax", x)),
    (11, lambda g, x: g.op("LogSoftmax", x, axis=2)),
    (11, lambda g, x: g.op("Hardmax", x, axis=3)),
    (11, second_output("Split", split=[1, 3], axis=1)),
    (13, second_output("Split", axis=2)),
    (13, roi_align),
    (13, lambda g, x: g.op("ReduceMean", g.op("ReduceL2", x, axes=[1]), axes=[-1])),
    (16, lambda g, x: g.op("GridSample", x, g.uniform(1, 3, 3, 2, low=-1, high=1), mode="bicubic")),
    (17, lambda g, x: g.op("DFT", g.op("Unsqueeze", x, [-1]), axis=2)),
]


@pytest.mark.parametrize(("opset", "form"), OLD_FORMS)
def test_raising_keeps_the_meaning(opset, form, tmp_path):
    def build(g):
        x = g.input("x", [1, 4, 6, 6])
        g.output(form(g, x), None)
        g.output(g.conv(x, 4, 4, name="converted", out="other"))

    folder = Case(build, opset).write(tmp_path)
    feeds = judge.read_feeds(folder / "samples")
    in_bf16 = ["--set", "converted=bf16", "--target", "onnxruntime-cuda"]
    raised = onnx.load(judge.on_case(folder, "export", "out.onnx", *in_bf16))
    assert raised.opset_import[0].version == 22
    raised.opset_import[0].version = 21  # 22 only added BF16, and ONNX Runtime lacks some kernels under it
    name = raised.graph.output[0].name
    raised = onnx.utils.Extractor(onnx.shape_inference.infer_shapes(raised)).extract_model(["x"], [name])
    wanted = [feed[name] for feed in judge.run_ort(folder / "model.onnx", feeds)]
    assert judge.sqnr(wanted, [feed[name] for feed in judge.run_ort(raised, feeds)]) >= 120
    for options in ([], in_bf16):
        assert (
            judge.sqnr(wanted, [feed[name] for feed in judge.read_feeds(judge.on_case(folder, "run", "run", *options))])
            >= judge.SAME_DB
        )

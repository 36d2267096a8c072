"""Captures as mappings, and what a notebook shows."""

import judge
import numpy as np
import onnx
import pytest
import quantlens as ql


def test_a_capture_has_each_tensors_statistics_histogram_and_values(model, images):
    capture = ql.Project(model, data=images[:6]).capture(keep=2)
    wanted = np.concatenate([each["logits"] for each in judge.run_ort(model, [{"image": x[None]} for x in images[:6]])])
    logits = capture["logits"]
    assert (logits.count, logits.nans) == (60, 0) and capture.report["feeds"] == len(capture.feeds) == 6
    got = [logits.min, logits.max, logits.mean, logits.std]
    assert got == pytest.approx([wanted.min(), wanted.max(), wanted.mean(), wanted.std()], abs=1e-4)
    assert logits.channel_max == pytest.approx(wanted.max(axis=0), abs=1e-4)
    counts, edges = logits.histogram(5)
    assert counts.sum() == 60 and np.abs(counts - np.histogram(wanted, edges)[0]).max() <= 1
    assert list(logits.values) == [0, 1] and logits.values[1] == pytest.approx(wanted[1:2], abs=1e-4)
    assert "nothing" not in capture and 2 not in logits.values
    assert list(ql.Capture(capture.path)) == list(capture)


def test_a_file_that_is_no_capture_is_refused(model):
    with pytest.raises(ql.Error, match=r"model\.onnx"):
        ql.Capture(model)


@pytest.mark.filterwarnings("ignore::quantlens.QuantlensWarning")
def test_reports_show_as_tables_and_plots_in_which_names_stay_text(model, images):
    proto = onnx.load(model)
    for node in proto.graph.node:
        node.name += "<script>"
    proto.graph.input[0].name = proto.graph.node[0].input[0] = "<script>"
    project = ql.Project(proto, data=images[:8])
    tables = [project.inspect(nodes=True), project.quantize("int8"), project.evaluate(), project.export("int8.onnx")]
    tables += [project.verify("int8.onnx"), ql.doctor(), ql.operators()]
    capture = project.capture()
    plots = [project.sensitivity(), project.compare(), project.compare(other_data=images[8:16]), capture]
    plots += [capture["<script>"], project.explore(allow="int8"), project.tune(min_sqnr=42)]
    plots += [project.sensitivity(metric=lambda outputs, index: outputs["logits"].max())]
    for shown in tables + plots:
        assert "<table>" in shown._repr_html_() and "<script>" not in shown._repr_html_()
    assert all("<svg" in shown._repr_html_() for shown in plots)

"""The user's own metric, in every job that it drives."""

import signal
import threading
import time

import graphs
import judge
import numpy as np
import onnx
import pytest
import quantlens as ql

pytestmark = pytest.mark.filterwarnings("ignore::quantlens.QuantlensWarning")


def closeness(outputs, index, reference):
    return -np.abs(outputs["logits"] - reference["logits"]).mean()


@pytest.fixture
def two_heads():
    """The output `noisy` has the worse SQNR, but the metric reads only `read`."""
    g = graphs.Graph(np.random.default_rng(0))
    g.declare("x", [1, 32])
    for name, gain in (("read", 1), ("noisy", 30)):
        weight = g.matrix(32, 32)
        weight[0] *= gain
        g.output(g.op("MatMul", "x", weight, out=name, name=name), [1, 32])
    model = onnx.helper.make_model(g.proto("heads"), opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=8)
    x = np.random.default_rng(1).standard_normal((32, 32), np.float32)
    x[:, 0] = 0
    project = ql.Project(model, data=x)
    project.quantize("w4", recovery="none")
    return project, lambda outputs, index, reference: -np.abs(outputs["read"] - reference["read"]).mean()


def test_its_figures_are_those_of_the_export_in_onnx_runtime(model, project, images, labels):
    def likelihood(outputs, index):
        return outputs["logits"][0, labels[100 + index]]

    project.export("int8.onnx")
    feeds = [{"image": image[None]} for image in images[100:140]]
    wanted = [
        np.mean([likelihood(outputs, index) for index, outputs in enumerate(judge.run_ort(path, feeds, True))])
        for path in (model, "int8.onnx")
    ]
    checked = project.verify("int8.onnx", feeds, metric=likelihood)["metrics"]["custom"]
    assert [checked["reference"], checked["value"]] == pytest.approx(wanted, abs=1e-5)
    report = project.evaluate(feeds, metric=likelihood)
    custom = report["metrics"]["custom"]
    assert [custom["reference"], custom["value"]] == pytest.approx(wanted, abs=0.01)
    assert custom["interval"][0] < custom["value"] - custom["reference"] < custom["interval"][1]
    assert report["set"] == "test" and "agreement" in report["metrics"]
    losses = [float(sample["figure"]) for sample in report["worst_samples"]]
    assert losses == sorted(losses) and losses[0] < 0


def test_a_metric_of_a_whole_set_sees_no_feed_twice(project):
    sets = []

    def score(collected):
        sets.append([index for index, _ in collected])
        return np.median([figure for _, figure in collected])

    metric = ql.SetMetric(lambda outputs, index, reference: (index, closeness(outputs, index, reference)), score)
    custom = project.evaluate(metric=metric)["metrics"]["custom"]
    assert custom["reference"] == 0 and custom["interval"][0] < custom["value"] < 0
    assert sets[0] == list(range(32)) and all(len(set(each)) == len(each) for each in sets)


def test_it_ranks_the_layers(two_heads):
    project, metric = two_heads
    assert [row["node"] for row in project.sensitivity()["nodes"]] == ["noisy", "read"]
    rows = project.sensitivity(metric=metric)["nodes"]
    assert [row["node"] for row in rows] == ["read", "noisy"]
    assert rows[0]["custom"]["interval"][0] < rows[0]["custom"]["value"] < 0 == rows[1]["custom"]["value"]


def test_it_is_tunes_goal(two_heads):
    project, metric = two_heads
    report = project.tune(metric=metric, max_drop=1e-6, allow=["w4", "fp32"])
    assert report["raised"] == ["read"] and report["verdict"] == "met"
    assert project.evaluate(metric=metric)["custom"]["value"] == 0
    assert project.tune(metric=metric, max_drop=500)["raised"] == []


def test_it_chooses_explores_best_trade_offs(project):
    def likes_coarse(outputs, index, reference):
        error = -closeness(outputs, index, reference)
        return -1 / error if error else 0

    plain = project.explore(allow="int8", samples=8)["attempts"]
    own = project.explore(allow="int8", samples=8, metric=likes_coarse)["attempts"]
    assert max(own, key=lambda row: row["quality"]["custom"]["value"])["best"]
    assert max(plain, key=lambda row: row["quality"]["output_sqnr"])["best"]
    assert {row["summary"] for row in own if row["best"]} != {row["summary"] for row in plain if row["best"]}


def test_the_index_is_the_feeds_own_after_a_draw(model, images):
    def is_its_feed(outputs, index, feed, name):
        return np.array_equal(feed["image"][0], images[index]) and name == f"<data>[{index}]"

    report = ql.Project(model, data=images, max_samples=10).evaluate(metric=is_its_feed)
    assert report["feeds"] == 10 and report["custom"]["value"] == 1


def test_a_search_with_a_test_set_needs_a_metric_that_tells_the_sets_apart(project, images):
    with pytest.raises(ql.Error, match="parameter named `test`"):
        project.tune(metric=closeness, max_drop=1, test_data=images[100:120])

    def is_its_feed(outputs, index, feed, test):
        return np.array_equal(feed["image"][0], images[100 * test + index])

    report = project.tune(metric=is_its_feed, max_drop=0.5, test_data=images[100:120])
    assert report["search"]["custom"]["value"] == report["test"]["custom"]["value"] == 1
    assert report["test"]["verdict"] == "met"


def test_a_metric_is_asked_afresh_in_each_call(model, images):
    state = [1]
    project = ql.Project(model, data=images[:8], metric=lambda outputs, index: state[0])
    assert project.sensitivity("fp16")["nodes"][0]["custom"]["reference"] == 1
    state[0] = 2
    assert project.sensitivity("fp16")["nodes"][0]["custom"]["reference"] == 2


@pytest.mark.parametrize(
    ("metric", "words"),
    [
        (lambda outputs, index: None, "its result is None"),
        (lambda outputs, index: outputs["logits"], r"shape \(1, 10\)"),
        (lambda outputs, index: float("nan"), r"<data>\[0\]: .* gives nan for FP32"),
        (lambda outputs: 1, r"takes \(outputs, index\)"),
        (3, "a metric is a function"),
    ],
)
def test_what_is_not_a_metric_is_refused(project, metric, words):
    with pytest.raises(ql.Error, match=words):
        project.evaluate(metric=metric)


def test_nan_for_the_recipe_never_meets_a_goal(project):
    def broken(outputs, index, reference):
        return np.nan if closeness(outputs, index, reference) else 1

    assert project.tune(metric=broken, max_drop=100, allow="int8", samples=4)["verdict"] == "missed"


@pytest.mark.parametrize("job", ["evaluate", "sensitivity", "explore", "tune"])
def test_an_exception_arrives_as_itself_and_leaves_the_project_usable(project, job):
    before, mine = project.evaluate()["output_sqnr"], ZeroDivisionError("mine")

    def failing(outputs, index):
        if index == 5:
            raise mine
        return 1

    with pytest.raises(ZeroDivisionError) as caught:
        getattr(project, job)(metric=failing, **({"max_drop": 1} if job == "tune" else {}))
    assert caught.value is mine
    assert project.evaluate()["output_sqnr"] == before


def test_a_metric_can_change_no_output_and_cannot_call_its_project(project):
    with pytest.raises(ValueError, match="read-only"):
        project.evaluate(metric=lambda outputs, index: outputs["logits"].fill(0))
    with pytest.raises(ql.Error, match="cannot use the project"):
        project.evaluate(metric=lambda outputs, index: project.inspect())


def test_a_long_call_releases_the_gil_reports_progress_and_stops_on_ctrl_c(model, images):
    stages = []
    project = ql.Project(model, data=np.tile(images, (40, 1, 1, 1)), progress=lambda stage, *_: stages.append(stage))

    def interrupt():  # it can run only while the call has released the GIL
        while len(stages) < 3:
            time.sleep(0.01)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        project.explore()
    assert "Running" in stages
    assert project.evaluate(precision="int8", samples=4)["feeds"] == 4

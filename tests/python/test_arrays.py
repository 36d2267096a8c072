"""Samples from memory and from streams."""

import itertools
import subprocess
import sys
import weakref

import numpy as np
import pytest
import quantlens as ql


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class MapStyle:
    def __init__(self, images):
        self.images = images

    def __len__(self):
        return len(self.images)

    def __getitem__(self, index):
        return self.images[index % len(self)][None]


def with_one_buffer(images):
    buffer = np.empty_like(images[:1])
    for image in images:
        buffer[0] = image
        yield {"image": buffer}


FORMS = {
    "a dict": lambda x: {"image": x, "names": ["text"] * len(x)},
    "float64": lambda x: x.astype(np.float64),
    "big-endian": lambda x: x.astype(">f4"),
    "column-major": np.asfortranarray,
    "DLPack": OnlyDlpack,
    "a list of dicts": lambda x: [{"image": image[None]} for image in x],
    "a list of arrays": lambda x: [image[None] for image in x],
    "tuples with labels": lambda x: ((OnlyDlpack(image[None]), 3) for image in x),
    "a reused buffer": with_one_buffer,
    "a function": lambda x: lambda: with_one_buffer(x),
    "a map-style data set": MapStyle,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_feeds(model, images, form):
    ql.Project(model, data=FORMS[form](images[:5])).feeds("feeds")
    assert np.array_equal(np.concatenate([np.load(f"feeds/000{k}.npz")["image"] for k in range(5)]), images[:5])


def test_arrays_are_neither_copied_nor_changed_and_are_let_go(model, images):
    given, before = images[:8].copy(), images[:8].copy()
    shared = []
    project = ql.Project(model, data=given)
    project.evaluate(precision="int8", metric=lambda _, index, feed: shared.append(feed["image"].ctypes.data) or 0)
    assert shared[::2] == [row.ctypes.data for row in given]
    assert np.array_equal(given, before)
    alive = weakref.ref(given)
    del given, project
    assert alive() is None


def test_an_endless_stream_is_read_only_as_far_as_it_is_used(model, images):
    counter = itertools.count()
    project = ql.Project(model, data=(images[k % 9][None] for k in counter), samples=6)
    assert project.evaluate(precision="int8")["feeds"] == 6
    assert project.evaluate(precision="int8", samples=7)["feeds"] == 7
    assert next(counter) == 7


def test_labels_come_from_a_list_or_with_the_feeds(model, images, labels):
    wanted = ql.Project(model, data=images[:40], labels=list(labels[:40])).evaluate()["accuracy"]
    assert 0.8 < wanted < 1
    loader = [(images[k : k + 8], labels[k : k + 8]) for k in range(0, 40, 8)]
    assert ql.Project(model, data=iter(loader), label_column=2).evaluate()["accuracy"] == wanted
    stacked = {"image": images[:40], "y": labels[:40]}
    assert ql.Project(model, data=stacked, label_column="y", batch=16).evaluate()["accuracy"] == wanted
    with pytest.warns(ql.QuantlensWarning, match="sorted order"):
        named = ql.Project(model, data=images[:40], labels=[f"class, {k}" for k in labels[:40]])
        assert named.evaluate()["accuracy"] == wanted


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda x: ["a sentence"], "Text, pictures and sound are read from files"),
        (lambda x: 3, "of type int"),
        (lambda x: [], "no samples"),
        (lambda x: x[:0], "no samples"),
        (lambda x: list(x[:2]), "an axis is missing"),
        (lambda x: {"a": x, "b": x}, "no array is named after input 'image'"),
        (lambda x: x * np.nan, "holds NaN"),
        (lambda x: x.astype(np.uint8), "scale the bytes"),
    ],
)
def test_what_is_not_samples_is_refused(model, images, make, words):
    with pytest.raises(ql.Error, match=words):
        ql.Project(model, data=make(images))


def test_a_generator_that_failed_is_never_taken_for_a_shorter_one(project, images):
    def failing():
        yield images[:1]
        raise KeyError("mine")

    stream = failing()
    with pytest.raises(KeyError, match="mine"):
        project.evaluate(stream)
    with pytest.raises(ql.Error, match="read only once"):
        project.evaluate(stream)


def test_memory_does_not_grow_with_a_stream(model):
    program = f"""
import resource, sys, numpy as np, quantlens as ql
rng = np.random.default_rng(0)
feeds = (rng.standard_normal((8, 1, 28, 28), np.float32) for _ in range(int(sys.argv[1])))
ql.Project({str(model)!r}, data=feeds).quantize("int8", recovery="none")
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""
    few, many = (int(subprocess.check_output([sys.executable, "-c", program, str(n)])) for n in (100, 2100))
    assert many - few < 10_000  # kB, of the 50,000 that the further feeds take

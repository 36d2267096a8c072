"""A label belongs to its own sample, or is refused."""

import numpy as np
import pytest
from graphs import Case
from judge import cli

ONE_HOT = np.eye(4, dtype=np.float32)


@pytest.fixture
def folder(tmp_path):
    """A model whose answer to sample k is k % 4."""

    def classifier(g):
        g.output(g.op("MatMul", g.input("x", ["batch", 4], lambda k: ONE_HOT[[k % 4]]), ONE_HOT))

    return Case(classifier).write(tmp_path)


def accuracy(folder, sheet, *options, data="samples", status=0):
    (folder / "labels.csv").write_text(sheet)
    words = ["model.onnx", "--data", data, "--labels", "labels.csv", "--precision", "fp16", *options]
    report = cli("export", *words, "--measure", "-o", "out.onnx", status=status, cwd=folder)
    return report["error" if status else "reference_accuracy"]


def rows(form):
    return "".join(
        form.format(row=row, file=f"{k:04}.npz", label=k % 4) + "\n" for row, k in enumerate(range(7, -1, -1))
    )


def test_file_names_win_over_numbers(folder):
    assert accuracy(folder, "id,file,label\n" + rows("{row},{file},{label}")) == 1


@pytest.mark.parametrize("column", ["truth", "TRUTH", 2])
def test_a_column_is_chosen_by_title_or_number(column, folder):
    sheet = "file,truth,guess\n" + rows("{file},{label},0")
    assert "--label-column" in accuracy(folder, sheet, status=2)
    assert accuracy(folder, sheet, "--label-column", column) == 1
    assert "no column has the title 'other'" in accuracy(folder, sheet, "--label-column", "other", status=2)


def test_two_likely_columns_are_refused(folder):
    assert "several" in accuracy(folder, "file,label,class\n" + rows("{file},{label},0"), status=2)


@pytest.mark.parametrize("batch", [1, 32, 50])
@pytest.mark.parametrize("count", [97, 127, 128, 129, 150])
def test_the_count_must_be_the_samples(count, batch, folder):
    np.save(folder / "x.npy", ONE_HOT[np.arange(128) % 4])
    sheet = "".join(f"{k % 4}\n" for k in range(count))
    got = accuracy(folder, sheet, "--batch", batch, data="x.npy", status=0 if count == 128 else 2)
    assert got == 1 if count == 128 else f"{count} labels" in got


def test_an_absent_class_shifts_no_number(folder):
    np.save(folder / "x.npy", ONE_HOT[[0, 2, 3, 3]])
    assert "3 names for the model's 4 classes" in accuracy(folder, "ant\ncat\ndog\ndog\n", data="x.npy", status=2)
    assert accuracy(folder, "0\n2\n3\n3\n", data="x.npy") == 1


def test_named_rows_in_no_order_do_not_label_nameless_samples(folder):
    np.save(folder / "x.npy", ONE_HOT)
    sheet = "file,label\nc.png,2\na.png,0\nd.png,3\nb.png,1\n"
    assert "could be another sample's" in accuracy(folder, sheet, data="x.npy", status=2)

"""Columns of numbers."""

import numpy as np
import pytest
from feeding import feeds, model_taking, refusal

VALUES = np.float32([[1.5, -2, 0.25], [4, 5.125, 6], [7e-3, 8, 1250]])
FLOATS = (np.float32, ["batch", 3])


def table(tmp_path, header, form="{0},{1},{2}", name="a.csv"):
    rows = "".join(form.format(*map("{:g}".format, row), k=k) + "\n" for k, row in enumerate(VALUES))
    (tmp_path / name).write_text(header + rows)
    return tmp_path / name


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("", "{0},{1},{2}"),
        ("a,b,c\n", "{0}, {1}, {2}"),
        ("# a,b,c\n", "{0},{1},{2}"),
        ("X_2,other,x0,x[1]\n", "{2},9,{0},{1}"),
        ("Readings\n\nid\ta\tb\tc\tlabel\n", "{k}\t{0}\t{1}\t{2}\t1"),
        ("a,remark,b,c\n", "{0},fine,{1},{2}"),
        (",a,b,c\n", "{k},{0},{1},{2}"),
    ],
)
def test_one_input_takes_the_columns(header, form, tmp_path):
    (feed,), _ = feeds(model_taking(tmp_path, x=FLOATS), table(tmp_path, header, form), "--batch", 3)
    np.testing.assert_array_equal(feed["x"], VALUES)


@pytest.mark.parametrize("header", ["", "a;b;c\n"])
def test_decimal_commas_between_semicolons(header, tmp_path):
    path = table(tmp_path, header, "{0};{1};{2}")
    path.write_text(path.read_text().replace(".", ","))
    (feed,), _ = feeds(model_taking(tmp_path, x=FLOATS), path, "--batch", 3)
    np.testing.assert_array_equal(feed["x"], VALUES)


def test_several_inputs_are_matched_by_name(tmp_path):
    model = model_taking(tmp_path, age=(np.int64, ["n", 1]), size=(np.float64, ["n"]), pair=(np.float32, [1, 2]))
    found, report = feeds(
        model, table(tmp_path, "Size,pair1,y,pair0,AGE\n", "{0},{1},{k},{2},{k}"), "--label-column", "y"
    )
    assert {name: value.tolist() for name, value in found[1].items()} == {
        "age": [[1]],
        "size": [4],
        "pair": [[6, 5.125]],
    }
    assert report["labels"] == [0, 1, 2]
    assert "no column is named after input 'age'" in refusal(model, table(tmp_path, "size,pair0,pair1\n"))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,,3", "line 5, column 'b': the cell is empty"),
        ("1,n/a,3", "line 5, column 'b': 'n/a' is not plainly a number"),
        ('1,"1,250",3', "'1,250' is not plainly a number"),
        ("1,2", "line 5: the row has 2 fields"),
    ],
)
def test_a_cell_that_is_no_number_is_named(row, cause, tmp_path):
    path = table(tmp_path, "a,b,c\n")
    path.write_text(path.read_text() + row)
    assert cause in refusal(model_taking(tmp_path, x=FLOATS), path)


def test_too_many_columns_are_not_guessed_among(tmp_path):
    assert "4 columns" in refusal(model_taking(tmp_path, x=FLOATS), table(tmp_path, "a,b,c,d\n", "{0},{1},{2},0"))

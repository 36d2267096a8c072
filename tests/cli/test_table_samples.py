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
        ("0,1,2\n", "{0},{1},{2}"),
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


def read(tmp_path, text, *options, name="a.csv"):
    (tmp_path / name).write_text(text)
    found, report = feeds(classifier(tmp_path), tmp_path / name, *options)
    return [feed["x"][0].tolist() for feed in found], report


def classifier(folder):
    return model_taking(folder, x=FLOATS)  # its output is three scores


@pytest.mark.parametrize("row", ["1,5;1.250;2.000,25", '1.5,"1,250","2,000.25"'])
def test_thousands_are_read_in_the_tables_own_style(row, tmp_path):
    assert read(tmp_path, ("a;b;c\n" if ";" in row else "a,b,c\n") + row)[0] == [[1.5, 1250, 2000.25]]


def test_a_mark_that_may_be_either_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("a;b;c\n1;1.250;3\n")
    assert "'1.250'" in refusal(classifier(tmp_path), tmp_path / "a.csv")


@pytest.mark.parametrize("last", ["Total,5.5,13,9", "Summe,5.5,13,9", ",5.5,13,9", "Average,1.83,4.33,3"])
def test_a_row_of_totals_is_no_sample(last, tmp_path):
    rows, report = read(tmp_path, f"id,a,b,c\n1,1.5,2,3\n2,1,7,2\n3,3,4,4\n{last}\n")
    assert len(rows) == 3 and any("line 5" in warning for warning in report["warnings"])


@pytest.mark.parametrize(("labels", "cause"), [(["1", "", "0"], "line 3"), (["1", "2", "3"], "line 4")])
def test_one_bad_label_is_named_and_drops_no_column(labels, cause, tmp_path):
    (tmp_path / "a.csv").write_text("a,b,c,label\n" + "".join(f"1.5,2,{k},{y}\n" for k, y in enumerate(labels)))
    assert cause in refusal(classifier(tmp_path), tmp_path / "a.csv")


def test_pythons_nan_in_an_unused_key_changes_nothing(tmp_path):
    lines = '{"x0": 1, "x1": 2, "x2": 3, "score": NaN, "note": "NaN"}\n'
    assert read(tmp_path, lines, name="a.jsonl")[0] == [[1, 2, 3]]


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
        ('1,"1,25,0",3', "'1,25,0' is not plainly a number"),
        ("1,2", "line 5: the row has 2 fields"),
    ],
)
def test_a_cell_that_is_no_number_is_named(row, cause, tmp_path):
    path = table(tmp_path, "a,b,c\n")
    path.write_text(path.read_text() + row)
    assert cause in refusal(model_taking(tmp_path, x=FLOATS), path)


def test_too_many_columns_are_not_guessed_among(tmp_path):
    assert "4 columns" in refusal(model_taking(tmp_path, x=FLOATS), table(tmp_path, "a,b,c,d\n", "{0},{1},{2},0"))

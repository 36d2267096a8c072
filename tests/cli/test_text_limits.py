"""Tokenizers, side files, tables, labels and recipes past their stated limits."""

import json
import os

import numpy as np
import pytest
from feeding import feeds, model_taking, refusal
from judge import cli
from tokenizers import Tokenizer, models

DEEP = '{"model": ' + "[" * 1_000_000


@pytest.fixture
def model(tmp_path):
    Tokenizer(models.WordPiece({"a": 0}, unk_token="a")).save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "text.txt").write_text("a\n")
    return model_taking(tmp_path, input_ids=(np.int64, ["batch", "tokens"]))


def refusal_of(name, model):
    file = model.with_name(name)
    options = {"preprocessor_config.json": "--preprocessor", "recipe.json": "--recipe", "labels.csv": "--labels"}
    error = refusal(model, model.with_name("text.txt"), *([options[name], file] if name in options else []))
    assert name in error
    return error


@pytest.mark.parametrize(
    ("name", "megabytes"),
    [
        ("tokenizer.json", 128),
        ("config.json", 16),
        ("preprocessor_config.json", 16),
        ("recipe.json", 256),
        ("labels.csv", 256),
    ],
)
def test_a_file_that_is_too_large(model, name, megabytes):
    model.with_name(name).touch()
    os.truncate(model.with_name(name), (megabytes + 1) * 10**6)
    assert f"at most {megabytes}.0 MB" in refusal_of(name, model)


@pytest.mark.parametrize(
    ("name", "levels"),
    [("tokenizer.json", 32), ("config.json", 32), ("preprocessor_config.json", 32), ("recipe.json", 16)],
)
def test_a_file_that_is_nested_too_deeply(model, name, levels):
    model.with_name(name).write_text(DEEP)
    assert f"more than {levels} levels" in refusal_of(name, model)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([DEEP[:1000]], "more than 32 levels"),
        ([json.dumps({f"k{i}": 0 for i in range(4097)})], "more than 4096 keys"),
        ([json.dumps({f"k{row}.{i}": 0 for i in range(100)}) for row in range(100)], "more than 4096 different keys"),
    ],
)
def test_json_lines_past_a_limit(model, lines, cause):
    model.with_name("rows.jsonl").write_text("\n".join(['{"text": "a"}', *lines]))
    assert cause in refusal(model, model.with_name("rows.jsonl"))


def test_files_at_the_limits_are_read(model):
    model.with_name("config.json").write_text('{"a": ' + "[" * 31 + "]" * 31 + "}")
    model.with_name("rows.jsonl").write_text(json.dumps({"text": "a"} | {f"k{i}": 0 for i in range(4095)}))
    assert feeds(model, model.with_name("rows.jsonl"))[0][0]["input_ids"].tolist() == [[0]]


def test_a_recipe_may_not_give_a_field_twice(model):
    model.with_name("recipe.json").write_text('{"format_version": 2, "rules": [{"op": "A", "op": "B"}]}')
    words = ["export", model, "--recipe", model.with_name("recipe.json"), "-o", model.with_name("out.onnx")]
    assert '"op" is given twice' in cli(*words, status=2)["error"]

"""Lines and tables of text, as people save them, against Python's `tokenizers`."""

import csv
import io
import json

import numpy as np
import pytest
from feeding import feeds, model_taking, refusal
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

TEXTS = [
    "a fine film, and a long one",
    'she said "no; never", twice',
    "#1 at the café\nand on the next line",
    "=SUM(A1) <b>is text</b>",
    "dull and slow from start to end",
    "the best of the year by far",
]
LABELS = [1, 0, 1, 0, 0, 1]
TOKENS = (np.int64, ["batch", "tokens"])


def trained(kind):
    if kind == "bytes":
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
    else:
        tokenizer = Tokenizer(models.BPE())
        tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    trainer = trainers.BpeTrainer(
        vocab_size=330, special_tokens=["[PAD]", "[CLS]", "[SEP]"], initial_alphabet=pre_tokenizers.ByteLevel.alphabet()
    )
    tokenizer.train_from_iterator(TEXTS, trainer)
    tokenizer.post_processor = processors.TemplateProcessing(
        "[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1", [("[CLS]", 1), ("[SEP]", 2)]
    )
    return tokenizer


TOKENIZER = trained("bytes")
IDS = [TOKENIZER.encode(text).ids for text in TEXTS]


@pytest.fixture
def model(tmp_path):
    TOKENIZER.save(str(tmp_path / "tokenizer.json"))
    return model_taking(tmp_path / "onnx", input_ids=TOKENS, attention_mask=TOKENS, token_type_ids=TOKENS)


def sheet(rows, **dialect):
    csv.writer(out := io.StringIO(), **{"lineterminator": "\n", **dialect}).writerows(rows)
    return out.getvalue()


def saved(model, name, content):
    (path := model.parent / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def ids_of(found):
    return [feed["input_ids"][0].tolist() for feed in found]


ROWS = list(zip(TEXTS, LABELS, strict=True))
HEADED = [("Sentence", "Label"), *ROWS]
TABLES = {
    "clean.csv": sheet(HEADED),
    "semicolons.csv": sheet(HEADED, delimiter=";"),
    "tabs.csv": sheet(HEADED, delimiter="\t"),
    "tabs.TSV": sheet(HEADED, delimiter="\t"),
    "commas.tsv": sheet(HEADED),
    "windows.csv": "\ufeff" + sheet(HEADED).replace("\n", "\r\n"),
    "quoted.csv": sheet(HEADED, quoting=csv.QUOTE_ALL),
    "gaps.csv": "\n" + sheet([*HEADED[:3], (), ("", ""), *HEADED[3:], (), (" ", "")]),
    "titled.csv": "Reviews, as of May\nchecked;;\n\n" + sheet(HEADED, delimiter=";"),
    "padded title.csv": "Reviews,\n,\n" + sheet(HEADED),
    "sep.csv": "sep=;\n" + sheet(HEADED, delimiter=";"),
    "margins.csv": sheet([("", *row, "") for row in HEADED]),
    "joined.csv": sheet([*HEADED[:3], HEADED[0], *HEADED[3:]]),
    "lines.jsonl": "".join(json.dumps({"label": label, "sentence": text}) + "\r\n\n" for text, label in ROWS),
}


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("options", [[], ["--text-column", "sentence"]])
def test_a_table_in_any_dress_gives_the_same_samples(name, options, model):
    found, report = feeds(model, saved(model, name, TABLES[name]), *options, "--label-column", "label")
    assert (ids_of(found), report["labels"]) == (IDS, LABELS)


@pytest.mark.parametrize("header", [[], [("what", "how")]])
def test_with_numbers_a_first_row_that_fits_is_data(header, model):
    path = saved(model, "a.tsv", sheet([*header, *ROWS], delimiter="\t"))
    found, report = feeds(model, path, "--text-column", 1, "--label-column", 2)
    assert (ids_of(found), report["labels"]) == (IDS, LABELS)


def test_quotation_marks_are_text_in_tabs_without_quoting(model):
    texts = ['"open at the start', "nothing here", 'closed at the end"', '"one word" of many', 'a lone " mark']
    found, _ = feeds(model, saved(model, "a.tsv", "".join(f"{text}\t1\n" for text in texts)), "--text-column", 1)
    assert ids_of(found) == [TOKENIZER.encode(text).ids for text in texts]


def test_pairs_get_their_types_and_are_truncated_and_padded(model):
    path = saved(model, "a.csv", sheet([("a", "b"), *zip(TEXTS, ["no", *TEXTS[:-1]], strict=True)]))
    (feed,), _ = feeds(model, path, "--text-column", "a", "--text-column", "b", "--max-tokens", 30, "--batch", 6)
    judge = Tokenizer.from_str(TOKENIZER.to_str())
    judge.enable_truncation(30)
    judge.enable_padding()
    wanted = judge.encode_batch(list(zip(TEXTS, ["no", *TEXTS[:-1]], strict=True)))
    assert feed["input_ids"].tolist() == [each.ids for each in wanted]
    assert feed["token_type_ids"].tolist() == [each.type_ids for each in wanted]
    assert feed["attention_mask"].tolist() == [each.attention_mask for each in wanted]


@pytest.mark.parametrize("kind", ["bytes", "prepending"])
def test_windows_of_a_long_text_are_those_of_the_whole(kind, model):
    rng = np.random.default_rng(0)
    words = [*" ".join(TEXTS).split(" "), "\n", " ", "\n\n", "é" * 5]
    text = " ".join(rng.choice(words, 60_000))
    (tokenizer := trained(kind)).save(str(model.parent / "tokenizer.json"))
    found, _ = feeds(model, saved(model, "a.txt", text.replace("\n", "\r\n")), "--window", 5000)
    first, *wanted, last = tokenizer.encode(text).ids
    windows = np.reshape(wanted[: len(wanted) // 4998 * 4998], (-1, 4998)).tolist()
    assert ids_of(found) == [[first, *window, last] for window in windows]


def configure(model, **fields):
    saved(model, "tokenizer_config.json", json.dumps(fields))


def test_the_padding_token_and_side_are_the_configured_ones(model):
    configure(model, pad_token={"content": "[SEP]"}, padding_side="left")
    (feed,), _ = feeds(model, saved(model, "a.txt", f"a\n{TEXTS[0]}"), "--batch", 2)
    short = TOKENIZER.encode("a").ids
    missing = len(IDS[0]) - len(short)
    assert feed["input_ids"].tolist() == [[2] * missing + short, IDS[0]]
    assert feed["attention_mask"][0].tolist() == [0] * missing + [1] * len(short)


def test_truncation_is_the_configured_one_and_not_the_last_callers(model):
    stale = Tokenizer.from_str(TOKENIZER.to_str())
    stale.enable_truncation(3)
    stale.save(str(model.parent / "tokenizer.json"))
    configure(model, model_max_length=6, truncation_side="left")
    assert ids_of(feeds(model, saved(model, "a.txt", TEXTS[0]))[0]) == [[1, *IDS[0][-5:]]]


def test_siglip_gets_its_fixed_length(tmp_path):
    model = model_taking(tmp_path, input_ids=TOKENS)
    TOKENIZER.save(str(tmp_path / "tokenizer.json"))
    configure(model, tokenizer_class="SiglipTokenizer", pad_token="[SEP]", model_max_length=40)
    assert ids_of(feeds(model, saved(model, "a.txt", TEXTS[0]))[0]) == [IDS[0] + [2] * (40 - len(IDS[0]))]


def test_a_fixed_state_is_no_caches_length(tmp_path):
    past = {"past_conv.0": (np.float32, ["batch", 32, 3]), "past_key_values.1.key": (np.float32, ["batch", 1, "n", 16])}
    model = model_taking(tmp_path, input_ids=TOKENS, attention_mask=(np.int64, ["batch", "total"]), **past)
    TOKENIZER.save(str(tmp_path / "tokenizer.json"))
    (feed,), _ = feeds(model, saved(model, "a.txt", TEXTS[0]))
    assert (feed["attention_mask"].shape, feed["past_conv.0"].shape) == ((1, len(IDS[0])), (1, 32, 3))


def test_a_file_of_many_buffers(model):
    lines = [f"{TEXTS[4]} {k} " + "é" * 500 for k in range(3000)]
    found, _ = feeds(model, saved(model, "a.txt", "\n\n".join(lines)), "--max-samples", 3)
    assert ids_of(found) == [TOKENIZER.encode(lines[k]).ids for k in (500, 1500, 2500)]


def test_a_cap_draws_across_the_classes(model):
    labels = [0] * 50 + [1] * 7 + [2] * 2 + [0] * 41
    path = saved(model, "a.csv", sheet([("text", "label"), *((f"row {k}", y) for k, y in enumerate(labels))]))
    found, report = feeds(model, path, "--label-column", "label", "--max-samples", 12)
    assert np.bincount(report["labels"]).tolist() == [5, 5, 2]
    rows = [int(TOKENIZER.decode(ids).replace("Ġ", "").replace(" ", "")[3:]) for ids in ids_of(found)]
    assert [labels[row] for row in rows] == report["labels"] and max(rows) > 80


def test_class_names_take_their_numbers_from_the_config(model):
    (model.parent / "config.json").write_text(json.dumps({"id2label": {"0": "POOR", "1": "Good, fine", "2": "mixed"}}))
    path = saved(model, "a.csv", sheet([("text", "mood"), *((text, ["poor", "good"][y]) for text, y in ROWS)]))
    assert feeds(model, path, "--label-column", "mood")[1]["labels"] == LABELS


@pytest.mark.parametrize(
    ("name", "content", "options", "cause"),
    [
        ("a.txt", b"fine\n\ncaf\xe9\n", [], "line 3 has bytes that are not UTF-8"),
        ("a.txt", b"fine\n\ncaf\xe9\n", ["--window", 4], "line 3 has bytes that are not UTF-8"),
        ("a.csv", sheet(HEADED).encode("utf-16"), [], "line 1 has bytes that are not UTF-8"),
        ("a.csv", sheet(HEADED).encode("cp1252"), [], "line 4 has bytes"),
        ("a.csv", sheet(HEADED), ["--text-column", "body"], "no column has the title 'body'; there are: Sentence"),
        ("a.csv", sheet(HEADED), ["--text-column", 3], "no column 3"),
        ("a.csv", sheet(HEADED) + "one, two,1\n", [], "line 9: the row has 3 fields"),
        ("a.csv", sheet(HEADED) + '"open,1\n', [], "line 9: a quotation mark is never closed"),
        ("a.csv", sheet(HEADED) + "words,\n", ["--label-column", 2], "line 9, column 'Label': there is no label"),
        ("a.csv", sheet([("a", "b"), *((text, text) for text in TEXTS)]), [], "--text-column"),
        ("a.jsonl", '{"text": "fine"}\n{"text": "cut\n', [], "line 2: this is not a JSON object"),
        ("a.jsonl", '{"messages": [{"role": "user", "content": "a fine film"}]}\n', [], "has no chat template"),
        ("a.jsonl", '{"text": {"body": "a fine film"}}\n', ["--text-column", "text"], "'text' holds JSON"),
        ("a.csv", "text,label\n", [], "no samples"),
        ("a.csv", "text,label\n,1\n,0\n", [], "column 'text' is empty"),
        ("a.txt", "fine\n" + "x" * 3_000_000, [], "line 2 is longer than"),
    ],
    ids=range(16),
)
def test_what_cannot_be_read_is_named(name, content, options, cause, model):
    error = refusal(model, saved(model, name, content), *options)
    assert name in error and cause in error

"""Python's `tokenizers` judges the reader of tokenizer.json, on small tokenizers that are trained here."""

import base64
import functools
import json
import os
import random
import struct
import subprocess
from pathlib import Path

import pytest
from tokenizers import AddedToken, Tokenizer, models, pre_tokenizers, trainers

PROGRAM = Path(os.environ["QUANTLENS_CLI"]).with_name("tokenize-lines")

WORDS = "the The quick quicker unquantized layer layers do not don't it's we've I'M 2024 3.14 000 a_b ... (x) , . ? ! -"
COMMON = [*WORDS.split(), "café", "cafe\u0301", "Ångström", "ΟΔΟΣ", "привет", "量子化", "かな", "한국어", *[" "] * 30]
RARE = [
    *"\0\x01\t\n\r\x0b\x7f\x85\xa0\xad\u180e\u200b\u200d\u2028\u3000\ufeff\ufffd\ue000",
    *"İßǅﬁ²½Ⅷ٣Ⓐ\uff21\uff76\uff9e。、▁Ġ€$^😀𠀀\u0301\u0323\u0903",
    *["  ", "\r\n", "\u1112\u1161\u11ab", "👩\u200d💻", "🇫🇷", "##", "<0x41>", "[UNK]"],
    *["[CLS]", "<left>", "<right>", "<both>", "solo", "Folded", "FOLDED", "<l", "<left>>"],
]
SPECIAL = ["[UNK]", "[CLS]", "[SEP]"]
ADDED = [
    AddedToken("<left>", lstrip=True, normalized=False, special=True),
    AddedToken("<right>", rstrip=True, normalized=False),
    AddedToken("<both>", lstrip=True, rstrip=True, normalized=True),
    AddedToken("solo", single_word=True, normalized=False),
    AddedToken("Folded", normalized=True),
    AddedToken("<l", normalized=False),
    AddedToken("layer", single_word=True, normalized=True),
]


def texts(seed, parts=COMMON + RARE, count=300):
    rng = random.Random(seed)
    return ["".join(rng.choices(parts, k=rng.randrange(16))) for _ in range(count)]


def step(kind, **settings):
    return {"type": kind, **settings}


def charsmap(rules):
    """SentencePiece's double-array trie, with a block of 256 units for each node."""
    units, replacements = [256 << 10] + [0] * 511, b""
    for key, replacement in rules.items():
        block = 256
        for byte in key.encode():
            at = block ^ byte
            if not units[at]:
                units[at] = (at ^ len(units)) << 10 | byte
                units += [0] * 256
            block = at ^ units[at] >> 10
        units[at] |= 1 << 8
        units[block] = 1 << 31 | len(replacements)
        replacements += replacement.encode() + b"\0"
    packed = struct.pack(f"<{len(units) + 1}I", 4 * len(units), *units) + replacements
    return step("Precompiled", precompiled_charsmap=base64.b64encode(packed).decode())


def bert(clean=True, chinese=True, accents=None, lower=True):
    return step(
        "BertNormalizer", clean_text=clean, handle_chinese_chars=chinese, strip_accents=accents, lowercase=lower
    )


def byte_level(prefix=False, regex=True):
    return step("ByteLevel", add_prefix_space=prefix, trim_offsets=True, use_regex=regex)


def metaspace(scheme="always", split=True):
    return step("Metaspace", replacement="▁", prepend_scheme=scheme, split=split)


def split(regex, behavior="Isolated", invert=False):
    return step("Split", pattern={"Regex": regex}, behavior=behavior, invert=invert)


def replace(old, new, kind="String"):
    return step("Replace", pattern={kind: old}, content=new)


def template(single, pair):
    def items(form):
        slots = (word.split(":") for word in form.split())
        return [
            {"Sequence" if len(name) == 1 else "SpecialToken": {"id": name, "type_id": int(n)}} for name, n in slots
        ]

    tokens = {
        "cls": {"id": "cls", "ids": [1], "tokens": ["[CLS]"]},
        "two": {"id": "two", "ids": [2, 1], "tokens": ["[SEP]", "[CLS]"]},
    }
    return step("TemplateProcessing", single=items(single), pair=items(pair), special_tokens=tokens)


LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
RULES = charsmap({"ﬁ": "fi", "\x01": "", "\t": " ", "e\u0301": "é", "\uff21": "A", "\r": " ", "\uff76\uff9e": "ガ"})
TEMPLATE = template("cls:0 A:0 two:1", "cls:0 B:2 two:0 A:1")
FAMILIES = {
    "wordpiece": {
        "normalizer": bert(),
        "pre_tokenizer": step("BertPreTokenizer"),
        "post_processor": step("BertProcessing", cls=["[CLS]", 1], sep=["[SEP]", 2]),
        "decoder": step("WordPiece", prefix="##", cleanup=True),
    },
    "bytes": {
        "pre_tokenizer": byte_level(),
        "post_processor": step(
            "RobertaProcessing", cls=["[CLS]", 1], sep=["[SEP]", 2], trim_offsets=True, add_prefix_space=False
        ),
        "decoder": byte_level(),
    },
    "fallback": {
        "normalizer": step("Sequence", normalizers=[step("Prepend", prepend="▁"), replace(" ", "▁")]),
        "post_processor": step("Sequence", processors=[byte_level(), TEMPLATE]),
        "decoder": step(
            "Sequence",
            decoders=[
                replace("▁", " "),
                step("ByteFallback"),
                step("Fuse"),
                step("Strip", content=" ", start=1, stop=0),
            ],
        ),
    },
    "affixes": {
        "normalizer": step("NFC"),
        "pre_tokenizer": step("Whitespace"),
        "decoder": step("BPEDecoder", suffix="</w>"),
    },
    "unigram": {"normalizer": RULES, "pre_tokenizer": metaspace(), "post_processor": TEMPLATE, "decoder": metaspace()},
}


@functools.cache
def trained(family):
    common = {"special_tokens": SPECIAL, "show_progress": False}
    with_bytes = common | {"special_tokens": SPECIAL + [f"<0x{byte:02X}>" for byte in range(0xF0)]}
    affixes = {"continuing_subword_prefix": "##", "end_of_word_suffix": "</w>"}
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    model, trainer = {
        "wordpiece": (models.WordPiece(unk_token="[UNK]"), trainers.WordPieceTrainer(vocab_size=200, **common)),
        "bytes": (models.BPE(), trainers.BpeTrainer(vocab_size=450, initial_alphabet=alphabet, **common)),
        "fallback": (
            models.BPE(unk_token="[UNK]", byte_fallback=True, fuse_unk=True),
            trainers.BpeTrainer(vocab_size=450, **with_bytes),
        ),
        "affixes": (models.BPE(unk_token="[UNK]", **affixes), trainers.BpeTrainer(vocab_size=250, **affixes, **common)),
        "unigram": (models.Unigram(), trainers.UnigramTrainer(vocab_size=400, unk_token="[UNK]", **with_bytes)),
    }[family]
    tokenizer = Tokenizer.from_str(json.dumps(json.loads(Tokenizer(model).to_str()) | FAMILIES[family]))
    tokenizer.train_from_iterator(texts(0, COMMON), trainer)
    spec = json.loads(tokenizer.to_str())
    spec["added_tokens"] = spec["added_tokens"][: len(SPECIAL)]  # byte tokens belong to the model alone
    tokenizer = Tokenizer.from_str(json.dumps(spec))
    tokenizer.add_tokens(ADDED)
    return tokenizer.to_str()


def spec_of(family, model=None, **stages):
    spec = json.loads(trained(family)) | stages
    spec["model"] |= model or {}
    return spec


@pytest.fixture
def ask(tmp_path):
    """Returns an answer for each request, or one error if the file is refused."""

    def run(spec, requests=(), threads=1):
        path = tmp_path / "tokenizer.json"
        path.write_bytes(spec if isinstance(spec, bytes) else json.dumps(spec).encode())
        lines = "".join(json.dumps(request) + "\n" for request in requests).encode()
        done = subprocess.run([PROGRAM, path, str(threads)], input=lines, capture_output=True, check=False, timeout=300)
        assert done.returncode in (0, 1) and not done.stderr, done.stderr
        answers = [json.loads(line) for line in done.stdout.splitlines()]
        assert done.returncode == 0 or answers[0]["error"].startswith(f"{path}: ")
        return answers

    return run


def encode(judge, request):
    """Truncates whole encodings. `Tokenizer.encode` stops reading near the limit, and may mistake the longer text."""
    judge.no_truncation()
    parts, special = [request[key] for key in ("text", "pair") if key in request], request.get("special", True)
    whole = [judge.encode(part, add_special_tokens=False) for part in parts]
    if "max" in request:
        judge.enable_truncation(request["max"])
        if len(whole) == 2 and min(map(len, whole)) >= request["max"]:
            wanted = judge.post_process(*whole, add_special_tokens=special)
            return wanted.ids, None  # its type ids depend on how the parts were made
    wanted = judge.encode(*parts, add_special_tokens=special)
    return wanted.ids, wanted.type_ids


def assert_agrees(ask, spec, requests=None):
    judge = Tokenizer.from_str(json.dumps(spec))
    requests = requests or [{"text": text} for text in texts(1) + RARE]
    rng = random.Random(2)
    sequences = [rng.choices(range(judge.get_vocab_size() + 2), k=rng.randrange(8)) for _ in range(200)]
    for request, got in zip(requests, ask(spec, requests, threads=3), strict=True):
        ids, types = encode(judge, request)
        assert got.get("ids") == ids and types in (got["types"], None), (request, got)
        sequences.append(ids)
    for ids, got in zip(sequences, ask(spec, [{"ids": ids} for ids in sequences], threads=3), strict=True):
        assert got == {"text": judge.decode(ids, skip_special_tokens=False)}, ids


@pytest.mark.parametrize("family", FAMILIES)
def test_pairs_truncation_and_special_tokens(ask, family):
    rng = random.Random(3)
    requests = [
        {"text": first, "special": rng.random() < 0.7}
        | rng.choice([{}, {"pair": second}])
        | rng.choice([{}, {"max": rng.randrange(5, 40)}])
        for first, second in zip(texts(4, count=600), texts(5, count=600), strict=True)
    ]
    assert_agrees(ask, spec_of(family), requests)


@pytest.mark.parametrize(
    "normalizer",
    [
        *map(step, ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt"]),
        *(
            step("Strip", strip_left=left, strip_right=right)
            for left, right in [(True, False), (False, True), (True, True)]
        ),
        *[bert(), bert(lower=False), bert(clean=False, accents=False), bert(chinese=False, accents=True, lower=False)],
        *[replace(" {2,}", " ", "Regex"), replace(r"^\s+|\s+$", "", "Regex"), replace("the", "."), RULES],
        step("Sequence", normalizers=[step("Sequence", normalizers=[step("NFKD")]), step("Prepend", prepend="▁")]),
    ],
    ids=lambda normalizer: normalizer["type"],
)
def test_normalizers(ask, normalizer):
    """Byte-level tokens show every byte of the result, and "first" shows which piece still starts the text."""
    splits = step("Sequence", pretokenizers=[step("Punctuation"), metaspace("first"), byte_level(regex=False)])
    assert_agrees(ask, spec_of("bytes", normalizer=normalizer, pre_tokenizer=splits))


BEHAVIORS = ["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
EXPRESSIONS = [
    LLAMA3,
    r" ?[^(\s|[.,!?…。、])]+",
    r"\w+|[^\w\s]+",
    r"\W",
    r"\b",
    r"\d*",
    r"[\u3040-\u30ff\v]|\p{Han}+",
    "^.|.$",
]


@pytest.mark.parametrize(
    "splitter",
    [
        *map(step, ["BertPreTokenizer", "Whitespace", "WhitespaceSplit"]),
        *(step("Digits", individual_digits=each) for each in (False, True)),
        *(step("Punctuation", behavior=behavior) for behavior in BEHAVIORS),
        *(split(r"\s|e", behavior, invert) for behavior in BEHAVIORS for invert in (False, True)),
        *map(split, EXPRESSIONS),
        step("Split", pattern={"String": "."}, behavior="Removed", invert=False),
        *(metaspace(scheme, splits) for scheme in ("always", "first", "never") for splits in (False, True)),
        step("Metaspace", replacement="_", add_prefix_space=True),
        *[byte_level(), byte_level(prefix=True), byte_level(prefix=True, regex=False)],
    ],
    ids=lambda splitter: splitter["type"],
)
def test_pre_tokenizers(ask, splitter):
    """A mark before each word shows every cut."""
    mark = step("Metaspace", replacement="§", prepend_scheme="always", split=False)
    splits = step("Sequence", pretokenizers=[splitter, mark, byte_level(regex=False)])
    assert_agrees(ask, spec_of("bytes", pre_tokenizer=splits))


@pytest.mark.parametrize(
    ("family", "changes"),
    [
        ("wordpiece", {"model": {"max_input_chars_per_word": 5}}),
        ("wordpiece", {"decoder": step("WordPiece", prefix="##", cleanup=False), "post_processor": None}),
        ("bytes", {"model": {"dropout": 0.0}, "post_processor": byte_level(), "decoder": None}),
        ("fallback", {"model": {"fuse_unk": False}}),
        ("fallback", {"model": {"byte_fallback": False}}),
        ("affixes", {"model": {"unk_token": None}}),
        ("affixes", {"decoder": step("Strip", content="#", start=2, stop=0)}),
        ("affixes", {"decoder": step("Strip", content=">", start=0, stop=1)}),
        ("bytes", {"model": {"ignore_merges": True, "merges": []}}),
        ("unigram", {"model": {"byte_fallback": True}, "decoder": step("ByteFallback")}),
        ("unigram", {"pre_tokenizer": None, "decoder": metaspace("never")}),
    ],
)
def test_options_of_models_and_decoders(ask, family, changes):
    assert_agrees(ask, spec_of(family, **changes))


@pytest.mark.parametrize("family", ["wordpiece", "bytes", "unigram"])
def test_old_files_have_no_model_type_and_merges_as_strings(ask, family):
    spec = spec_of(family)
    del spec["model"]["type"]
    if "merges" in spec["model"]:
        spec["model"]["merges"] = [" ".join(pair) for pair in spec["model"]["merges"]]
    assert_agrees(ask, spec)


def test_unigram_breaks_ties_alike(ask):
    """Scores are floats written as doubles, as in a file converted from SentencePiece."""
    rng = random.Random(7)
    tokens = ["[UNK]", *(letter * count for letter in "abcdefghijklmnopqrstuvwxyz" for count in (1, 2, 3))]
    vocab = [[token, *struct.unpack("f", struct.pack("f", rng.uniform(-13, -8)))] for token in tokens]
    spec = spec_of("unigram", model={"vocab": vocab}, pre_tokenizer=None, added_tokens=[])
    assert_agrees(ask, spec, [{"text": token[0] * count} for token in tokens[1::3] for count in range(4, 24)])


def test_lookups_and_the_files_own_limits(ask):
    judge = Tokenizer.from_str(trained("wordpiece"))
    whole = judge.encode(WORDS).ids
    judge.enable_truncation(7)
    judge.enable_padding(length=500)
    tokens = {"[CLS]": True, "<left>": True, "Folded": False, "q": False}
    requests = [{"text": WORDS}, {"token": "absent"}, *({"token": token} for token in tokens)]
    encoded, absent, *found = ask(json.loads(judge.to_str()), requests)
    assert encoded["ids"] == whole
    assert absent == {"id": -1, "special": False, "size": judge.get_vocab_size(), "max": 7}
    assert [(got["id"], got["special"]) for got in found] == [(judge.token_to_id(t), s) for t, s in tokens.items()]


@pytest.mark.parametrize("family", FAMILIES)
def test_long_texts_take_linear_time(ask, family):
    spec = spec_of(family, model={"max_input_chars_per_word": 1 << 30} if family == "wordpiece" else None)
    spec["added_tokens"].append(spec["added_tokens"][-1] | {"content": "\n", "single_word": False, "rstrip": True})
    units = ["the layer ", "quick", " ", "\n", "\u0301\u0323", "🇫🇷", "<both>", "solo"]
    requests = [{"text": unit * (size // len(unit.encode()))} for unit in units for size in (1 << 13, 1 << 18)]
    seconds = [got["seconds"] for got in ask(spec, requests)]
    for unit, short, long in zip(units, seconds[::2], seconds[1::2], strict=True):
        assert long < 8 * 32 * short + 0.05, unit


def test_bad_requests(ask):
    broken = [b"a\xff", b"\x80", b"\xc0\x80", b"\xe2\x82", b"\xed\xa0\x80", b"\xf4\x90\x80\x80"]
    for got in ask(spec_of("bytes"), [{"bytes": list(text)} for text in broken]):
        assert got["kind"] == "invalid" and "not valid UTF-8" in got["error"]
    requests = [{"text": "the", "max": limit} for limit in (1, -1, 2)]
    tight, negative, exact, unknown = ask(spec_of("bytes"), [*requests, {"ids": [-1, 1 << 40]}])
    assert (tight["kind"], negative["kind"], exact["ids"], unknown["text"]) == ("invalid", "invalid", [1, 2], "")


@pytest.mark.parametrize(
    ("changes", "kind", "words"),
    [
        ({"model": {"dropout": 0.1}}, "unsupported", "dropout"),
        ({"model": {"type": "WordLevel"}}, "unsupported", "WordLevel"),
        ({"version": "2.0"}, "unsupported", "version '2.0'"),
        ({"normalizer": step("ByteLevel")}, "unsupported", "normalizer: ByteLevel"),
        ({"pre_tokenizer": step("UnicodeScripts")}, "unsupported", "UnicodeScripts"),
        ({"pre_tokenizer": split("[a-z&&[^b]]")}, "unsupported", "&&"),
        ({"pre_tokenizer": split(r"\h")}, "unsupported", r"\h"),
        ({"pre_tokenizer": split("a{2}?")}, "unsupported", "{n}?"),
        ({"pre_tokenizer": split("(?m:.)")}, "unsupported", "(?m"),
        ({"pre_tokenizer": split("(?:t|t|.)*(?:t|t|.)*\\d{9}")}, "unsupported", "too costly"),
        ({"post_processor": step("Sequence", processors=[TEMPLATE] * 2)}, "unsupported", "second step"),
        ({"decoder": step("CTC")}, "unsupported", "CTC"),
        ({"normalizer": step("Sequence", normalizers=[replace("t", "tt")] * 64)}, "unsupported", "times as long"),
        ({"pre_tokenizer": split("(")}, "invalid", "regular expression"),
        ({"pre_tokenizer": step("Metaspace", replacement="")}, "invalid", "one character"),
        ({"normalizer": step("Precompiled", precompiled_charsmap="/////w==")}, "invalid", "damaged"),
        ({"post_processor": template("B:0", "A:0 B:0")}, "invalid", "'B'"),
        ({"post_processor": template("absent:0 A:0", "A:0 B:0")}, "invalid", '"absent" is missing'),
        ({"model": {"merges": ["a b c"]}}, "invalid", "a b c"),
        ({"model": {"merges": [["a", "absent"]]}}, "invalid", "'absent'"),
        ({"model": {"vocab": {"a": -1}}}, "invalid", "whole number"),
        ({"model": {"vocab": {}, "merges": [], "unk_token": "?"}}, "invalid", "unknown token"),
    ],
)
def test_refusals(ask, changes, kind, words):
    [got] = ask(spec_of("bytes", **changes), [{"text": "t" * 64}])
    assert got["kind"] == kind and words in got["error"]


@pytest.mark.parametrize(
    "content",
    [b"", b"{", b"[]", b"{}", b"\xff\xfe", b'{"model": 1e999}', b'{"model":' + b"[" * 10**5 + b"]" * 10**5 + b"}"],
    ids=len,
)
def test_what_is_no_tokenizer_is_refused(ask, content):
    assert ask(content)[0]["kind"] == "invalid"


def places(value):
    """Each container and key in a JSON value, with only the first few of a vocabulary."""
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []
    for key in keys[: 3 if len(keys) > 10 else None]:
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("family", FAMILIES)
def test_a_wrong_value_anywhere_gives_an_answer_or_an_error(ask, family):
    rng = random.Random(6)
    wrong = [None, True, -1, 0, 2**31 - 2, 2**64, 1e308, "", "é", [], [[]], {}]
    requests = [{"text": WORDS + "".join(RARE), "pair": "a", "max": 99}, {"ids": list(range(500))}]
    spec = spec_of(family)
    for container, key in list(places(spec)):
        right, container[key] = container[key], rng.choice(wrong)
        assert ask(spec, requests)
        container[key] = right

"""Conversations, through the model's chat template."""

import json
import sys

import decoders
import numpy as np
import pytest
from feeding import feeds, refusal
from judge import cli, run_ort

# w1 opens the user's turn, w2 a reply, and w3 any other turn. The special token w4 ends each.
TEMPLATE = """{{ bos_token }}
{% for turn in messages %}
    {% if turn.role == 'ghost' %}{{ raise_exception('no ghosts') }}{% endif %}
{{ {'user': 'w1', 'assistant': 'w2'}.get(turn.role, 'w3') }}
{% generation %}{{ turn.content }} {{ eos_token }}
{% endgeneration %}
{% endfor %}
{% if add_generation_prompt %}w2{% endif %}"""
TURNS = [("system", "w9"), ("user", "w10 w11"), ("assistant", "w12 w13"), ("user", "w14"), ("assistant", "w15")]
TOKENS = [5, 3, 9, 4, 1, 10, 11, 4, 2, 12, 13, 4, 1, 14, 4, 2, 15, 4]
REPLIES = [9, 10, 11, 16, 17]  # the places of the replies' tokens
MESSAGES = {"messages": [{"role": role, "content": words} for role, words in TURNS]}
NAMES = {"user": "Human", "assistant": "gpt"}
SHARE_GPT = {"system": "w9", "conversations": [{"from": NAMES[role], "value": words} for role, words in TURNS[1:]]}
PARTS = {"id": 1, "messages": [{"role": role, "content": [{"type": "text", "text": words}]} for role, words in TURNS]}


@pytest.fixture
def model(tmp_path):
    decoders.write("cached", tmp_path)
    config = {"bos_token": "w5", "eos_token": {"content": "w4"}, "chat_template": TEMPLATE}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    return tmp_path / "model.onnx"


@pytest.fixture(autouse=True)
def python_with_jinja(monkeypatch):
    monkeypatch.setenv("QUANTLENS_PYTHON", sys.executable)


def write(folder, *records):
    (folder / "chats.jsonl").write_text("\ufeff" + "".join(json.dumps(each) + "\r\n\r\n" for each in records))
    return folder / "chats.jsonl"


@pytest.mark.parametrize("record", [MESSAGES, SHARE_GPT, PARTS])
def test_each_form_gives_the_templates_tokens(record, model, tmp_path):
    (tmp_path / "chats.json").write_text(json.dumps([record]))
    for data in (write(tmp_path, record), tmp_path / "chats.json"):
        (feed,), _ = feeds(model, data)
        assert feed["input_ids"].tolist() == [TOKENS]


def test_a_template_in_its_own_file_wins_and_the_option_wins_over_that(model, tmp_path):
    data = write(tmp_path, MESSAGES)
    (tmp_path / "chat_template.jinja").write_text("w7 {{ messages[1].content }}")
    (tmp_path / "own.jinja").write_text("w8")
    assert feeds(model, data)[0][0]["input_ids"].tolist() == [[7, 10, 11]]
    assert feeds(model, data, "--chat-template", tmp_path / "own.jinja")[0][0]["input_ids"].tolist() == [[8]]


@pytest.mark.parametrize("batch", [1, 2])
def test_only_the_replies_are_scored(batch, model, tmp_path):
    """The second conversation has no reply yet, so the logits of its first token count."""
    data, export = write(tmp_path, MESSAGES, {"messages": MESSAGES["messages"][:2]}), tmp_path / "w4.onnx"
    cli("export", model, "--precision", "w4", "--w4-input", "fp32", "-o", export)
    report = cli("verify", model, export, "--data", data, "--batch", batch)

    def log_shares(path):
        runs = run_ort(path, [decoders.feed_of("cached", tokens) for tokens in (TOKENS, TOKENS[:9])], True)
        rows = np.concatenate([runs[0]["logits"][0, np.array(REPLIES) - 1], runs[1]["logits"][0, -1:]]).astype(float)
        return rows - np.logaddexp.reduce(rows, axis=1, keepdims=True)

    a, b = log_shares(model), log_shares(export)
    kl = (np.exp(a) * (a - b)).sum(1).mean()
    assert [report["kl"], report["metrics"]["kl"]["value"]] == pytest.approx([kl, kl], rel=1e-3)
    perplexity = np.exp(-a[np.arange(len(REPLIES)), np.array(TOKENS)[REPLIES]].mean())
    assert report["reference_perplexity"] == pytest.approx(perplexity, rel=1e-3)
    assert "only the replies" in report["metrics_method"]


def test_generate_asks_as_a_user(model):
    made = cli("generate", model, "--chat", "--prompt", "w10 w11", "--tokens", 4)
    assert made["prompt_tokens"] == [5, 1, 10, 11, 4, 2]
    assert made["reference"] == cli("generate", model, "--prompt", "w5 w1 w10 w11 w4 w2", "--tokens", 4)["reference"]


def test_refusals_name_their_cause(model, tmp_path):
    assert "line 3: each turn needs" in refusal(model, write(tmp_path, MESSAGES, {"messages": [{"text": "w1"}]}))
    assert "no ghosts" in refusal(model, write(tmp_path, {"messages": [{"role": "ghost", "content": "w1"}]}))
    data = write(tmp_path, SHARE_GPT)
    assert "pip install jinja2" in refusal(model, data, "--python", tmp_path / "no-python")
    (tmp_path / "bare").write_text(f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    (tmp_path / "bare").chmod(0o755)
    assert "No module named 'jinja2'" in refusal(model, data, "--python", tmp_path / "bare")
    (tmp_path / "tokenizer_config.json").unlink()
    assert '"conversations" are turns of a chat: the model has no chat template' in refusal(model, data)


def test_a_template_cannot_reach_python(model, tmp_path):
    mark = tmp_path / "mark"
    (tmp_path / "chat_template.jinja").write_text(f"{{{{ raise_exception.__globals__['os'].mkdir('{mark}') }}}}")
    assert "unsafe" in refusal(model, write(tmp_path, MESSAGES))
    assert not mark.exists()


def test_tokens_from_arrays_are_shown_as_text(model, tmp_path):
    np.save(tmp_path / "tokens.npy", np.array([TOKENS]))
    (worst,) = cli("evaluate", model, "--data", tmp_path / "tokens.npy", "--precision", "w4")["worst_samples"]
    assert worst["reference"].startswith("“w")

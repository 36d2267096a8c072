"""Renders a conversation by a model's chat template, as transformers does. python_tool.h starts it.

A template comes with a model, and so perhaps from a stranger. Jinja's sandbox keeps it from Python's objects and files.
"""

import functools
import json
from datetime import datetime
from typing import Any, NoReturn


def refuse(message: str) -> NoReturn:
    raise ValueError(message)


def to_json(value: object, ensure_ascii: bool = False, **options: Any) -> str:
    """Jinja's own filter would escape the characters of HTML."""
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


@functools.cache
def compiled(template: str) -> Any:
    import jinja2.ext
    import jinja2.sandbox

    class Generation(jinja2.ext.Extension):
        """Some templates mark the replies with {% generation %}, which changes no text."""

        tags = {"generation"}  # noqa: RUF012

        def parse(self, parser: Any) -> Any:
            next(parser.stream)
            return jinja2.nodes.Scope(parser.parse_statements(("name:endgeneration",), drop_needle=True))

    environment = jinja2.sandbox.ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[Generation, jinja2.ext.loopcontrols]
    )
    environment.filters["tojson"] = to_json
    environment.globals.update(raise_exception=refuse, strftime_now=datetime.now().strftime)
    return environment.from_string(template)


def answer(request: dict[str, Any]) -> tuple[dict[str, Any], bytes]:
    """Returns the text, and the range of bytes of each reply, with the token that ends it."""
    conversation = json.loads(request["conversation"])
    turns = conversation["messages"]
    variables = request["special tokens"] | {"tools": conversation.get("tools"), "documents": None}

    def render(count: int, opens_reply: bool) -> str:
        template = compiled(request["template"])
        return str(template.render(messages=turns[:count], add_generation_prompt=opens_reply, **variables))

    text = render(len(turns), turns[-1]["role"] != "assistant")
    replies, end = [], 0
    for place, turn in enumerate(turns):
        if turn["role"] != "assistant" or place == 0:
            continue
        before, upto = render(place, True), render(place + 1, False).rstrip()
        # A template may write a turn differently once others follow it. Its own words then show where it is.
        words = str(turn.get("content") or "").strip()
        start = len(before) if text.startswith(before) else text.find(words, end) if words else -1
        stop = len(upto) if text.startswith(upto) else text.find(words, max(start, 0)) + len(words)
        if 0 <= start < stop:
            replies.append([len(text[:start].encode()), len(text[:stop].encode())])
            end = stop
    return {"text": text, "replies": replies}, b""

"""The loop of each Python program that python_tool.h starts. It needs only Python 3.9.

A program is this text, then a tool's, and then `serve(answer)`. The tool's `answer` takes a request as a dict, and
returns a dict and some bytes.
"""

import json
import os
import struct
import sys
from collections.abc import Callable
from typing import Any


def serve(answer: Callable[[dict[str, Any]], tuple[dict[str, Any], bytes]]) -> None:
    """Answers the requests that arrive on standard input, which is a socket. child_process.h has the messages' form."""
    header = struct.Struct("=qQ")
    requests = sys.stdin.buffer
    with open(os.dup(0), "wb") as replies:  # noqa: PTH123
        while start := requests.read(header.size):
            request = json.loads(requests.read(header.unpack(start)[1]))
            try:
                fields, data = answer(request)
            except ImportError as error:
                fields, data = {"missing": str(error)}, b""
            except Exception as error:
                fields, data = {"raised": str(error) or type(error).__name__}, b""
            for message in (json.dumps(fields).encode(), data):
                replies.write(header.pack(0, len(message)))
                replies.write(message)
            replies.flush()

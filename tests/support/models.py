"""Stand-ins for a language model: functions of a prompt, and a server on this machine."""

import contextlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def legal_moves(prompt):
    return re.search("Legal moves: (.*)", prompt)[1].split(", ")


def first_listed(prompt):
    return f"<answer>{legal_moves(prompt)[0]}</answer>"


def sloppy(prompt, rng):
    """A fifth of its replies are unread, and a fifth illegal: b2 is never empty on 4x4."""
    text = rng.choice(["Hmm.", "b2", *rng.choice(legal_moves(prompt), 3)])
    return {"text": text, "input_tokens": 100, "output_tokens": 7}


def completion(text, finish_reason="stop"):
    message = {"role": "assistant", "content": text}
    return {
        "id": "1",
        "object": "chat.completion",
        "created": 0,
        "model": "m",
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 7, "total_tokens": 107},
    }


def with_message(message, finish_reason="stop", **more):
    body = completion("", finish_reason) | more
    body["choices"][0]["message"] = message and {"role": "assistant", "content": None} | message
    return body


def calling(move, tool="make_move"):
    function = {"name": tool, "arguments": json.dumps({"move": move})}
    call = {"id": "1", "type": "function", "function": function}
    return with_message({"tool_calls": [call]}, "tool_calls")


def declining(message, code=None):
    return 400, {"error": {"message": message, "type": "invalid_request_error", "code": code}}


# A server's failures that come with a status of 200.
FAILURES = [
    {"error": {"code": 429}},
    completion("", "abort"),
    completion("", "error"),
    completion("I", "insufficient_system_resource"),
    completion("", None)
    | {"usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}},
    completion(None, None),
    completion("") | {"choices": []},
    with_message(None),
    (200, " \n", {"Content-Type": "application/json"}),
    (200, ""),
]
# Ways in which a model's turn ends with no answer.
NO_ANSWERS = [
    declining("Could not finish the message because max_tokens or model output limit was reached."),
    declining("Your prompt was flagged as potentially violating our policy.", "invalid_prompt"),
    declining("The response was filtered.", "content_filter"),
    declining("Output blocked by content filtering policy"),
    declining("The model reached its token limit."),
    with_message({"refusal": "I cannot help. <answer>1</answer>"}),
    calling("1", "look_up"),
]


class Server(ThreadingHTTPServer):
    """`respond(number, prompt)` gives None for a good move, a body, or `(status, body, headers)`.

    The headers may be left out. A body that is an iterator is sent piece by piece.
    """

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.keys, self.respond = [], set(), lambda number, prompt: None
        self.headers = []
        self.lock, self.closing = threading.Lock(), threading.Event()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.lock:
            number, prompt = len(self.server.requests), request["messages"][-1]["content"]
            self.server.requests.append(request)
            self.server.headers.append(self.headers)
            self.server.keys.add(self.headers["Authorization"].removeprefix("Bearer "))
        answer = self.server.respond(number, prompt) or completion(first_listed(prompt))
        status, body, *more = answer if isinstance(answer, tuple) else (200, answer)
        is_json = isinstance(body, dict)
        headers = {"Content-Type": "application/json" if is_json else "text/html"}
        headers |= more[0] if more else {"Retry-After-Ms": "1"}
        body = json.dumps(body) if is_json else body
        with contextlib.suppress(OSError):  # The client may have given up.
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            for piece in [body] if isinstance(body, str) else body:
                self.wfile.write(piece.encode())

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()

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


class Server(ThreadingHTTPServer):
    """`respond(number, prompt)` gives a body, a status and a body, or None for a good move."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.keys, self.respond = [], set(), lambda number, prompt: None
        self.lock, self.closing = threading.Lock(), threading.Event()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.lock:
            number, prompt = len(self.server.requests), request["messages"][-1]["content"]
            self.server.requests.append(request)
            self.server.keys.add(self.headers["Authorization"].removeprefix("Bearer "))
        answer = self.server.respond(number, prompt) or completion(first_listed(prompt))
        status, body = answer if isinstance(answer, tuple) else (200, answer)
        is_json = isinstance(body, dict)
        with contextlib.suppress(OSError):  # The client may have given up.
            self.send_response(status)
            self.send_header("Content-Type", "application/json" if is_json else "text/html")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write((json.dumps(body) if is_json else body).encode())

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

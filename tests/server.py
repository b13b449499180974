"""An OpenAI-compatible server on loopback, with the faults that real ones have.

    with Server() as server:            # answers "LEFT" to everything, by submit() if tools are offered
        vpt.run("m", base_url=server.url, ...)
        server.calls                    # each request's JSON body

`respond(body)` may return text, a `Say`, or a `Fault`. A call that only checks for the picture is answered
with fewer input tokens and kept in `checks`, unless the server is made with `answers_checks=False`.
"""

import base64
import email
import io
import json
import re
import socket
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image

LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


@dataclass
class Say:
    text: str | None = None
    calls: list = field(default_factory=list)  # (name, arguments)
    finish: str = "stop"
    refusal: str | None = None
    usage: tuple | None = (400, 10)
    version: str | None = None


@dataclass
class Fault:
    status: int | None  # None drops the connection
    body: object = ""
    headers: dict = field(default_factory=dict)
    delay: float = 0
    drip: str = ""  # "headers" or "body": that part comes a byte at a time, until the client hangs up


def error(status, message, code=None, kind="invalid_request_error", **headers):
    body = {"error": {"message": message, "type": kind, "code": code, "param": None}}
    return Fault(status, body, {name.replace("_", "-"): value for name, value in headers.items()})


def submit(answer):
    return Say(calls=[("submit", {"answer": answer})])


def think(thought):
    return Say(calls=[("think", {"thought": thought})])


def messages(body):
    return body.get("messages") or body["input"]


def is_first_turn(body):
    return len([m for m in messages(body) if m.get("role") != "system"]) == 1


def picture_in(body):
    found = re.search(r"base64,([^']+)'", str(messages(body)))
    return found and base64.b64decode(found[1])


def colour_in(body):
    """The name of a plain picture's colour, or None."""
    colour = picture_in(body) and Image.open(io.BytesIO(picture_in(body))).getpixel((0, 0))
    return {(255, 0, 0): "Red.", (0, 0, 255): "It is blue."}.get(colour)


def completion(path, body, said):
    """A response in the shape of the API that `path` names."""
    if isinstance(said, str):
        said = submit(said) if body.get("tools") else Say(said)
    calls = [
        (f"call_{time.monotonic_ns()}", n, a if isinstance(a, str) else json.dumps(a)) for n, a in said.calls
    ]
    given, made = said.usage or (0, 0)
    common = {"id": "r1", "model": said.version or body["model"]}
    if path.endswith("/chat/completions"):
        message = {"role": "assistant", "content": said.text, "refusal": said.refusal}
        if calls:
            message["tool_calls"] = [
                {"id": i, "type": "function", "function": {"name": n, "arguments": a}} for i, n, a in calls
            ]
        finish = "tool_calls" if calls and said.finish == "stop" else said.finish
        usage = {"prompt_tokens": given, "completion_tokens": made, "total_tokens": given + made}
        choices = [{"index": 0, "message": message, "finish_reason": finish}]
        return common | {
            "object": "chat.completion",
            "created": 1,
            "choices": choices,
            "usage": said.usage and usage,
        }
    parts = [{"type": "output_text", "text": said.text, "annotations": []}] if said.text else []
    parts += [{"type": "refusal", "refusal": said.refusal}] if said.refusal else []
    output = [{"type": "message", "id": "m1", "role": "assistant", "status": "completed", "content": parts}]
    output = (output if parts else []) + [
        {"type": "function_call", "id": f"fc_{i}", "call_id": i, "name": n, "arguments": a}
        for i, n, a in calls
    ]
    reason = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(said.finish)
    usage = {
        "input_tokens": given,
        "output_tokens": made,
        "total_tokens": given + made,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    return common | {
        "object": "response",
        "created_at": 1,
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "output": output,
        "usage": said.usage and usage,
        "parallel_tool_calls": False,
        "tool_choice": "auto",
        "tools": [],
    }


class Server(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 512

    def __init__(self, respond=lambda body: "LEFT", remember=True, answers_checks=True):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond, self.remember = respond, remember
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.calls, self.paths, self.headers = [], [], []
        self.answers_checks, self.checks = answers_checks, []
        self.is_closed, self.hung_up = False, threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.is_closed = True
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # a client that was killed

    def route(self, method, path, headers, content):
        body = json.loads(content)
        if self.answers_checks and 16 in (body.get(name) for name in LIMITS) and not picture_in(body):
            self.checks.append(body)
            return Fault(200, completion(path.partition("?")[0], body, Say("?", usage=(0, 0))))
        if self.answers_checks and "What colour is this picture" in str(messages(body)):
            self.checks.append(body)
            return Fault(200, completion(path.partition("?")[0], body, Say(colour_in(body), usage=(0, 0))))
        if self.remember:
            self.calls.append(body)
            self.paths.append(path)
            self.headers.append(headers)
        said = self.respond(body)
        return said if isinstance(said, Fault) else Fault(200, completion(path.partition("?")[0], body, said))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        sent = self.server.route(self.command, self.path, self.headers, content)
        time.sleep(sent.delay)
        if sent.status is None:
            self.close_connection = True
            return self.connection.shutdown(socket.SHUT_RDWR)
        if sent.drip:
            return self._drip(sent)
        is_text = isinstance(sent.body, str)
        payload = (sent.body if is_text else json.dumps(sent.body)).encode()
        self.send_response(sent.status)
        kind = "text/html" if is_text and sent.body.startswith("<") else "application/json"
        for name, value in {"content-type": kind, "content-length": len(payload), **sent.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(payload)

    do_GET = do_POST

    def _drip(self, sent):
        self.close_connection = True
        rest = "content-length: 99999\r\n\r\n" if sent.drip == "body" else "x-wait: "
        self.wfile.write(f"HTTP/1.1 {sent.status} OK\r\n{rest}".encode())
        try:
            while not self.server.is_closed:
                self.wfile.write(b" ")
                time.sleep(0.05)
        except OSError:
            self.server.hung_up.set()

    def log_message(self, *_):
        pass


class BatchServer(Server):
    """The Files and Batch APIs, with every object checked against the SDK's own types.

    `respond` may also return None, for a request that expires. `after(step)` is called once an "upload" or
    a "create" has taken effect, and may return a Fault to send in place of the answer.
    """

    def __init__(self, respond=lambda body: "LEFT", after=lambda step: None, queue_limit=10**9, azure=False):
        super().__init__(respond)
        self.after, self.queue_limit = after, queue_limit
        self.files, self.batches, self.submitted = {}, {}, []
        self.paused, self.azure = False, azure

    def route(self, method, path, headers, content):
        from openai.types import Batch, FileObject

        parts = path.partition("?")[0].split("/")[2:]
        if parts == ["files"]:
            form = email.message_from_bytes(f"content-type: {headers['content-type']}\n\n".encode() + content)
            (upload,) = (part for part in form.get_payload() if part.get_filename())
            text = upload.get_payload(decode=True).decode()
            file = FileObject(
                id=self._keep(text),
                bytes=len(text),
                created_at=1,
                filename=upload.get_filename(),
                object="file",
                purpose="batch",
                status="processed",
            )
            return self.after("upload") or Fault(200, file.to_dict())
        if parts[0] == "files":
            return Fault(200, self.files[parts[1]])
        if parts == ["batches"] and method == "POST":
            batch = self._create(json.loads(content))
            if self.azure and batch["status"] == "failed":
                del self.batches[batch["id"]]
                return error(400, "Enqueued tokens surpassed the configured limit.", "token_limit_exceeded")
            return self.after("create") or Fault(200, Batch(**batch | {"status": "validating"}).to_dict())
        if parts == ["batches"]:
            listed = [Batch(**batch).to_dict() for batch in reversed(self.batches.values())]
            return Fault(200, {"object": "list", "data": listed, "has_more": False})
        if parts[0] == "batches":
            batch = self.batches[parts[1]] | ({"status": "in_progress"} if self.paused else {})
            return Fault(200, Batch(**batch).to_dict())
        return super().route(method, path, headers, content)

    def output_for(self, request):
        said = self.respond(request["body"])
        line = {"id": "batch_req_1", "custom_id": request["custom_id"], "response": None, "error": None}
        if said is None:
            return line | {"error": {"code": "batch_expired", "message": "The completion window ran out."}}
        sent = (
            said if isinstance(said, Fault) else Fault(200, completion(request["url"], request["body"], said))
        )
        return line | {"response": {"status_code": sent.status, "request_id": "req_1", "body": sent.body}}

    def _create(self, asked):
        requests = [json.loads(line) for line in self.files[asked["input_file_id"]].splitlines()]
        assert {request["url"] for request in requests} == {asked["endpoint"]}
        batch = asked | {"id": f"batch_{len(self.batches)}", "object": "batch", "created_at": 1}
        self.batches[batch["id"]] = batch
        if len(requests) > self.queue_limit:
            problem = {"code": "token_limit_exceeded", "message": "Enqueued token limit reached."}
            batch |= {"status": "failed", "errors": {"object": "list", "data": [problem]}}
            return batch
        self.submitted += [request["custom_id"] for request in requests]
        lines = sorted(map(self.output_for, requests), key=lambda line: line["custom_id"][::-1])  # shuffled
        good = [line for line in lines if line["response"] and line["response"]["status_code"] == 200]
        for name, kept in (("output_file_id", good), ("error_file_id", [x for x in lines if x not in good])):
            batch[name] = self._keep("".join(json.dumps(line) + "\n" for line in kept)) if kept else None
        batch["status"] = "expired" if any(line["error"] for line in lines) else "completed"
        return batch

    def _keep(self, text):
        self.files[name := f"file-{len(self.files)}"] = text
        return name

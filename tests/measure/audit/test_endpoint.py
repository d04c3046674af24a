"""Against a server on loopback that answers as OpenAI's chat completions are documented to."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from itemlake.benchfill.endpoint import Endpoint
from itemlake.errors import SetupError


def completion(content):
    return 200, {}, {"choices": [{"message": {"content": content}}]}


@pytest.fixture
def server(monkeypatch):
    class Scripted(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            serving.asked.append((self.path, time.monotonic()))
            status, headers, body = serving.replies.pop(0)
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    for name in ("http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with HTTPServer(("127.0.0.1", 0), Scripted) as serving:
        serving.asked, serving.url = [], f"http://127.0.0.1:{serving.server_port}"
        threading.Thread(target=serving.serve_forever, args=(0.01,), daemon=True).start()
        yield serving
        serving.shutdown()


def test_content_may_be_null_or_a_list_of_parts(server):
    parts = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "A"}, {"type": "text", "text": "B"}]
    server.replies = [completion(None), completion(parts)]
    assert [Endpoint(server.url).ask("m", "p") for _ in range(2)] == ["", "AB"]


def test_it_waits_as_long_as_it_is_told(server):
    server.replies = [(429, {"Retry-After": "1"}, {}), completion("A")]
    assert Endpoint(server.url).ask("m", "p") == "A"
    assert server.asked[1][1] - server.asked[0][1] >= 1


def test_a_refusal_is_quoted_without_the_key(server):
    server.replies = [(400, {}, {"error": "The context is too long for secret-key."})]
    with pytest.raises(SetupError, match=r"status 400.*too long for …"):
        Endpoint(server.url, "secret-key").ask("m", "p")


def test_the_proxy_settings_are_followed(server, monkeypatch):
    server.replies = [completion("A"), completion("B")]
    monkeypatch.setenv("http_proxy", server.url)
    Endpoint(f"{server.url}/v1").ask("m", "p")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    Endpoint(f"{server.url}/v1").ask("m", "p")
    assert [path for path, _ in server.asked] == [f"{server.url}/v1/chat/completions", "/v1/chat/completions"]

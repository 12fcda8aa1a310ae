"""Runs a command while a stand-in for a judge is served at $STAND_IN_JUDGE.

It is no model. It ignores the rubric, and rates an answer by how many of the expected words it holds.
"""

import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def words_in(tag: str, prompt: str) -> set[str]:
    found = re.search(rf"<({tag}-\w+)>(.*)</\1>", prompt, re.DOTALL)
    return set(re.findall(r"\w+", found[2].lower())) if found else set()


def rate(prompt: str) -> str:
    expected = words_in("expected", prompt)
    shared = expected & words_in("answer", prompt)
    score = 1 + 4 * len(shared) // max(len(expected), 1)
    return json.dumps({"reasoning": f"It holds {len(shared)} of {len(expected)} expected words.", "score": score})


class Judge(BaseHTTPRequestHandler):
    """Speaks OpenAI's chat format."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        message = {"role": "assistant", "content": rate(request["messages"][-1]["content"])}
        body = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode()
        self.send_response_only(200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit("Give the command to run, as in: python3 stand_in_judge.py eval-action run")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Judge)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}/v1"
    sys.exit(subprocess.call(sys.argv[1:], env={**os.environ, "STAND_IN_JUDGE": address}))

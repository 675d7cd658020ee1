"""A loopback server that takes Apprise's `json://` notifications."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "s3cret-t0ken"


class Webhook(ThreadingHTTPServer):
    """`messages` are those that it has taken. It refuses them while `status` is an error."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.messages, self.status = [], 200
        self.url = f"json://127.0.0.1:{self.server_port}/{SECRET}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    @property
    def titles(self):
        return [message["title"].partition(": ")[2] for message in self.messages]

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message, status = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.status
        if status == 200:
            self.server.messages.append(message)
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass

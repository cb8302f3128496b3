"""A stand-in for a schema registry on loopback, with the replies that Confluent documents."""

import io
import json
import struct
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import fastavro


class StandInRegistry(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies, self.failures, self.logins, self._types = {}, [], [], {}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def register(self, subject, schema, refers_to=()):
        """Return a function that frames a record of this schema."""
        schema_id = 256 + len(self.replies)
        reply = {"schema": json.dumps(schema)}
        if refers_to:
            reply["references"] = [{"name": s, "subject": s, "version": 1} for s in refers_to]
        self.replies[f"/schemas/ids/{schema_id}"] = reply
        self.replies[f"/subjects/{subject}/versions/1"] = reply | {"id": schema_id, "version": 1}
        parsed = fastavro.parse_schema(schema, self._types)

        def frame(record):
            body = io.BytesIO()
            fastavro.schemaless_writer(body, parsed, record)
            return b"\0" + struct.pack(">I", schema_id) + body.getvalue()

        return frame


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry, path = self.server, self.path.partition("?")[0]
        registry.logins.append(self.headers["Authorization"])
        if registry.failures:
            status = registry.failures.pop()
            reply = {"error_code": status, "message": "no"}
        elif path in registry.replies:
            status, reply = 200, registry.replies[path]
        else:
            status, reply = 404, {"error_code": 40403, "message": "Schema not found"}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


def record_schema(name, /, **fields):
    listed = [{"name": field, "type": kind} for field, kind in fields.items()]
    return {"type": "record", "name": name, "fields": listed}

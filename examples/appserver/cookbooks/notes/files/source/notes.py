"""A tiny application: it counts its visits in PostgreSQL."""

import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

SCHEMA = "create table if not exists visits (at timestamptz default now());"


def query(sql: str) -> str:
    environment = os.environ | {"PGPASSWORD": Path(os.environ["PASSWORD_FILE"]).read_text()}
    command = ["psql", "--host=localhost", "-qAtc", SCHEMA + sql]
    return subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout


class Page(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        visits = query("insert into visits default values; select count(*) from visits")
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f"Visits: {visits}".encode())


if sys.argv[1] == "serve":
    HTTPServer(("", int(os.environ["PORT"])), Page).serve_forever()
else:
    query("delete from visits where at < now() - interval '30 days'")

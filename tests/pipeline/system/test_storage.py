"""Conditional deletes and missing credentials. All on loopback."""

import json
import threading
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

from pyarrow import fs

from tagbeam.pipeline.system import storage
from tagbeam.pipeline.system.removal import remove_files
from tagbeam.pipeline.system.storage import Location


@contextmanager
def stub(answer):
    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body = answer(self.command, urlsplit(self.path))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode() * (status != 204))

        do_GET = do_POST = do_DELETE = respond

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_gcs_spares_an_object_that_was_replaced_after_the_check(monkeypatch):
    generations = {"out/old": 1, "out/replaced": 1}

    def answer(method, address):
        """The emulator ignores conditions."""
        name = unquote(address.path.rpartition("/o/")[2])
        if name not in generations:
            return 404, {}
        if method == "GET":
            return 200, {"name": name, "generation": str(generations[name])}
        if parse_qs(address.query).get("ifGenerationMatch") not in (None, [str(generations[name])]):
            return 412, {}
        del generations[name]
        return 204, None

    out = Location("gs", "bucket/out")
    with stub(answer) as host:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", f"http://{host}")
        files = [out / name for name in ("old", "replaced", "later")]
        remove_files(files, out / "drafts", lambda: generations.update({"out/replaced": 2, "out/later": 1}))
    assert generations == {"out/replaced": 2, "out/later": 1}


def test_s3_spares_an_object_that_was_replaced_after_the_check(s3):
    old, replaced = files = [s3 / "old", s3 / "replaced"]
    for file in files:
        file.write(b"first")
    remove_files(files, s3 / "drafts", lambda: replaced.write(b"second"))
    assert (old.is_file(), replaced.read()) == (False, b"second")


def test_google_credentials_that_fail_name_the_login_command(cli, tmp_path, monkeypatch):
    with stub(lambda *_: (503, {})) as host:
        user = {"type": "authorized_user", "client_id": "a", "client_secret": "b", "refresh_token": "c"}
        (tmp_path / "user.json").write_text(json.dumps(user | {"token_uri": f"http://{host}/token"}))
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "user.json"))
        monkeypatch.setenv("GCE_METADATA_ROOT", host)
        monkeypatch.delenv("STORAGE_EMULATOR_HOST", raising=False)
        monkeypatch.setattr(fs, "GcsFileSystem", partial(fs.GcsFileSystem, endpoint_override=host, scheme="http"))
        monkeypatch.setattr(storage, "_GCS_PATIENCE", timedelta(seconds=1))
        result = cli("label", "gs://no-login/in", tmp_path / "out")
    assert (result.status, "gcloud auth application-default login" in result.err) == (1, True)

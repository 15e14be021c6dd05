"""Helpers that the study's tests share."""

import json
import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock

import pyarrow.parquet as pq

from tallyfold.common.documents import read_yaml
from tallyfold.study.config import load_config
from tallyfold.study.data import download, prepare
from tallyfold.study.data.prepared import TABLES
from tallyfold.study.job import Job
from tallyfold.study.shipped import ROOT

SOURCES = read_yaml(ROOT / "config/sources.yaml")


def prepare_source(source, folder, mirror=None):
    """Prepare a source as the workflow does, from `mirror` or else from the bundled tables.

    Returns the path of its about.json.
    """
    files, raw, receipt = SOURCES[source]["files"], folder / "raw", folder / f"{source}.json"
    settings = {"files": files, "raw": raw, "mirror": mirror, "offline": True, "fatal": False}
    settings["missing"] = download.why_unavailable(files, raw, mirror, offline=True)
    download.main(Job({}, {"receipt": [receipt]}, settings))
    tables = [folder / source / f"{name}.parquet" for name in TABLES[SOURCES[source]["format"]]]
    outputs = {"about": [folder / source / "about.json"], "tables": tables}
    prepare.main(Job({"receipt": [receipt]}, outputs, SOURCES[source]))
    return outputs["about"][0]


def reading(paths, outputs, config=None):
    """A job that reads these files of runs, and expects the settings that they have now."""
    digests = [
        json.loads(pq.read_schema(p).metadata[b"tallyfold"])["settings_digest"] for p in paths
    ]
    return Job({"runs": list(paths)}, outputs, {"config": config, "runs": digests})


def figure_files(folder, names):
    return {
        "png": [folder / f"{name}.png" for name in names],
        "captions": [folder / "figures.json"],
    }


@contextmanager
def serving(files):
    """A loopback server for {path: bytes}. Yields its address and a dict that sets its `fault`."""
    state = {"fault": None, "gets": 0}

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            body = files.get(self.path[1:])
            self.send_response(404 if body is None or state["fault"] == "gone" else 200)
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            return body or b""

        def do_GET(self):
            body = self.do_HEAD()
            state["gets"] += 1
            faulty = {"corrupt": body[::-1], "cut off": body[: len(body) // 2]}
            self.wfile.write(faulty.get(state["fault"], body))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            with mock.patch.dict(os.environ, no_proxy="127.0.0.1"):
                yield f"http://127.0.0.1:{server.server_port}", state
        finally:
            server.shutdown()


def configured(overrides=None):
    """The workflow's config with `overrides`."""
    schema = ROOT / "workflow/schemas/config.schema.yaml"
    return load_config(ROOT / "config/config.yaml", schema, overrides or {})

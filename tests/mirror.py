"""A conda channel and a package index on loopback, with small packages.

Its `python` is this interpreter dressed as a venv, and its `tensorflow` only imports, so builds from it need
--no-verify. tests/real has the builds that train.
"""

import base64
import hashlib
import io
import json
import shlex
import ssl
import sys
import tarfile
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name

from envsmith.matrix.store import add_row, read_rows, shipped_folder
from tests import fatbins

PYTHON = "{}.{}".format(*sys.version_info)
SITE_PACKAGES = f"lib/python{PYTHON}/site-packages"
RELEASE = "2.22.0"
CPU = ("--tf", RELEASE, "--python", PYTHON, "--gpu", "none")
V100 = ("--tf", RELEASE, "--python", PYTHON, "--gpu", "V100")
IN_TIME, LATE = "2026-01-01", "2027-06-01"


class Packages:
    def __init__(self, folder):
        self.folder = folder
        self.files = {}
        self.conda_records = {"linux-64": {}, "win-64": {}, "noarch": {}}
        self.pypi_files = {}

    def conda(self, name, version, files=None, *, depends=(), day=IN_TIME, subdir="linux-64", build="0"):
        stamp = int(datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp() * 1000)
        index = {"name": name, "version": version, "build": build, "build_number": 0, "subdir": subdir}
        index |= {"depends": list(depends), "timestamp": stamp}
        files = {f"share/{name}.txt": version} if files is None else files
        files = {path: data.encode() if isinstance(data, str) else data for path, data in files.items()}
        paths = [
            {
                "_path": path,
                "path_type": "hardlink",
                "sha256": hashlib.sha256(data).hexdigest(),
                "size_in_bytes": len(data),
            }
            for path, data in files.items()
        ]
        info = {"info/index.json": index, "info/paths.json": {"paths": paths, "paths_version": 1}}
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:bz2") as archive:
            for path, data in (
                {key: json.dumps(value).encode() for key, value in info.items()} | files
            ).items():
                member = tarfile.TarInfo(path)
                member.size, member.mode = len(data), 0o755
                archive.addfile(member, io.BytesIO(data))
        data, file_name = packed.getvalue(), f"{name}-{version}-{build}.tar.bz2"
        hashes = {"sha256": hashlib.sha256(data).hexdigest(), "md5": hashlib.md5(data).hexdigest()}
        self.conda_records[subdir][file_name] = index | hashes | {"size": len(data)}
        self.files[f"/conda/{subdir}/{file_name}"] = data

    def conda_python_package(self, name, version, **options):
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        files = {
            f"{name}/__init__.py": f"__version__ = {version!r}\n",
            f"{name}-{version}.dist-info/METADATA": metadata,
        }
        depends = ("python", *options.pop("depends", ()))
        self.conda(
            name,
            version,
            {f"{SITE_PACKAGES}/{path}": text for path, text in files.items()},
            depends=depends,
            **options,
        )

    def wheel(self, name, version, files=None, *, day=IN_TIME, **options):
        return self.upload(name, fatbins.wheel(self.folder, name, version, files, **options), day)

    def upload(self, name, path, day=IN_TIME):
        data = path.read_bytes()
        self.files[f"/files/{path.name}"] = data
        listed = self.pypi_files.setdefault(canonicalize_name(name), [])
        listed[:] = [each for each in listed if each["filename"] != path.name]
        listed.append(
            {
                "filename": path.name,
                "url": f"../../files/{path.name.replace('+', '%2B')}",
                "hashes": {"sha256": hashlib.sha256(data).hexdigest()},
                "upload-time": f"{day}T12:00:00Z",
                "size": len(data),
            }
        )
        return path

    def answer(self, path):
        kind, _, rest = path.strip("/").partition("/")
        if kind == "conda" and rest.endswith("/repodata.json"):
            subdir = rest.partition("/")[0]
            data = {
                "info": {"subdir": subdir},
                "packages": self.conda_records.get(subdir, {}),
                "packages.conda": {},
            }
            return "application/json", json.dumps(data).encode()
        if kind == "simple" and rest in self.pypi_files:
            page = {
                "meta": {"api-version": "1.1"},
                "name": rest,
                "versions": [],
                "files": self.pypi_files[rest],
            }
            return "application/vnd.pypi.simple.v1+json", json.dumps(page).encode()
        return ("application/octet-stream", self.files[path]) if path in self.files else None


def measure_this_python(data_dir):
    """On a Python newer than the release's wheels, a scan of one's own says that it has one too."""
    for row in read_rows([shipped_folder()], "releases").values():
        if row["version"] == RELEASE and PYTHON not in row["pythons"].split():
            add_row(Path(data_dir, "measured"), "releases", row | {"pythons": f"{row['pythons']} {PYTHON}"})


def basic_packages(folder):
    packages = Packages(folder)
    real = Path(sys.executable).resolve()
    home = f"home = {real.parent}\ninclude-system-site-packages = false\n"
    # Python finds its prefix by the name that it was started under.
    wrapper = f'#!/bin/bash\nexec -a "$0" {shlex.quote(str(real))} "$@"\n'
    files = {"bin/python": wrapper, "pyvenv.cfg": home, f"{SITE_PACKAGES}/README.txt": ""}
    packages.conda("python", f"{PYTHON}.0", files)
    packages.conda_python_package("pip", "25.0")
    packages.wheel("tensorflow", RELEASE, requires=["numpy>=1.26,<3", "absl-py"])
    packages.wheel("numpy", "1.26.0", day="2024-01-01")
    packages.wheel("numpy", "2.1.0")
    packages.wheel("numpy", "2.9.0", day=LATE)
    packages.wheel("absl-py", "2.0.0")
    packages.wheel("h5py", "3.0.0")
    packages.wheel("pandas", "2.0.0", requires=["numpy"])
    return packages


def add_cuda_wheels(packages, stack):
    """NVIDIA's wheels in the stack's versions, with an empty file for each library."""
    for package in stack.packages:
        folder = "nvidia/" + package.name.removeprefix("nvidia-").rpartition("-")[0].replace("-", "_")
        names = stack.libraries if "cudnn" in package.name else ()
        files = {f"{folder}/lib/{name}": "" for name in names} | {f"{folder}/__init__.py": ""}
        packages.wheel(package.name, package.version, files)


class Mirror:
    """`fault` may answer a request in the server's place, and then returns True. `root` leads every path."""

    def __init__(self, packages, *, login=None, certificate=None, root=""):
        self.packages, self.requests, self.fault = packages, [], None
        mirror = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                path = unquote(urlsplit(self.path).path).removeprefix(root)
                mirror.requests.append(self.path)
                if (
                    login
                    and self.headers["Authorization"] != "Basic " + base64.b64encode(login.encode()).decode()
                ):
                    self.reply(401)
                elif not urlsplit(self.path).path.startswith(root):
                    self.reply(403)
                elif not (mirror.fault and mirror.fault(self, path)):
                    found = packages.answer(path)
                    self.reply(200, *found) if found else self.reply(404)

            do_HEAD = do_GET

            def reply_partly(self, data):
                self.reply(200, "application/vnd.pypi.simple.v1+json", data[: len(data) // 2], len(data))

            def reply(self, status, kind="text/plain", data=b"", length=None):
                self.send_response(status)
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", str(length or len(data)))
                if status == 401:
                    self.send_header("WWW-Authenticate", 'Basic realm="mirror"')
                self.send_header("Cache-Control", "no-cache")
                self.end_headers()
                if self.command == "GET":
                    self.wfile.write(data)

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *arguments: None
        if certificate:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            certificate.configure_cert(context)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self._server.server_port}{root}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def variables(self, login=""):
        url = self.url.replace("://", f"://{login}@") if login else self.url
        return {"ENVSMITH_CONDA_MIRROR": f"{url}/conda", "ENVSMITH_PYPI_INDEX": f"{url}/simple"}

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.close()

"""Small wheels shaped like PyTorch's and JAX's, and PyTorch's index on loopback with the real layout."""

import hashlib
from urllib.parse import quote

from tests import fatbins
from tests.mirror import PYTHON, Mirror

TAG = "cp{0}-cp{0}-manylinux_2_28_x86_64".format(PYTHON.replace(".", ""))


def torch_wheel(folder, version, cuda=None, targets="", *, tag=TAG, requires=(), flags=()):
    """`targets` is the list that torch keeps in libtorch_python.so, such as "sm_70 sm_80"."""
    built = folder / "built" / f"{version}-{cuda}"
    python = fatbins.library(built / "libtorch_python.so", targets.encode())
    files = {
        "torch/__init__.py": f"__version__ = {version!r}\n",
        "torch/version.py": f"cuda: str = {cuda!r}\n",
        "torch/lib/libtorch_cpu.so": fatbins.library(built / "libtorch_cpu.so", flags=flags).read_bytes(),
        "torch/lib/libtorch_cuda.so": bytes(1 << 20),
        "torch/lib/libtorch_python.so": python.read_bytes(),
    }
    return fatbins.wheel(built, "torch", version, files, tag=tag, requires=requires)


class _Files:
    def __init__(self):
        self.served = {}

    def answer(self, path):
        return self.served.get(path)


class TorchIndex:
    """HTML pages with no dates, a folder for each variant, and the files on a second host."""

    def __init__(self):
        self.pages, self.storage = Mirror(_Files()), Mirror(_Files())
        self.url = f"{self.pages.url}/whl"

    def publish(self, variant, wheel, *, hashed=True, at_root=False):
        """A file at the root is listed on the page of every variant."""
        folder = "/whl" if at_root else f"/whl/{variant}"
        data, page = wheel.read_bytes(), f"/whl/{variant}/{wheel.name.partition('-')[0]}/"
        self.storage.packages.served[f"{folder}/{wheel.name}"] = ("binary/octet-stream", data)
        fragment = f"#sha256={hashlib.sha256(data).hexdigest()}" if hashed else ""
        link = f'<a href="{self.storage.url}{folder}/{quote(wheel.name)}{fragment}">{wheel.name}</a><br/>'
        _, earlier = self.pages.packages.served.get(page, ("", b"<!DOCTYPE html><html><body>"))
        self.pages.packages.served[page] = ("text/html", earlier + link.encode())
        return wheel

    def close(self):
        self.pages.close()
        self.storage.close()


def serve_ranges(handler, path, packages, sent):
    """A `Mirror.fault` that honours Range, and notes in `sent` how many bytes each answer had."""
    found, asked = packages.answer(path), handler.headers["Range"]
    if not (found and asked):
        return False
    first, last = map(int, asked.removeprefix("bytes=").split("-"))
    part = found[1][first : last + 1]
    handler.send_response(206)
    handler.send_header("Content-Range", f"bytes {first}-{first + len(part) - 1}/{len(found[1])}")
    handler.send_header("Content-Length", str(len(part)))
    handler.end_headers()
    handler.wfile.write(part)
    sent.append(len(part))
    return True

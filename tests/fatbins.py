"""Small fatbins, and libraries and wheels that hold them."""

import base64
import hashlib
import struct
import subprocess
import zipfile

import lz4.block
import zstandard

LZ4, ZSTD = 0x2000, 0x8000
_compiled = {}


def entry(kind, capability, payload, flags=0, compressed=0):
    payload += b"\0" * (-len(payload) % 8)
    header = struct.pack("<HHIQI8xI8xQ16x", kind, 0x101, 64, len(payload), compressed, capability, flags)
    return header + payload


def cubin(capability):
    return entry(2, capability, b"\x7fELF")


def ptx(target, version="7.0", packing=0):
    text = f"//\n// Generated\n//\n\n.version {version}\n.target sm_{target}\n.address_size 64\n".encode()
    text += b"ret;\n" * 500
    data = {0: text, LZ4: lz4.block.compress(text, store_size=False), ZSTD: zstandard.compress(text)}[packing]
    return entry(1, int(target.rstrip("af")), data, packing, len(data) if packing else 0)


def fatbin(*entries):
    body = b"".join(entries)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


def kernels(code, ptx_targets="", version="7.0"):
    """One fatbin, from targets written like "70 75"."""
    return fatbin(*map(cubin, map(int, code.split())), *(ptx(each, version) for each in ptx_targets.split()))


def library(path, data=b"", *, code="", flags=()):
    """A real shared library, compiled here, that holds `data`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    source = f"const unsigned char data[] = {{{','.join(map(str, data + bytes(1)))}}};\n{code}"
    command = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", path, f"-Wl,-soname,{path.name}", *flags]
    key = (path.name, source, *flags)
    # Other flags may name files, which differ between tests.
    if key in _compiled and all(str(flag).startswith("-Wl,-rpath,") for flag in flags):
        path.unlink(missing_ok=True)  # As the linker does, which leaves a hard link's other name alone.
        path.write_bytes(_compiled[key])
        path.chmod(0o755)
    else:
        subprocess.run(list(map(str, command)), input=source, text=True, check=True)
        _compiled[key] = path.read_bytes()
    return path


def cuda_config(cuda, **suffixes):
    return "".join(
        f'#define TF_{name.upper()}_VERSION "{value}"\n' for name, value in {"cuda": cuda, **suffixes}.items()
    )


def _record_line(name, content):
    data = content.encode() if isinstance(content, str) else content
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
    return f"{name},sha256={digest},{len(data)}\n"


def wheel(folder, name, version, files=None, *, requires=(), tag="py3-none-any", extras=()):
    stem = f"{name.replace('-', '_')}-{version}"
    metadata = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"]
    metadata += [
        *(f"Provides-Extra: {each}" for each in extras),
        *(f"Requires-Dist: {each}" for each in requires),
    ]
    files = dict(
        {f"{name.replace('-', '_')}/__init__.py": f"__version__ = {version!r}\n"} if files is None else files
    )
    files[f"{stem}.dist-info/METADATA"] = "\n".join(metadata) + "\n"
    files[f"{stem}.dist-info/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n"
    record = f"{stem}.dist-info/RECORD"
    files[record] = "".join(_record_line(*each) for each in files.items()) + f"{record},,\n"
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path := folder / f"{stem}-{tag}.whl", "w") as archive:
        for member, content in files.items():
            archive.writestr(zipfile.ZipInfo(member), content)
    return path


def tensorflow_wheel(folder, version, data, tag, name="tensorflow"):
    """Shaped like a build for CUDA 12.8."""
    framework = library(folder / "built" / "libtensorflow_framework.so.2", data)
    names = {
        "cudart": "12",
        "cublas": "12",
        "cufft": "11",
        "curand": "10",
        "cusolver": "11",
        "cusparse": "12",
    }
    files = {
        "tensorflow/__init__.py": f"__version__ = {version!r}\n",
        f"tensorflow/{framework.name}": framework.read_bytes(),
        "tensorflow/include/cuda_config.h": cuda_config("12.8.0", cudnn="9", **names),
    }
    return wheel(folder, name, version, files, tag=tag)

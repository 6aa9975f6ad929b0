"""Loads what NVIDIA's libraries open late. Each part gets a child process, as cuDNN aborts when one fails."""

import ctypes
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

_RTLD_DI_LINKMAP, _RTLD_DI_SERINFO, _RTLD_DI_SERINFOSIZE = 2, 4, 5
_WINDOWS = sys.platform == "win32"
_DRIVER = "libcuda.so.1"
_AT_ONCE = 4


def load_parts(loaded: "list[str]", late: "list[list[str]]") -> "dict[str, Any]":
    """`loaded` are the framework's CUDA libraries. `late` pairs a library with a name that it opens."""
    jobs = [["call", path, function] for path in loaded for function in _version_checks(path)]
    jobs += [["open", opener, name] for opener, name in late]
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        answers = list(pool.map(lambda job: _in_a_child(loaded, job), jobs))
    parts: dict[str, Any] = {"called": [], "aborted": {}, "waiting": [], "opened": {}, "unopened": {}}
    parts["driver"] = _loads("nvcuda.dll" if _WINDOWS else _DRIVER)
    for (kind, _, name), (passed, said) in zip(jobs, answers):
        if kind == "open" and not (passed or parts["driver"]) and name != "libcuda.so" and _DRIVER in said:
            parts["waiting"].append(name)  # Recent parts of cuDNN link the driver.
        elif kind == "open":
            parts["opened" if passed else "unopened"][name] = said
        elif passed:
            parts["called"].append(name)
        # Windows does not say which library is missing.
        elif not parts["driver"] and (_WINDOWS or "libcuda.so" in said):
            parts["waiting"].append(name)
        else:
            parts["aborted"][name] = said
    return parts


def file_of(name: str) -> str:
    """The path by which a library was loaded. Links are not resolved, as its $ORIGIN is that folder."""
    if sys.platform == "win32":
        windows, path = ctypes.windll.kernel32, ctypes.create_unicode_buffer(32768)
        windows.GetModuleHandleW.restype = ctypes.c_void_p
        windows.GetModuleFileNameW(ctypes.c_void_p(windows.GetModuleHandleW(name)), path, len(path))
        return path.value
    return _path_of(ctypes.CDLL(name, mode=os.RTLD_NOLOAD))


def _path_of(library: ctypes.CDLL) -> str:
    # A link_map starts with an address and then the file's name.
    link_map = ctypes.POINTER(ctypes.c_char_p)()
    _dlinfo(library, _RTLD_DI_LINKMAP, ctypes.byref(link_map))
    return os.fsdecode(link_map[1])


def _version_checks(path: str) -> "list[str]":
    """From version 8, cuDNN is a small library with one such function for each part that it opens."""
    if not re.match(r"(libcudnn\.so\.|cudnn64_)([89]|\d\d)", os.path.basename(path)):
        return []
    with open(path, "rb") as file:
        names = {name.decode() for name in re.findall(rb"cudnn[A-Za-z]+VersionCheck", file.read())}
    return sorted(name for name in names if hasattr(ctypes.CDLL(path), name))


def _in_a_child(loaded: "list[str]", job: "list[str]") -> "tuple[bool, str]":
    command = [sys.executable, "-B", __file__, json.dumps([loaded, job])]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    lines = done.stdout.decode(errors="replace").strip().splitlines()
    if done.returncode == 0:
        return True, "".join(lines[-1:])
    return False, " ".join(lines[:2]) or f"the process ended with status {done.returncode}"


def _loads(name: str, mode: int = ctypes.DEFAULT_MODE) -> bool:
    try:
        ctypes.CDLL(name, mode=mode)
    except OSError:
        return False
    return True


def _dlinfo(library: ctypes.CDLL, request: int, answer: Any) -> None:
    ctypes.CDLL("libdl.so.2").dlinfo(ctypes.c_void_p(library._handle), request, answer)


def _searched_by(library: ctypes.CDLL) -> "list[str]":
    """The folders that it searches. dlinfo gives a size and a count, then a name and flags for each."""
    head = (ctypes.c_uint64 * 4)()
    _dlinfo(library, _RTLD_DI_SERINFOSIZE, head)
    answer = ctypes.create_string_buffer(head[0])
    _dlinfo(library, _RTLD_DI_SERINFOSIZE, answer)
    _dlinfo(library, _RTLD_DI_SERINFO, answer)
    words = ctypes.cast(answer, ctypes.POINTER(ctypes.c_char_p))
    return [os.fsdecode(words[2 + 2 * index]) for index in range(head[1] & 0xFFFFFFFF)]


def open_as(opener: str, name: str) -> ctypes.CDLL:
    """Opens `name` as the library `opener` would. ctypes alone would also search Python's own folders."""
    if _loads(name, os.RTLD_NOLOAD):
        return ctypes.CDLL(name)
    places = [os.path.join(folder, name) for folder in _searched_by(ctypes.CDLL(opener))]
    if os.path.exists("/sbin/ldconfig"):
        cache = os.fsdecode(subprocess.run(["/sbin/ldconfig", "-p"], stdout=subprocess.PIPE).stdout)
        places += re.findall(rf"\s{re.escape(name)} \(libc6,(?:x86-64|AArch64).*\) => (.+)", cache)
    found = next(filter(os.path.exists, places), None)
    if found is None:
        raise OSError(f"{name} is in no folder that {os.path.basename(opener)} searches")
    return ctypes.CDLL(found)


def _open(opener: str, name: str, loaded: "list[str]") -> str:
    if not _loads(opener, os.RTLD_NOLOAD):
        beside = (os.path.join(os.path.dirname(path), opener) for path in loaded)
        opener = next(filter(os.path.exists, beside), opener)
    library = open_as(opener, name)
    if hasattr(library, "nvrtcCompileProgram"):
        _compile_with(library)
    return os.path.realpath(_path_of(library))


def _compile_with(nvrtc: ctypes.CDLL) -> None:
    """Only compiling makes it open its own built-ins. That needs no GPU."""
    program, log = ctypes.c_void_p(), ctypes.create_string_buffer(1 << 16)
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), b"__global__ void kernel() {}", None, 0, None, None)
    if nvrtc.nvrtcCompileProgram(program, 0, None):
        nvrtc.nvrtcGetProgramLog(program, log)
        raise OSError(log.value.decode(errors="replace"))


def _run_job(loaded: "list[str]", kind: str, library: str, name: str) -> str:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # The framework has opened all of these before it calls any of them.
    libraries = {path: ctypes.CDLL(path) for path in loaded}
    if kind == "open":
        return _open(library, name, loaded)
    status = getattr(libraries[library], name)()
    if status:
        raise OSError(f"{name} gave status {status}: the parts of cuDNN are of different versions")
    return ""


if __name__ == "__main__":
    try:
        preloaded, task = json.loads(sys.argv[1])
        print(_run_job(preloaded, *task), flush=True)
    except OSError as error:
        print(error, flush=True)
        os._exit(1)
    os._exit(0)

"""Written by envsmith. Runs this environment's nvcc or gcc, with what its stack needs added to the command.

Usage: wrapper.py PROGRAM ARGUMENT... It runs on Python 3.6 or later.
"""

import os
import re
import sys
from typing import Any

_HOME = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
_INCLUDE, _LIBRARIES = os.path.join(_HOME, "include"), os.path.join(_HOME, "lib64")
_SEARCH_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH")
_NO_LINK = {"-c", "-E", "-S", "-M", "-MM", "-fsyntax-only", "-r"}
_ONE_TARGET = {
    "-E",
    "--preprocess",
    "-ptx",
    "--ptx",
    "-cubin",
    "--cubin",
    "-M",
    "-MM",
    "--generate-dependencies",
}
_TARGET_OPTION = re.compile(r"(-gencode|--generate-code|-arch|--gpu-architecture|-code|--gpu-code)(=|$)")
_STANDARD = re.compile(r"(--?std=(?:c|gnu)\+\+)(\w\w)")
_DRAFTS = {"98": 3, "0x": 11, "1y": 14, "1z": 17, "2a": 20}
_ABI = "-D_GLIBCXX_USE_CXX11_ABI"
_BUILDING = "_ENVSMITH_BUILDING"


def _is_another_toolkit(folder: str) -> bool:
    """A script or a module names the machine's own CUDA, whose files must not meet ours."""
    prefix = os.path.normpath(os.path.join(_HOME, "..", "..", ".."))
    marks = (os.path.join(folder, name) for name in ("cuda_runtime.h", "libcudart.so"))
    return any(map(os.path.exists, marks)) and not os.path.realpath(folder).startswith(prefix + os.sep)


def _without_other_toolkits(words: "list[str]") -> "list[str]":
    kept: list[str] = []
    for word in words:
        if kept[-1:] in (["-I"], ["-L"], ["-isystem"]) and _is_another_toolkit(word):
            kept.pop()
        elif not (word[:2] in ("-I", "-L") and word[2:] and _is_another_toolkit(word[2:])):
            kept.append(word)
    for name in filter(os.environ.get, _SEARCH_VARIABLES):
        folders = os.environ.pop(name).split(":")
        if not all(map(_is_another_toolkit, folders)):
            os.environ[name] = ":".join(each for each in folders if not _is_another_toolkit(each))
    return kept


def _for_frameworks(program: str, words: "list[str]", frameworks: "list[dict[str, Any]]") -> "list[str]":
    """Code that includes a framework's headers needs their C++ standard and their ABI."""
    folders = [os.path.realpath(re.sub(r"^(-I|-isystem=?|--include-path=)", "", word)) for word in words]
    for each in frameworks:
        root = os.path.normpath(os.path.join(_HOME, each["folder"]))
        if any(folder.startswith(root + os.sep) and "include" in folder for folder in folders):
            least, most = each["standards"]
            words = [_between(word, least, most or 99) for word in words]
            if not any(re.search(r"(^|[ ,=])--?std\b", word) for word in words):
                words.append(f"-std=c++{most or least}")
            if not any(_ABI in word for word in words):
                words.append(f"{_ABI}={each['abi']}")
            words += [flag for flag in each["nvcc"] if program == "nvcc" and flag not in words]
    return words


def _between(word: str, least: int, most: int) -> str:
    found = _STANDARD.fullmatch(word)
    if not found:
        return word
    year = int(_DRAFTS.get(found.group(2), found.group(2) if found.group(2).isdigit() else most))
    return word if least <= year <= most else f"{found.group(1)}{min(max(year, least), most)}"


def _split_targets(words: "list[str]") -> "tuple[list[str], list[str]]":
    """The words that are not about architectures, and the values of those that are."""
    rest, values, pending = [], [], iter(words)
    for word in pending:
        if _TARGET_OPTION.match(word):
            values.append(word.partition("=")[2] or next(pending, ""))
        else:
            rest.append(word)
    return rest, values


def _with_targets(words: "list[str]", facts: "dict[str, Any]") -> "list[str]":
    """A command keeps its own architectures, unless it has none, or one that this nvcc does not know.

    In a build for this environment, they give way to the target's in any case.
    """
    rest, values = _split_targets(words)
    found = re.findall(r"(?:sm|compute|lto)_(\d+)([af]?)", " ".join(values))
    asked = sorted({int(number) for number, _ in found})
    known = all(facts["oldest"] <= each <= facts["newest"] for each in asked)
    is_special = any(suffix for _, suffix in found) or "lto_" in " ".join(values)
    if values and known and (is_special or not os.environ.get(_BUILDING)):
        return words
    code, ptx = [], facts["ptx"]
    for gpu in facts["code"]:
        # Code that was written for later GPUs alone would not compile for this one.
        if not asked or asked[0] <= gpu or asked[0] > facts["newest"]:
            code.append(max([each for each in asked if each // 10 == gpu // 10 and each <= gpu] or [gpu]))
    targets = [f"-gencode=arch=compute_{each},code=sm_{each}" for each in sorted(set(code))]
    if _ONE_TARGET.intersection(rest) and code:
        return [*rest, f"-arch=sm_{code[0]}"]
    return [*rest, *targets, *(f"-gencode=arch=compute_{n},code=compute_{n}" for n in ptx)] if code else words


def _linking(words: "list[str]", facts: "dict[str, Any]") -> "list[str]":
    # Older conda Pythons pass this for the system's compiler. It would mix the system's libc into ours.
    words = [word for word in words if word != "-Wl,--sysroot=/"]
    first, last = [f"-L{_LIBRARIES}"], [f"-L{_LIBRARIES}/stubs"]
    if facts["static"] and any(re.search(facts["static"], word) for word in words):
        # A framework exports its own runtime's functions, and must not get to answer for this one.
        words = [word for word in words if word not in ("-lcudart", "-lcudart_static")]
        first += ["-Wl,--whole-archive", "-lcudart_static", "-Wl,--no-whole-archive"]
        last += ["-ldl", "-lrt", "-lpthread"]
    names = (os.path.join(_LIBRARIES, f"lib{word[2:]}.so") for word in words if word.startswith("-l"))
    if os.environ.get(_BUILDING) or any(map(os.path.exists, names)):
        first.append(f"-Wl,-rpath,{_LIBRARIES}")
    if os.environ.get(_BUILDING):
        last.append(f"-Wl,-rpath,{os.environ[_BUILDING]}")  # Room in which to make the paths relative.
    return [*first, *words, *last]


def command(program: str, words: "list[str]", facts: "dict[str, Any]") -> "list[str]":
    real = os.path.normpath(os.path.join(_HOME, facts["programs"][program]))
    inputs = [word for word in words if word == "-" or word.startswith("@") or os.path.isfile(word)]
    if not inputs:
        return [real, *words]
    words = _for_frameworks(program, _without_other_toolkits(words), facts["frameworks"])
    if program == "nvcc":
        return [real, *_with_targets(words, facts)]
    words += [f"-I{_INCLUDE}", f"-I{_INCLUDE}/cccl", "-idirafter", os.path.join(_HOME, "more-include")]
    words += ["-idirafter", os.path.normpath(os.path.join(_HOME, "..", "..", "..", "include"))]
    return [real, *(words if _NO_LINK.intersection(words) else _linking(words, facts))]


def main(facts: "dict[str, Any]") -> None:
    line = command(sys.argv[1], sys.argv[2:], facts)
    # nvcc takes the first gcc that it finds.
    os.environ["PATH"] = os.path.join(_HOME, "bin") + os.pathsep + os.environ.get("PATH", os.defpath)
    try:
        os.execv(line[0], line)
    except OSError as error:
        sys.exit(
            f"cannot run {os.path.realpath(line[0])}: {error.strerror}; `envsmith verify` says what to do"
        )

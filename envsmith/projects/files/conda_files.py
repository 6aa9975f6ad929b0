"""environment.yml, and the three forms of `conda list`."""

import re

from envsmith.errors import InputError
from envsmith.projects.files.listing import Listing
from envsmith.projects.files.pip_files import PipReader
from envsmith.system import safety
from envsmith.system.faults import MAX_VALUE_LENGTH, Faults
from envsmith.system.yaml_tree import Mapping, Node, Scalar, Sequence, is_null, load_tree

_FROM_PIP = re.compile(r"<pip>|pypi(_0)?|<develop>|dev_0")
_PACKAGE_URL = re.compile(
    r"\S+/(?P<name>[^/\s]+)-(?P<version>[^-/\s]+)-(?P<build>[^-/\s]+?)\.(conda|tar\.bz2)(#\S*)?"
)
_NOT_A_PACKAGE = re.compile(r"^(#|@|```|Name\s+Version|List of|\W+$)|\b(conda|mamba) list\b")
_EXPORT_LINE = re.compile(r"(?m)^[\w.+-]+=[\w.+!]+=[\w.<>]+[ \t]*$")
_LIST_LINE = re.compile(
    r"(?m)^[ \t]*+[\w.+-]++[ \t]++\d[\w.+!]*+[ \t]++(<pip>|py\w+|h[0-9a-f]{7}_\d+|\d+)([ \t]++\S++)?[ \t]*+$"
)


def is_environment_file(text: str) -> bool:
    return bool(re.search(r"(?m)^[ \t]*[\"']?dependencies[\"']?[ \t]*:", text))


def is_conda_list(text: str) -> bool:
    marks = ("# packages in environment at", "@EXPLICIT", "conda create --name <env> --file")
    return any(mark in text for mark in marks) or bool(_EXPORT_LINE.search(text) or _LIST_LINE.search(text))


def read_environment_file(text: str, listing: Listing) -> None:
    faults = Faults(str(listing.path), hint="correct those lines, or delete them")
    # The `prefix:` line is dropped, since a Windows path there is not always valid YAML.
    tree = load_tree(re.sub(r"(?m)^prefix:.*", "", text), faults)
    if not isinstance(tree, Mapping):
        raise InputError(
            f"{listing.path} is not an environment file", hint="it needs a list under `dependencies:`"
        )
    top = {key: entry.value for key, entry in tree.entries.items()}
    listing.channels += [each.text for each in _items(top.get("channels")) if isinstance(each, Scalar)]
    pip = PipReader(listing)
    pip_lines = _items(top.get("pip"))
    for item in _items(top.get("dependencies")):
        if isinstance(item, Mapping) and "pip" in item.entries:
            pip_lines += _items(item.entries["pip"].value)
        else:
            with faults.at(item.line, "dependencies"):
                # YAML joins a list that is indented below an item, as below `- pip` without its colon.
                first, *below = re.split(r"(?<!\s)\s++-\s++", _text(item))
                is_pip = bool(re.fullmatch(r"pip\b[^\w-].*|pip", first))
                pip_lines += [Scalar(line=item.line, text=each) for each in below if is_pip]
                for spec in [first] if is_pip else [first, *below]:
                    listing.add_conda(spec)
    for item in pip_lines:
        with faults.at(item.line, "pip"):
            pip.read_line(_text(item), listing.path.parent)
    pip.finish()
    variables = top.get("variables")
    for name, entry in variables.entries.items() if isinstance(variables, Mapping) else ():
        try:
            safety.check_variable(name, foreign=True)
            listing.variables[name] = _text(entry.value)
        except InputError:
            listing.ignored.append(f"the variable {name}")
    # An export that has no build strings shows by the packages that nobody lists by hand.
    names = {each.name for each in listing.entries if each.versions}
    listing.conda_export |= "ca-certificates" in names and bool(names & {"openssl", "sqlite", "zlib"})
    faults.raise_any()


def _items(node: Node | None) -> list[Node]:
    if node is None or is_null(node):
        return []
    return [each for each in node.items if not is_null(each)] if isinstance(node, Sequence) else [node]


def _text(node: Node) -> str:
    if not isinstance(node, Scalar):
        raise InputError("this is not one package", hint="write one a line, like - numpy=1.16")
    return node.text


def read_conda_list(text: str, listing: Listing) -> None:
    faults = Faults(str(listing.path), hint="correct those lines, or delete them")
    listing.conda_export = True
    for number, line in enumerate(text.split("\n"), 1):
        line = line.strip()[: MAX_VALUE_LENGTH + 1]
        if not line or _NOT_A_PACKAGE.search(line):
            continue
        url = _PACKAGE_URL.fullmatch(line)
        name, *rest = url.group("name", "version", "build") if url else re.split(r"\s+|=+", line)
        with faults.at(number, ""):
            if not rest:
                raise InputError(f'"{line}" has no version', hint="give the whole output of `conda list`")
            if any(_FROM_PIP.fullmatch(word) for word in rest[1:]):
                listing.add_pip(f"{name}=={rest[0]}", listing.path.parent)
            else:
                listing.add_conda(f"{name}={rest[0]}={rest[1] if rest[1:] else 'any'}")
    faults.raise_any()

"""A Dockerfile: the image that it starts from, and what it installs."""

import io
import json
import re
import shlex
from contextlib import suppress

from envsmith.matrix import curated
from envsmith.projects.files.commands import CommandReader, expand
from envsmith.projects.files.listing import Listing
from envsmith.system.faults import MAX_VALUE_LENGTH
from envsmith.system.yaml_tree import unpasted

_OF_NO_INTEREST = {"COMMENT", "CMD", "ENTRYPOINT", "LABEL", "HEALTHCHECK"}


def is_dockerfile(text: str) -> bool:
    return bool(re.match(r"(?:[ \t]*+(?:#.*+|ARG .*+)?\n)*+[ \t]*+FROM[ \t]+\S", unpasted(text)))


def read_dockerfile(text: str, listing: Listing) -> None:
    from dockerfile_parse import DockerfileParser

    reader = CommandReader(listing)
    content = io.BytesIO(unpasted(text).replace("\xa0", " ").encode(errors="replace"))
    for step in DockerfileParser(fileobj=content).structure:
        instruction, value = step["instruction"], step["value"]
        if instruction in ("ARG", "ENV"):
            with suppress(ValueError):
                words = shlex.split(expand(value[:MAX_VALUE_LENGTH], reader.variables))
                # The older form is ENV NAME VALUE.
                is_pair = instruction == "ENV" and words and "=" not in words[0]
                reader.assign([f"{words[0]}={' '.join(words[1:])}"] if is_pair else words)
        elif instruction == "FROM":
            words = expand(value[:MAX_VALUE_LENGTH], reader.variables).split()
            _read_image(next((word for word in words if not word.startswith("--")), ""), listing)
        elif instruction == "RUN":
            reader.read(_as_script(value))
        elif instruction not in _OF_NO_INTEREST:
            reader.read(step["content"])  # The parser takes each line of a here-document for an instruction.
    reader.finish()
    listing.keep_last_versions()


def _as_script(command: str) -> str:
    """Also RUN ["pip", "install", ...], and RUN bash -c "..."."""
    with suppress(ValueError, TypeError, RecursionError):
        words = json.loads(command) if command.startswith("[") else shlex.split(command[:MAX_VALUE_LENGTH])
        if len(words) == 3 and words[0].endswith("sh"):
            return str(words[2])
        return shlex.join(words) if command.startswith("[") else command
    return command


def _read_image(image: str, listing: Listing) -> None:
    name = re.sub(r"^[\w-]+[.:][\w.:-]+/", "", image.partition("@")[0]).lower()
    for row in curated.document("images")["images"]:
        if found := re.fullmatch(row["image"], name):
            versions = ({row["has"]: None} if "has" in row else {}) | found.groupdict()
            if month := versions.pop("month", None):
                begun = [series for first, series in row["months"].items() if first <= month]
                versions[row["has"]] = begun[-1] if begun else None
            for package, version in versions.items():
                if version or package == row.get("has"):
                    listing.add_conda(f"{package}={version}" if version else package)
            return

"""Making a built wheel fit for any prefix. gcc and Python write this one into each library's search path."""

import base64
import csv
import hashlib
import io
import os
import zipfile
from pathlib import Path, PurePosixPath

from envsmith.binaries.symbols import read_dynamic
from envsmith.building.layout import Layout

ROOM = "/" + "envsmith" * 60
"""The linker adds this to the search path, so that longer entries can later take the place of the others."""


def relocate(wheel: Path, destination: Path, layout: Layout, scratch: Path) -> None:
    """Entries in the prefix become relative, and those in the build's `scratch` folder are dropped."""
    with zipfile.ZipFile(wheel) as old, zipfile.ZipFile(destination, "w", zipfile.ZIP_DEFLATED) as new:
        rows, records = [], [each for each in old.infolist() if each.filename.endswith(".dist-info/RECORD")]
        record = min(records, key=lambda each: each.filename.count("/"))
        for entry in (each for each in old.infolist() if each is not record and not each.is_dir()):
            data = _relocated(old.read(entry), _place(entry.filename, layout).parent, layout.prefix, scratch)
            new.writestr(entry, data)
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
            rows.append((entry.filename, f"sha256={digest}", str(len(data))))
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows([*rows, (record.filename, "", "")])
        new.writestr(record, text.getvalue())


def _place(name: str, layout: Layout) -> Path:
    parts = PurePosixPath(name).parts
    if not (parts[0].endswith(".data") and len(parts) > 2):
        return layout.site_packages / name
    return {"scripts": layout.scripts, "data": layout.prefix}.get(parts[1], layout.site_packages).joinpath(
        *parts[2:]
    )


def _relocated(data: bytes, folder: Path, prefix: Path, scratch: Path) -> bytes:
    dynamic = read_dynamic(data)
    for start, old in dynamic.search_paths.items() if dynamic else ():
        entries = []
        for entry in (each for each in old.split(":") if each != ROOM):
            real = Path(os.path.realpath(entry)) if entry.startswith("/") else None
            if real and real.is_relative_to(prefix.resolve()):
                entries.append(f"$ORIGIN/{os.path.relpath(real, folder.resolve())}")
            elif not (real and real.is_relative_to(scratch.resolve())):
                entries.append(entry)
        entries = list(dict.fromkeys(entries))
        # Another linker than ours left no room. A path into this prefix must not reach another in any case.
        while len(new := os.fsencode(":".join(entries))) > len(os.fsencode(old)):
            entries.pop()
        # The rest stays, as another string may share this one's end.
        data = data[:start] + new + b"\0" + data[start + len(new) + 1 :]
    return data

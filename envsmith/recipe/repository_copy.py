"""Unpacking a commit's files so that none of them is, or leads, outside their folder.

tarfile's data filter is not used, since Python lacks it before 3.11.4 (Debian 12 has 3.11.2).
"""

import os
import shutil
import tarfile
from pathlib import Path

from envsmith.errors import InputError
from envsmith.system.safety import is_inside

MAX_FILES = 50_000
MAX_BYTES = 4 << 30


def unpack(archive: Path, root: Path) -> list[str]:
    """Returns the symlinks that were left out."""
    root.mkdir(parents=True)
    links: dict[str, str] = {}
    size = 0
    with tarfile.open(archive) as members:
        for count, member in enumerate(members):
            size += member.size
            if count >= MAX_FILES or size > MAX_BYTES:
                limit = f"{MAX_FILES:,} files or {MAX_BYTES >> 30} GiB"
                raise InputError(f"the repository is past the limit of {limit}", hint="keep recipes apart")
            path = root / member.name
            if not is_inside(path, root) or ".git" in member.name.lower().split("/"):
                raise InputError(f"the repository has a file called {member.name!r}", hint="do not use it")
            if member.issym():
                links[member.name] = member.linkname
            elif member.isfile() and (content := members.extractfile(member)):
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file)
                if member.mode & 0o100:
                    path.chmod(0o755)
    return _link(links, root)


def _link(links: dict[str, str], root: Path) -> list[str]:
    """Links come last, so that no file is written through one."""
    dropped = []
    for name, target in links.items():
        path = root / name
        leads_to = os.path.normpath(Path(name).parent / target)
        if Path(leads_to).anchor or Path(leads_to).parts[:1] == ("..",) or not is_inside(path.parent, root):
            dropped.append(name)
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            path.symlink_to(target)
        except OSError:
            # Windows lets few users make links.
            if is_inside(root / leads_to, root) and (root / leads_to).is_file() and not os.path.lexists(path):
                shutil.copyfile(root / leads_to, path)
    # Links that each look harmless can lead outside together.
    while escaping := [name for name in links if name not in dropped and not is_inside(root / name, root)]:
        (root / escaping[0]).unlink()
        dropped.append(escaping[0])
    return sorted(dropped)

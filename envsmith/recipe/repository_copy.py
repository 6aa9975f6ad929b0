"""Unpacking a commit's files so that none of them is, or leads, outside their folder."""

from pathlib import Path

from envsmith.errors import InputError
from envsmith.system.archives import tarfile
from envsmith.system.safety import is_inside

MAX_FILES = 50_000
MAX_BYTES = 4 << 30


def unpack(archive: Path, root: Path) -> list[str]:
    """Returns the symlinks that were left out."""
    root.mkdir(parents=True)
    links, size = [], 0
    with tarfile.open(archive) as members:
        for count, member in enumerate(members):
            size += member.size
            if count >= MAX_FILES or size > MAX_BYTES:
                limit = f"{MAX_FILES:,} files or {MAX_BYTES >> 30} GiB"
                raise InputError(f"the repository is past the limit of {limit}", hint="keep recipes apart")
            allowed = ".git" not in member.name.lower().split("/") and is_inside(root / member.name, root)
            if allowed and member.issym():
                links.append(member)
            elif not (allowed and _extracts(members, member, root)):
                raise InputError(f"the repository has a file called {member.name!r}", hint="do not use it")
        # Links come last, so that no file is written through one.
        dropped = [link.name for link in links if not _extracts(members, link, root)]
    # Links that each pass the filter can lead outside together.
    made = [link.name for link in links]
    while escaping := [name for name in made if name not in dropped and not is_inside(root / name, root)]:
        (root / escaping[0]).unlink()
        dropped.append(escaping[0])
    return sorted(dropped)


def _extracts(members: tarfile.TarFile, member: tarfile.TarInfo, root: Path) -> bool:
    try:
        members.extract(member, root, filter="data")
    except tarfile.FilterError:
        return False
    return True

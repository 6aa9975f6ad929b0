"""What an ELF or PE file is called, what it links, and where its sections lie."""

import io
import mmap
import os
import re
import struct
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

from envsmith.binaries.fatbin import Image
from envsmith.system.versions import numbers

_ALLOCATED, _EXECUTABLE = 0x2, 0x4
_GNU_STACK, _MAY_EXECUTE = 0x6474E551, 0x1
_TEXTS = ("soname", "rpath", "runpath")


@dataclass(frozen=True, kw_only=True)
class Section:
    name: str
    offset: int
    size: int
    address: int
    executable: bool


@dataclass(frozen=True, kw_only=True)
class Linkage:
    soname: str | None = None
    rpath: str | None = None
    runpath: str | None = None
    needed: tuple[str, ...] = ()
    glibc: str | None = None
    sections: tuple[Section, ...] = ()


def mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def read_linkage(image: Image) -> Linkage | None:
    """None for a file that is neither ELF nor PE. Raises ValueError for one that is damaged."""
    if image[:4] == b"\x7fELF":
        return _read_elf(image)
    return _read_pe(image) if image[:2] == b"MZ" else None


def _read_elf(image: Image) -> Linkage:
    from elftools.common.exceptions import ELFError
    from elftools.construct import ConstructError
    from elftools.elf.dynamic import DynamicSection
    from elftools.elf.elffile import ELFFile
    from elftools.elf.gnuversions import GNUVerNeedSection

    texts, needed, versions, sections = {}, [], [], []
    try:
        elf = ELFFile(cast(IO[bytes], image) if isinstance(image, mmap.mmap) else io.BytesIO(image))
        names = elf.get_section(elf.get_shstrndx())["sh_offset"]
        # Headers alone: iter_sections() also parses the symbol hash table, which takes seconds.
        for index in range(elf.num_sections()):
            start = elf["e_shoff"] + index * elf["e_shentsize"]
            header = elf.structs.Elf_Shdr.parse(image[start : start + elf["e_shentsize"]])
            if header.sh_type in ("SHT_DYNAMIC", "SHT_GNU_verneed"):
                section = elf.get_section(index)
                if isinstance(section, DynamicSection):
                    tags: list[Any] = list(section.iter_tags())
                    needed = [tag.needed for tag in tags if hasattr(tag, "needed")]
                    texts = {key: getattr(tag, key) for tag in tags for key in _TEXTS if hasattr(tag, key)}
                elif isinstance(section, GNUVerNeedSection):
                    versions = [need.name for _, needs in section.iter_versions() for need in needs]
            elif header.sh_type == "SHT_PROGBITS" and header.sh_flags & _ALLOCATED:
                name = image[names + header.sh_name : names + header.sh_name + 64].partition(b"\0")[0]
                sections.append(
                    Section(
                        name=name.decode(errors="replace"),
                        offset=header.sh_offset,
                        size=header.sh_size,
                        address=header.sh_addr,
                        executable=bool(header.sh_flags & _EXECUTABLE),
                    )
                )
    except (ELFError, ConstructError, AssertionError, AttributeError, OverflowError, TypeError) as error:
        raise ValueError(f"damaged ELF file: {error}") from error
    glibcs = [name.removeprefix("GLIBC_") for name in versions if name.startswith("GLIBC_2.")]
    return Linkage(
        soname=texts.get("soname"),
        rpath=texts.get("rpath"),
        runpath=texts.get("runpath"),
        needed=tuple(needed),
        glibc=max(glibcs, key=numbers, default=None),
        sections=tuple(sections),
    )


def _read_pe(image: Image) -> Linkage:
    import pefile

    try:
        pe = pefile.PE(data=image, fast_load=True)
        imports = [pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_IMPORT"]]
        pe.parse_data_directories(imports, import_dllnames_only=True)
    except pefile.PEFormatError as error:
        raise ValueError(f"damaged PE file: {error}") from error
    return Linkage(
        needed=tuple(e.dll.decode(errors="replace") for e in getattr(pe, "DIRECTORY_ENTRY_IMPORT", ())),
        sections=tuple(
            Section(
                name=section.Name.rstrip(b"\0").decode(errors="replace"),
                offset=section.PointerToRawData,
                size=section.SizeOfRawData,
                address=section.VirtualAddress,
                executable=bool(section.IMAGE_SCN_MEM_EXECUTE),
            )
            for section in pe.sections
        ),
    )


def executable_stack_flag(library: Path) -> tuple[int, bytes] | None:
    """Where a 64-bit ELF file asks for an executable stack, and the bytes there that would not."""
    with library.open("rb") as file, suppress(struct.error):
        magic, start, size, count = struct.unpack("<6s26xQ14xHH", file.read(58))
        for position in range(start, start + size * count, size or 1) if magic == b"\x7fELF\2\1" else ():
            file.seek(position)
            kind, flags = struct.unpack("<II", file.read(8))
            if kind == _GNU_STACK and flags & _MAY_EXECUTE:
                return position + 4, struct.pack("<I", flags & ~_MAY_EXECUTE)
    return None


def search_folders(search_path: str | None, origin: Path) -> list[Path]:
    """The folders of an RPATH or the like, with $ORIGIN standing for the folder of `origin`."""
    entries = dict.fromkeys((search_path or "").split(":"))
    return [
        Path(os.path.normpath(re.sub(r"\$\{?ORIGIN\}?", lambda _: str(origin.parent), each)))
        for each in entries
        if each
    ]

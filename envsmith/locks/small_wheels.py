"""Writing the small wheels and archives that envsmith makes up itself."""

import io
from collections.abc import Iterable, Mapping

_UNIX = 3


def wheel_bytes(
    name: str, version: str, platform_tag: str, files: dict[str, bytes], requires: Iterable[str] = ()
) -> bytes:
    info, pure = f"{name.replace('-', '_')}-{version}.dist-info", str(platform_tag == "any").lower()
    needs = "".join(f"Requires-Dist: {line}\n" for line in requires)
    texts = {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: {pure}\nTag: py3-none-{platform_tag}\n",
    }
    texts[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in (*files, *texts, f"{info}/RECORD"))
    return zip_bytes(files | texts)


def zip_bytes(files: Mapping[str, bytes | str]) -> bytes:
    """The same on every machine and on every day, and thus not compressed."""
    import zipfile

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as wheel:
        for path, content in files.items():
            entry = zipfile.ZipInfo(path)
            entry.create_system, entry.external_attr = _UNIX, 0o100644 << 16
            wheel.writestr(entry, content)
    return packed.getvalue()

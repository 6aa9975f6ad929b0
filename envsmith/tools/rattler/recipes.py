"""The recipe that a conda package carries."""

from pathlib import Path

from rattler.package_streaming import extract


def recipe_in(package: Path, scratch: Path) -> str:
    """With its variables filled in. Empty if it has none, or cannot be unpacked."""
    try:
        extract(package, scratch)
    except OSError:
        return ""
    files = (scratch / "info" / "recipe" / name for name in ("meta.yaml", "rendered_recipe.yaml"))
    return "\n".join(file.read_text("utf-8", errors="replace") for file in files if file.is_file())

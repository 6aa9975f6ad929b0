"""Poetry's and Pipenv's tables for a requirement, as pip writes it."""

import re
from typing import Any


def poetry_lines(name: str, value: Any) -> list[str]:
    """A list has an entry for each platform, or for each range of Pythons."""
    return [poetry_line(name, each) for each in (value if isinstance(value, list) else [value])]


def poetry_line(name: str, value: Any) -> str:
    table = value if isinstance(value, dict) else {"version": value}
    head = name + (f"[{','.join(table['extras'])}]" if table.get("extras") else "")
    if "git" in table:
        revision = next((f"@{table[key]}" for key in ("ref", "rev", "tag", "branch") if key in table), "")
        line = f"{head} @ git+{table['git'].removeprefix('git+')}{revision}"
    elif "path" in table:
        line = ("-e " if table.get("editable") or table.get("develop") else "") + f"./{table['path']}"
    elif place := table.get("url") or table.get("file"):
        line = f"{head} @ {place}"
    else:
        line = head + poetry_range(str(table.get("version", "*")))
    first, *more = _conditions(table) or [""]
    marker = " and ".join(f"({each})" for each in (first, *more)) if more else first
    return line + (f" ; {marker}" if marker else "")


def _conditions(table: dict[str, Any]) -> list[str]:
    conditions = [table["markers"]] if table.get("markers") else []
    # Pipenv takes any marker's name as a key.
    of_pipenv = (key for key in table if re.fullmatch(r"(sys|os|platform|python)_\w+", key))
    conditions += [f"{key} {table[key]}" for key in of_pipenv]
    if platform := table.get("platform"):
        conditions.append(f"sys_platform == {platform!r}")
    for sign, version in re.findall(r"([<>=!~]+)([^,]+)", poetry_range(str(table.get("python", "")))):
        name = "python_full_version" if version.count(".") > 1 and "*" not in version else "python_version"
        conditions.append(f"{name} {sign} {version.removesuffix('.*')!r}")
    return conditions


def poetry_range(text: str) -> str:
    """^1.14 is >=1.14,<2; ~1.14 is >=1.14,<1.15; of alternatives, the last is taken."""
    clauses = []
    for sign, version in re.findall(r"(\^|~(?!=)|[<>=!~]=?=?)?\s*(\d[\w.*+!-]*)", text.rpartition("|")[2]):
        parts = [int(part) for part in re.findall(r"\d+", re.split(r"[a-z]", version)[0])]
        if sign in ("^", "~"):
            first_nonzero = next((i for i, part in enumerate(parts) if part), len(parts) - 1)
            kept = first_nonzero if sign == "^" else min(len(parts) - 1, 1)
            clauses += [f">={version}", "<" + ".".join(map(str, [*parts[:kept], parts[kept] + 1]))]
        else:
            clauses.append(f"{sign if sign not in ('', '=') else '=='}{version}")
    return ",".join(clauses)

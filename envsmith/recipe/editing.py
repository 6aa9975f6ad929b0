"""Changing single values in a recipe's text, so that its comments and its layout stay."""

import json
import re
from collections.abc import Callable
from dataclasses import replace

import yaml
from packaging.utils import canonicalize_name

from envsmith.errors import InputError
from envsmith.model import Request
from envsmith.recipe.recipe import Recipe, parse_recipe
from envsmith.recipe.writer import as_scalar, moved_pip
from envsmith.system.files import decode
from envsmith.system.requirements import conda_name, parse_pip
from envsmith.system.secrets import redact


class NotEditable(Exception):
    """The text has a form that cannot be changed safely."""


def edited_recipe(recipe: Recipe, request: Request) -> tuple[bytes, Recipe]:
    """The content that makes the file ask for this request, and the recipe that it then is."""
    old, content = recipe.request, recipe.path.read_bytes()

    def pip_name(spec: str) -> str:
        parsed = parse_pip(spec, old.folder)
        return canonicalize_name(parsed.name) if parsed.name else str(parsed.path or parsed.url)

    try:
        encoding = json.detect_encoding(content)
        text = content.decode(encoding)
        before = {**old.releases, "python": old.python}
        for key, value in {**request.releases, "python": request.python}.items():
            text = _with_value(text, key, value) if value and value != before.get(key) else text
        pip = [
            spec if spec in old.pip else moved_pip(spec, request, recipe.path.parent) for spec in request.pip
        ]
        text = _with_list(text, "pip", old.pip, pip, pip_name)
        text = _with_list(text, "conda", old.conda, list(request.conda), conda_name)
        text = _with_list(text, "channels", old.channels, list(request.channels), str)
        content = text.encode(encoding)
        edited = parse_recipe(decode(content, str(recipe.path)), recipe.path, shown=str(recipe.path))
    except (InputError, UnicodeError) as error:
        raise NotEditable from error
    if replace(edited, request=old) != recipe:  # An alias can make one edit change two places.
        raise NotEditable
    return content, edited


def _with_list(text: str, key: str, old: tuple[str, ...], new: list[str], name: Callable[[str], str]) -> str:
    # Recipes get committed, so credentials stay out of them.
    added = [redact(each) for each in new if each not in old]
    for gone in (each for each in old if each not in new):
        successor = next((each for each in added if name(each) == name(gone)), None)
        text = _with_item(text, key, gone, successor)
        added = [each for each in added if each != successor]
    for each in added:
        text = _appended(text, key, as_scalar(each))
    return text


def _with_value(text: str, key: str, value: str) -> str:
    if (entry := _entry(text, key)) is None:
        return _with_new_key(text, key, f" {as_scalar(value)}")
    start, end = _span(entry)
    return text[:start] + " " * (start == end) + as_scalar(value) + text[end:]


def _with_item(text: str, key: str, old: str, new: str | None) -> str:
    """Puts `new` in place of `old` in a list. Without `new`, it is only removed."""
    node = _entry(text, key)
    start, end = _find(node, old)
    if new is not None:
        return text[:start] + as_scalar(new) + text[end:]
    if not isinstance(node, yaml.SequenceNode):
        return text[:start].rstrip(" ") + text[end:]
    before, after = text[:start], text[end:]
    if not node.flow_style:
        before = re.sub(r"- +$", "", before)
    elif comma := re.match(r" *, *", after):
        after = after[comma.end() :]
    else:
        before = re.sub(r", *$", "", before)
    line_start = before.rfind("\n") + 1
    if not before[line_start:].strip():
        # Its line goes, unless it has a comment too.
        rest = re.match(r" *\r?(\n|$)", after)
        before, after = (before[:line_start], after[rest.end() :]) if rest else (before, after.lstrip(" "))
    return before + after


def _entry(text: str, key: str) -> yaml.Node | None:
    try:
        top = yaml.compose(text, yaml.SafeLoader)
    except yaml.YAMLError as error:
        raise NotEditable from error
    if not isinstance(top, yaml.MappingNode):
        raise NotEditable
    return next((value for name, value in top.value if name.value == key), None)


def _span(node: yaml.Node) -> tuple[int, int]:
    return node.start_mark.index, node.end_mark.index


def _find(node: yaml.Node | None, value: str) -> tuple[int, int]:
    items = node.value if isinstance(node, yaml.SequenceNode) else [node] if node else []
    for first in range(len(items)):
        # Between brackets, YAML ends an item at the comma of numpy>=1.19,<2.
        for last in range(first, len(items)):
            if not isinstance(items[last], yaml.ScalarNode):
                break
            if ",".join(each.value for each in items[first : last + 1]).strip() == value:
                return _span(items[first])[0], _span(items[last])[1]
    raise NotEditable


def _appended(text: str, key: str, item: str) -> str:
    node, newline = _entry(text, key), _newline(text)
    if node is None:
        return _with_new_key(text, key, f"{newline}  - {item}")
    start, end = _span(node)
    if isinstance(node, yaml.SequenceNode) and not node.flow_style:
        dash = " " * node.start_mark.column + "- "
        return _with_line_after(text, _span(node.value[-1])[1], dash + item)
    if isinstance(node, yaml.SequenceNode):
        place = _span(node.value[-1])[1] if node.value else end - 1
        return text[:place] + ", " * bool(node.value) + item + text[place:]
    if not isinstance(node, yaml.ScalarNode):
        raise NotEditable
    if start == end:
        return _with_line_after(text, end, f"  - {item}")
    items = [item] if node.tag.endswith(":null") else [as_scalar(node.value), item]
    return f"{text[:start]}[{', '.join(items)}]{text[end:]}"


def _with_new_key(text: str, key: str, value: str) -> str:
    """Below the example that a new recipe has in a comment, or else at the end."""
    example = re.search(rf"(?m)^# {key}: ", text)
    return _with_line_after(text, example.end() if example else len(text.rstrip()), f"{key}:{value}")


def _with_line_after(text: str, index: int, line: str) -> str:
    end = index + len(re.split(r"[\r\n]", text[index:], maxsplit=1)[0])
    return text[:end] + _newline(text) + line + text[end:]


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"

"""From the files of a project to what its code needs."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import PurePosixPath

from envsmith.errors import InputError
from envsmith.matrix.api_names import libraries
from envsmith.matrix.imports import import_facts
from envsmith.model import Code, Use
from envsmith.projects.code.notebooks import code_cells
from envsmith.projects.code.python2 import is_python2
from envsmith.projects.code.statements import Mention, Statements
from envsmith.projects.tree import Tree
from envsmith.system.files import read_text
from envsmith.system.python_text import without_prose

MOST_FILES = 20_000
_LARGEST_NOTEBOOK = 32 << 20
_MODULES = (".py", ".pyx", ".so", ".pyd")
_ASIDE = re.compile(r"(.*/)?((docs?|tests?|third[-_]?party|build/lib[^/]*)/.*|(setup|conftest|noxfile)\.py)")
"""What a user does not run, and other people's code."""
_NAMED_AS_TEST = re.compile(r"test_.*\.py|.*_test\.py")
_OF_UNIT_TESTS = re.compile(r"TestCase\b|\b(?:pytest|absltest)\b")
"""The name alone does not tell, since test_model.py is as often the script that evaluates a model."""


@dataclass
class Reading:
    code: Code = field(default_factory=Code)
    importers: dict[str, list[str]] = field(default_factory=dict)
    """The files that import each framework."""
    unread: list[str] = field(default_factory=list)
    """Files that are past a limit, or are not what their names say."""


def read_code(tree: Tree, only: str | None = None) -> Reading:
    """`only` names the one file to read. The others then just tell which modules are the project's own."""
    reader, unread = _Reader(tree), []
    sources = [path for path in tree.files if path.suffix in (".py", ".ipynb")]
    sources = [PurePosixPath(only)] if only else [path for path in sources if not _ASIDE.fullmatch(str(path))]
    # A fault is shown at its first place, and a script's line is of more use than a notebook's.
    sources.sort(key=lambda path: path.suffix != ".py")
    for path in sources[:MOST_FILES]:
        try:
            reader.read(path, skips_tests=not only)
        except InputError as error:
            if only:
                raise InputError(f"{tree.root / only}: {error.message}", hint=error.hint) from None
            unread.append(str(path))
    importing = [file for files in reader.importers.values() for file in files]
    code = Code(
        uses=tuple(use for use in reader.uses.values() if not reader.is_assigned(use.name)),
        imports=tuple(reader.imports.values()),
        python2_files=tuple(reader.python2),
        cuda_files=tuple(str(path) for path in tree.files if path.suffix == ".cu" and not only),
        frameworks_apart=bool(importing) and len(set(importing)) == len(importing),
    )
    return Reading(code, reader.importers, [*unread, *map(str, sources[MOST_FILES:])])


class _Reader:
    def __init__(self, tree: Tree) -> None:
        self._root, self._facts = tree.root, import_facts()
        self.uses: dict[tuple[str, str], Use] = {}
        self.imports: dict[str, Use] = {}
        self.importers: dict[str, list[str]] = {}
        self.python2: list[str] = []
        self._assigned: set[str] = set()
        self._homes: dict[str, set[tuple[str, ...]]] = {}
        """For the name of each of the project's modules and folders of modules, the folders that hold one."""
        self._packages = {path.parts[:-1] for path in tree.files if path.name == "__init__.py"}
        for path in tree.files:
            parts = (*path.parts[:-1], path.name.partition(".")[0]) if path.suffix in _MODULES else ()
            for depth, name in enumerate(parts):
                homes = self._homes.setdefault(name, set())
                # A folder without __init__.py does not hide an installed package of its name.
                if depth == len(parts) - 1 or parts[: depth + 1] in self._packages:
                    homes.add(parts[:depth])

    def read(self, path: PurePosixPath, *, skips_tests: bool) -> None:
        is_notebook = path.suffix == ".ipynb"
        if is_notebook:
            cells = code_cells(read_text(self._root / path, _LARGEST_NOTEBOOK))
        else:
            cells = [(0, read_text(self._root / path))]
        source = "\n".join(code for _, code in cells)
        starts = list(accumulate((code.count("\n") + 1 for _, code in cells), initial=1))

        def as_use(name: str, mention: Mention) -> Use:
            cell = cells[bisect_right(starts, mention.line) - 1][0]
            return Use(
                name, f"{path}, cell {cell}," if is_notebook else f"{path}:{mention.line}", mention.kind
            )

        text = without_prose(source)
        if skips_tests and _NAMED_AS_TEST.fullmatch(path.name) and _OF_UNIT_TESTS.search(text):
            return
        statements = Statements(text)
        tops = {each.name.partition(".")[0] for each in statements.imports}
        foreign = {top for top in tops - self._facts.standard_modules if not self._is_own(top, path)}
        roots = foreign & libraries().keys()
        for framework in {libraries()[root].framework for root in roots}:
            self.importers.setdefault(framework, []).append(str(path))
        for mention in (*statements.imports, *statements.attributes(roots)):
            top = mention.name.partition(".")[0]
            if mention.is_guarded or top not in foreign:
                continue
            if top in roots and (mention.name, mention.kind) not in self.uses:
                self.uses[mention.name, mention.kind] = as_use(mention.name, mention)
            if mention.kind == "module" and top not in self.imports:
                self.imports[top] = as_use(top, mention)
        self._assigned |= statements.assigned
        if is_python2(source, text, statements):
            self.python2.append(str(path))

    def is_assigned(self, name: str) -> bool:
        """Whether the program itself provides it, as with tf.contrib = shim."""
        parts = name.split(".")
        return any(".".join(parts[:length]) in self._assigned for length in range(2, len(parts) + 1))

    def _is_own(self, module: str, importer: PurePosixPath) -> bool:
        """Scripts change sys.path, so any file of that name counts, unless a known package has it too."""
        if module not in self._homes:
            return False
        if module not in self._facts.packages and module not in libraries():
            return True
        folder = importer.parts[:-1]
        reached = {(), ("src",), *([] if folder in self._packages else [folder])}
        return not reached.isdisjoint(self._homes[module])

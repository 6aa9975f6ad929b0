"""A recipe: a request and its named targets, in a file that a team shares."""

from dataclasses import dataclass
from pathlib import Path

from envsmith.model import Json, Request, Target
from envsmith.recipe.reader import RecipeReader
from envsmith.released import FRAMEWORKS
from envsmith.system.files import from_here, read_text
from envsmith.system.requirements import absolute_path
from envsmith.system.secrets import redact

SUFFIXES = (".yml", ".yaml")
FOLDER = "recipes"


@dataclass(frozen=True, kw_only=True)
class Recipe:
    name: str
    description: str
    request: Request
    targets: dict[str, Target]
    """In the file's order. There may be none."""
    path: Path
    smoke: tuple[str, ...] = ()
    """The shell commands that `recipe test` runs in the environment. They have no part in its locks."""
    read_only: bool = False
    """A ready recipe or a repository's copy, where envsmith must not write locks."""
    repository: str | None = None
    commit: str | None = None
    root: Path | None = None
    """The repository's copy. Paths in the recipe and in its locks must stay inside it."""

    @property
    def project_folder(self) -> Path:
        """The folder that holds recipes/, or else the recipe's own."""
        folder = self.path.parent
        return folder.parent if folder.name == FOLDER else folder

    @property
    def locks_folder(self) -> Path:
        """Each target's lock is in a subfolder named after the target."""
        return self.project_folder / "locks" / self.name

    def to_json(self) -> Json:
        request = self.request
        return {
            "name": self.name,
            "description": self.description,
            "path": str(self.path),
            "repository": self.repository,
            "commit": self.commit,
            **{name: request.releases.get(name) for name in FRAMEWORKS},
            "python": request.python,
            "cuda": request.cuda,
            "flavor": request.flavor,
            "wheel": request.wheel and str(request.wheel),
            "pip": list(map(redact, request.pip)),
            "conda": list(map(redact, request.conda)),
            "channels": list(map(redact, request.channels)),
            "pins": "flexible" if request.leeway else "strict",
            "exclude_newer": request.exclude_newer and request.exclude_newer.isoformat(),
            "compiler": request.wants_compiler,
            "variables": dict(request.variables),
            "smoke": list(map(redact, self.smoke)),
            "targets": {name: target.to_json() for name, target in self.targets.items()},
        }


def read_recipe(path: Path, *, shown: str = "", as_given: str = "", root: Path | None = None) -> Recipe:
    shown = shown or str(from_here(path))
    return parse_recipe(read_text(path), path, shown=shown, as_given=as_given, root=root)


def parse_recipe(
    text: str, path: Path, *, shown: str, as_given: str = "", root: Path | None = None
) -> Recipe:
    """The recipe that this text is when it is saved as `path`, or one InputError with all of its faults.

    Faults call the file `shown`, and suggested commands `as_given`. `root` is set for a repository's copy.
    """
    path = absolute_path(".", path)
    reader = RecipeReader(path, shown, root)
    description, request, targets, smoke = reader.read(text, (("--recipe", as_given or shown),))
    name = request.name or path.stem
    return Recipe(
        name=name,
        description=description,
        request=request,
        targets=targets,
        path=path,
        smoke=smoke,
        root=root,
    )

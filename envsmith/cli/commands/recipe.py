"""envsmith recipe: write recipes, and use a team's repository."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from envsmith.cli import inputs, output, progress
from envsmith.cli.options import AsJson, RequestOptions, TargetOptions, grouped, option, output_option
from envsmith.errors import CheckError, EnvsmithError, InputError
from envsmith.model import Json, Target
from envsmith.released import FRAMEWORKS
from envsmith.system.faults import escaped
from envsmith.system.secrets import redact
from envsmith.system.settings import load_settings

if TYPE_CHECKING:
    from envsmith.recipe.catalog import RecipeFile
    from envsmith.recipe.repositories import Repository

group = Typer(
    help="Write recipes, and use a team's repository of them.",
    epilog=output.examples(
        "envsmith recipe init segmentation --tf 2.10 --gpu V100,A100 --pip scikit-image",
        "envsmith recipe init --repo lab-environments",
        "envsmith recipe test",
        "envsmith recipe add lab git@example.org:lab/environments.git",
        "envsmith create --recipe lab/segmentation",
    ),
)
RepositoryName = Annotated[str, Argument(metavar="NAME", help="Your name for the repository, such as lab.")]


@group.command("init")
@grouped
def init(
    what: RequestOptions,
    where: TargetOptions,
    place: Annotated[
        str | None, Argument(metavar="[NAME|FILE]", help="The recipe; with --repo, the repository's folder.")
    ] = None,
    name: Annotated[str | None, Option("--name", "-n", metavar="NAME", help="The recipe's name.")] = None,
    file: Annotated[Path | None, output_option("FILE", "Where to write it.")] = None,
    target: Annotated[str | None, option("--target", "NAME", "The target's name.")] = None,
    repo: Annotated[bool, Option("--repo", help="Lay out a team repository, with its CI files.")] = False,
    force: Annotated[bool, Option("--force", help="Replace an existing recipe.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write a commented recipe from the options given."""
    from envsmith.workflows.new_recipe import Draft, start_recipe, start_repository

    request = inputs.request_from(what, where)
    machine = None if where == TargetOptions() else inputs.target_from(where)
    if repo and file:
        raise InputError("--repo writes a folder, not one file", hint="drop -o: recipe init --repo FOLDER")
    draft = Draft(request=request, machine=machine, name=name, target_name=target, force=force)
    started = start_repository(draft, Path(place or ".")) if repo else start_recipe(draft, place, file)
    for note in started.notes:
        output.message(output.wrap(note.message, "warning: "))
    if as_json:
        files = {"written": list(map(str, started.written)), "kept": list(map(str, started.kept))}
        output.result_json(files | {"warnings": [note.to_json() for note in started.notes]})
        return
    output.result("\n".join([*(f"Wrote {p}" for p in started.written), *(f"Kept {p}" for p in started.kept)]))
    output.message(f"Next: {started.next_step}")


@group.command("list")
def list_recipes(as_json: AsJson = False) -> None:
    """List the recipes here, in your team repositories, and ready-made."""
    from envsmith.recipe.catalog import all_recipe_files
    from envsmith.recipe.repositories import list_repositories

    settings = load_settings()
    recipes = [_listed(entry) for entry in all_recipe_files(settings)]
    repositories = list_repositories(settings)
    if as_json:
        output.result_json({"recipes": recipes, "repositories": [each.to_json() for each in repositories]})
        return
    rows = [["RECIPE", "FROM", "RELEASE", "TARGETS", "DESCRIPTION"]]
    for each in recipes:
        about = each.get("description", "cannot be read; `envsmith recipe show` says why")
        releases = ", ".join(f"{name} {each[name]}" for name in FRAMEWORKS if each.get(name))
        cells = [each["reference"], each["origin"], releases or "?"]
        rows.append([escaped(cell) for cell in (*cells, ",".join(each.get("targets", ())), about)])
    output.result(output.table(rows))
    for repository in repositories:
        output.message(_describe(repository))


@group.command("show")
def show(
    reference: Annotated[str, Argument(metavar="NAME|FILE", help="As for --recipe.")], as_json: AsJson = False
) -> None:
    """Show a recipe as envsmith reads it, or all of its faults."""
    from envsmith.recipe.catalog import find_recipe

    recipe = find_recipe(reference, load_settings())
    described = recipe.to_json()
    if as_json:
        output.result_json(described)
        return
    described["variables"] = [f"{name}={value}" for name, value in recipe.request.variables]
    described["targets"] = [f"{name}: {_machine(target)}" for name, target in recipe.targets.items()]
    rows = [
        ["" if index else key, escaped(redact(line))]
        for key, value in described.items()
        for index, line in enumerate(value if isinstance(value, list) else [value] if value else [])
    ]
    output.result(output.table(rows))


@group.command("test")
def test(
    references: Annotated[
        list[str] | None, Argument(metavar="[NAME|FILE]...", help="All of this repository, if none is named.")
    ] = None,
    targets: Annotated[list[str] | None, option("--target", "NAME", "Only this target; repeatable.")] = None,
    no_verify: Annotated[bool, Option("--no-verify", help="Skip envsmith's own checks.")] = False,
    no_cache: Annotated[
        bool, Option("--no-cache", help="Delete each lock's downloads before the next, to save space.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Build each lock in a temporary folder, verify it, and run the recipe's smoke commands in it."""
    from envsmith.workflows.lock_jobs import write_job_summary
    from envsmith.workflows.recipe_tests import Tester, jobs_for

    settings = load_settings()
    tester = Tester(
        settings=settings, progress=progress.for_stderr(), check=not no_verify, use_cache=not no_cache
    )
    reports = tester.run(jobs_for(references or (), targets or (), settings))
    write_job_summary(reports)
    if all(report.status == "skipped" for report in reports):
        reasons = "".join(f"\n  {report.label}: {report.details[0]}" for report in reports)
        hint = (
            "run it on a machine that can build one of the targets" if reports else "give a recipe a target"
        )
        raise CheckError(
            f"nothing was tested, since there is no lock that can be built here{reasons}", hint=hint
        )
    lines = ["\n  ".join([f"{report.status}: {report.label}", *report.details]) for report in reports]
    output.result_as(as_json, {"locks": [report.to_json() for report in reports]}, "\n".join(lines))
    if any(report.problems for report in reports):
        output.message("hint: run `envsmith lock --all`, and commit the locks")
    raise Exit(max(report.exit_code for report in reports))


@group.command("add")
def add(
    name: RepositoryName,
    url: Annotated[str, Argument(metavar="URL", help="What you would give to git clone.")],
    ref: Annotated[str | None, option("--ref", "REF", "A branch, tag or commit.")] = None,
    as_json: AsJson = False,
) -> None:
    """Add a team's git repository. Its recipes are then called NAME/RECIPE."""
    from envsmith.recipe.repository_sync import add_repository

    repository = add_repository(name, url, ref, load_settings())
    if redact(url) != url:
        output.message("warning: the URL's credentials are not kept; updates need a git credential helper")
    _warn_of_contents(repository)
    output.result_as(as_json, repository.to_json(), f"Added {_describe(repository)}")


@group.command("update")
def update(
    names: Annotated[list[str] | None, Argument(metavar="[NAME]...", help="All, if none is named.")] = None,
    as_json: AsJson = False,
) -> None:
    """Fetch your team repositories again. One that cannot be reached keeps its last copy."""
    from envsmith.recipe.repositories import get_repository, list_repositories
    from envsmith.recipe.repository_sync import update_repository

    settings = load_settings()
    chosen = [get_repository(name, settings) for name in names] if names else list_repositories(settings)
    if not chosen:
        output.message("There are no repositories to update. Add one with `envsmith recipe add NAME URL`.")
    updated, failures = [], {}
    for old in chosen:
        try:
            new = update_repository(old, settings)
        except EnvsmithError as error:
            failures[old.name] = error
            continue
        updated.append(new.to_json() | {"previous_commit": old.commit})
        _warn_of_contents(new)
        if not as_json:
            output.result(f"{'Unchanged' if new.commit == old.commit else 'Updated'} {_describe(new)}")
    if failures:
        lines = [f"{name} keeps its last copy: {error.message}" for name, error in failures.items()]
        first = next(iter(failures.values()))
        raise type(first)("\n".join(lines), hint=first.hint, code=first.code)
    if as_json:
        output.result_json({"repositories": updated})


@group.command("remove")
def remove(name: RepositoryName, as_json: AsJson = False) -> None:
    """Forget a team repository. Environments that were built from it stay."""
    from envsmith.recipe.repository_sync import remove_repository

    repository = remove_repository(name, load_settings())
    output.result_as(as_json, repository.to_json(), f"Removed {repository.name}")


def _listed(entry: "RecipeFile") -> Json:
    known = {"reference": entry.reference, "origin": entry.origin}
    try:
        return known | entry.read().to_json()
    except InputError as error:
        return known | {"path": str(entry.path), "error": error.message}


def _machine(target: Target) -> str:
    parts = [gpu.name for gpu in target.gpus] or ["no GPU"]
    limits = {"driver": target.driver, "glibc": target.glibc}
    return ", ".join([*parts, *(f"{key} {value}" for key, value in limits.items() if value), target.platform])


def _describe(repository: "Repository") -> str:
    ref = f" ({repository.ref})" if repository.ref else ""
    state = (
        f"at {repository.commit[:12]}" if repository.commit else "has no copy; run `envsmith recipe update`"
    )
    return f"{repository.name}: {repository.url}{ref} {state}"


def _warn_of_contents(repository: "Repository") -> None:
    from envsmith.recipe.catalog import recipe_files_of

    for link in repository.dropped:
        output.message(f"warning: left out {link!r}, a symlink that leads outside the repository")
    if not recipe_files_of(repository):
        output.message(f"warning: {repository.name} has no recipes; they belong in recipes/NAME.yml")

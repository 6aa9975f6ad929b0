import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from envsmith.errors import InputError
from envsmith.recipe import reader
from envsmith.recipe.recipe import read_recipe
from envsmith.system.resources import shipped
from tests.conftest import on_linux

RECIPE = """\
version: 1
name: segmentation
description: Café
tensorflow: 2.10
python: 3.10
pip: [scikit-image, numpy>=1.19,<2]
conda: [ffmpeg]
variables: {TF_CPP_MIN_LOG_LEVEL: 01}
targets:
  cluster: {gpu: [V100, A100], driver: 470.80}
  laptop: {gpu: none}
"""
SCHEMA = json.loads((shipped("recipes") / "recipe.schema.json").read_text())


def read(text, encoding="utf-8"):
    Path("lab.yaml").write_bytes(text.encode(encoding))
    return read_recipe(Path("lab.yaml"))


def fault(text):
    with pytest.raises(InputError) as caught:
        read(text)
    return caught.value.message


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_reads_values_as_typed_however_it_was_saved(encoding, newline):
    recipe = read(RECIPE.replace("\n", newline), encoding)
    assert (recipe.request.tensorflow, recipe.request.python, recipe.description) == ("2.10", "3.10", "Café")
    assert recipe.request.pip == ("scikit-image", "numpy>=1.19,<2")
    assert recipe.request.variables == (("TF_CPP_MIN_LOG_LEVEL", "01"),)
    assert recipe.targets["cluster"].driver == "470.80"
    assert [len(target.gpus) for target in recipe.targets.values()] == [2, 0]


def test_reports_every_fault_with_line_key_and_suggestion():
    said = fault("tensorflow: 2.10\npyton: 3.9\npip: [numpy=1.19]\ntargets:\n  a: {gpu: A600}\n")
    assert 'lab.yaml:2: pyton: unknown key; did you mean "python"?' in said
    assert "lab.yaml:3: pip:" in said and '"numpy==1.19"' in said
    assert 'lab.yaml:5: targets.a.gpu: unknown GPU "A600"; did you mean' in said


BOMB = "x-0: &a0 [a, a]\n" + "".join(f"x-{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (BOMB, "with aliases expanded"),
        ("pip: " + "[" * 5000, "nested deeper"),
        ("#" * (2 << 20), "larger than"),
        ("pip: " + "[" * 30 + "]" * 30, "nested deeper"),
        ("tensorflow: 2.5\npip: [" + "a," * 10_001 + "]", "10,000 values"),
        ("tensorflow: 2.5\nname: " + "a" * 5000, "4096 characters"),
        (
            "tensorflow: 2.5\ntargets:\n" + "".join(f"  t{n}: {{gpu: none}}\n" for n in range(101)),
            "limit of 100",
        ),
        ("pip: &a [*a]", "no anchor"),
        ("name: !!python/object/apply:os.getcwd []", "not allowed"),
        ("tensorflow: 2.5\ntensorflow: 2.6", "duplicate key"),
        ("tensorflow: 2.5\ntargets:\n\ta: {gpu: none}", "not tabs"),
        ("dependencies: [numpy]", "--from"),
        ("", "empty"),
    ],
    ids=lambda value: value[:20],
)
def test_refuses(text, expected):
    assert expected in fault(text)


@pytest.mark.parametrize(
    ("line", "valid"),
    [
        *(("python: '>=3.8,<3.11'", True), ("python: three", False), ("python: [3.9]", False)),
        *(("cuda: 11.2", True), ("flavor: nvidia", True), ("flavor: amd", False), ("version: 3", False)),
        *(("name: a.b", True), ("name: ../up", False), ("gpu: V100", False), ("x-any: {a: 1}", True)),
        *(("pip: numpy", True), ("pip:", True), ("pip: [-e .]", True), ("pip: [--pre]", False)),
        *(("pip: [{a: b}]", False), ("conda: [-c]", False), ("pins: flexible", True), ("pins: no", False)),
        *(("exclude_newer: '2020-01-31'", True), ("exclude_newer: soon", False), ("wheel: a.zip", False)),
        *(("variables: {A: 1}", True), ("variables: {A B: 1}", False), ("variables: [A]", False)),
        *(("targets: {a: {gpu: 8.6, platform: win-64}}", True), ("targets: {a: {gpu: auto}}", False)),
        *(("smoke: python a.py", True), ("smoke: [a, b c]", True), ("smoke: ''", False)),
        *(("targets: {a: {}}", False), ("targets: {a: {gpu: []}}", False), ("targets: [a]", False)),
        *(("targets: {a/b: {gpu: T4}}", False), ("targets: {a: {gpu: T4, driver: 11.2}}", False)),
    ],
)
def test_schema_and_reader_agree(line, valid):
    text = f"tensorflow: 2.5\n{line}\n"
    assert jsonschema.Draft7Validator(SCHEMA).is_valid(yaml.safe_load(text)) == valid
    assert read(text).name if valid else fault(text)


def test_schema_has_the_readers_keys():
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    assert tuple(SCHEMA["properties"]) == reader.KEYS
    assert tuple(SCHEMA["definitions"]["target"]["properties"]) == reader.TARGET_KEYS


@pytest.mark.parametrize("path", sorted(shipped("recipes").glob("*.yml")), ids=lambda path: path.stem)
def test_ready_recipes_are_valid(path):
    jsonschema.validate(yaml.safe_load(path.read_text()), SCHEMA)
    recipe = read_recipe(path)
    assert recipe.name == path.stem and recipe.description and recipe.targets


@on_linux
def test_init_writes_what_was_given(envsmith):
    Path("recipes").mkdir()
    pips = ["numpy>=1.19,<2", "a[b]; os_name == 'nt'", "-e ./src", "x @ https://me:secret@example.org/x.zip"]
    options = ["--tf", "2.10", "--python", "3.10", "--gpu", "V100,8.6", "--driver", "470.80"]
    envsmith("recipe", "init", "seg", *options, *(f"--pip={spec}" for spec in pips), code=0)
    text = Path("recipes/seg.yml").read_text()
    jsonschema.validate(yaml.safe_load(text), SCHEMA)
    shown = envsmith("recipe", "show", "seg", "--json", code=0).json
    assert (shown["tensorflow"], shown["python"]) == ("2.10", "3.10")
    assert shown["pip"][:3] == [*pips[:2], "-e ../src"] and "secret" not in text
    assert [gpu["compute_capability"] for gpu in shown["targets"]["gpu"]["gpus"]] == ["7.0", "8.6"]
    assert "--force" in envsmith("recipe", "init", "seg", code=2).stderr
    assert Path("recipes/seg.yml").read_text() == text


def test_init_writes_no_faulty_recipe(envsmith):
    envsmith("recipe", "init", "--tf", "newest", code=2)
    assert not list(Path().iterdir())


def test_the_manuals_example_and_keys_are_the_readers():
    page = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text()
    assert list(read(page.split("```yaml\n")[1].partition("```")[0]).targets) == ["cluster", "laptop"]
    assert all(f"`{key}`" in page for key in (*reader.KEYS, *reader.TARGET_KEYS))
    assert all(f"`{path.stem}`" in page for path in shipped("recipes").glob("*.yml"))


def test_reads_a_recipe_pasted_from_a_web_page():
    pasted = "```yaml\n" + RECIPE.replace(": ", ":\xa0").replace("\n  ", "\n\xa0\xa0") + "```\n"
    assert read(pasted) == read(RECIPE)


@pytest.mark.parametrize(
    ("options", "version", "releases"),
    [
        (("--tf", "2.10"), 1, {"tensorflow": "2.10"}),
        (("--tf", "2.15", "--platform", "linux-aarch64", "--gpu", "none"), 2, {"tensorflow": "2.15"}),
        (("--torch", "1.10.1+cu111"), 2, {"torch": "1.10.1+cu111"}),
        (("--jax", "0.4.30"), 2, {"jax": "0.4.30"}),
        (("--tf", "2.15", "--torch", "latest"), 2, {"tensorflow": "2.15", "torch": "latest"}),
    ],
)
def test_a_new_recipe_has_each_framework_in_the_oldest_format(envsmith, options, version, releases):
    envsmith("recipe", "init", "new.yml", *options, code=0)
    written = yaml.safe_load(Path("new.yml").read_text())
    jsonschema.validate(written, SCHEMA)
    shown = envsmith("recipe", "show", "new.yml", "--json", code=0).json
    assert written["version"] == version
    assert {name: shown[name] for name in ("tensorflow", "torch", "jax") if shown[name]} == releases


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("pytorch: 2.1", 'pytorch: unknown key; did you mean "torch"?'),
        ("python: 3.9", "or name torch or jax in its place"),
        ("tensorflow: 2.15\njax:", "jax: has no value"),
        ("jax: 0.4.30\nflavor: compat", "JAX has none"),
        ("torch: new", "not a PyTorch version"),
    ],
)
def test_faults_of_other_frameworks(envsmith, text, expected):
    Path("lab.yml").write_text(text)
    said = " ".join(envsmith("recipe", "show", "lab.yml", code=2).stderr.split())
    assert expected in said and "faults" not in said

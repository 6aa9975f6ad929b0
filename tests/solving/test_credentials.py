"""Made-up tokens and passwords must open the loopback mirror, and show nowhere."""

import base64
import hashlib
import shutil
import subprocess
from dataclasses import replace
from importlib.metadata import distributions
from pathlib import Path

import pytest

import envsmith as api
from envsmith.locks import conda_lock_writer, folder
from envsmith.system.credentials import with_credentials, withhold
from envsmith.system.secrets import redact
from envsmith.system.settings import load_settings
from tests.conftest import slow
from tests.mirror import CPU, PYTHON, RELEASE, SITE_PACKAGES, Mirror
from tests.solving.test_sites import written

TOKEN = "s3cr3tT0kenXq7Zw"
BUILD = ("-p", "env", "--no-verify", "--json")
WHEEL = "files/foo-1.0-py3-none-any.whl"


@pytest.fixture
def cold(envsmith, tmp_path_factory):
    """Runs with an empty cache, and fails if the token is printed."""

    def run(*arguments, env=None, code=0):
        cache = {"ENVSMITH_CACHE_DIR": tmp_path_factory.mktemp("cache")}
        ran = envsmith(*arguments, env=cache | (env or {}), code=code)
        assert "s3cr3t" not in ran.stdout + ran.stderr
        return ran

    return run


@pytest.fixture
def spec(mirror):
    """Its server needs both the token and the harmless part, and else denies that the file exists."""
    mirror.packages.wheel("foo", "1.0")

    def guard(handler, path):
        query = set(handler.path.partition("?")[2].split("&"))
        return "foo" in path and query != {"ref=main", f"private_token={TOKEN}"} and not handler.reply(404)

    mirror.fault = guard
    return f"foo @ {mirror.url}/{WHEEL}?private_token={TOKEN}&ref=main"


def assert_nothing_holds_the_token():
    assert b"s3cr3t" not in written(".")


def test_a_token_in_a_query_builds_and_is_written_nowhere(cold, spec):
    cold("create", *CPU, "--pip", spec, "-o", "lock", *BUILD)
    assert f"{WHEEL}?ref=main" in Path("lock/conda-lock.yml").read_text()
    (foo,) = distributions(name="foo", path=[f"env/{SITE_PACKAGES}"])
    (origin,) = (file for file in foo.files if file.name == "direct_url.json")
    digest = base64.urlsafe_b64encode(hashlib.sha256(origin.read_binary()).digest())
    assert origin.hash.value == digest.decode().rstrip("=")
    shutil.rmtree("env")
    assert "which is fresh" in cold("create", *CPU, "--pip", spec, "-o", "lock", *BUILD).stderr
    cold("lock", *CPU, "--pip", spec.replace(TOKEN, "renewed"), "-o", "lock", "--check")
    cold("pack", *CPU, "--pip", spec, "-o", "one.pack", "--json")
    cold("export", "docker", "--lock", "lock", "-o", "image")
    for json in ((), ("--json",)):
        cold("resolve", "--tf", "1.14", "--gpu", "A100", "--pip", spec, *json, code=3)
    assert_nothing_holds_the_token()


def test_a_later_build_says_how_to_give_the_token_and_that_works(cold, spec, mirror):
    cold("lock", *CPU, "--pip", spec, "-o", "lock")
    assert "ENVSMITH_CREDENTIALS" in cold("create", "--lock", "lock", *BUILD, code=4).json["error"]["hint"]
    assert "ENVSMITH_CREDENTIALS" in cold("pack", "--lock", "lock", "-o", "one.pack", code=4).stderr
    given = {"ENVSMITH_CREDENTIALS": f"{mirror.url}/files/?private_token={TOKEN}"}
    cold("create", "--lock", "lock", *BUILD, env=given)
    cold("pack", "--lock", "lock", "-o", "one.pack", env=given)
    cold("lock", *CPU, "--pip", redact(spec), "-o", "again", env=given)
    assert written("again") == written("lock")
    assert_nothing_holds_the_token()


def test_the_api_builds_what_it_locked(spec):
    lock = api.lock(api.resolve(api.Request(tensorflow=RELEASE, python=PYTHON, pip=(spec,)), "none"))
    shutil.rmtree(load_settings().cache_dir / "uv")
    api.build(lock, "env", verify=False)
    assert Path("env", SITE_PACKAGES, "foo").is_dir() and TOKEN not in repr(lock)


def test_a_lock_that_0_1_0_left_a_token_in_is_fresh_and_builds(cold, spec):
    cold("lock", *CPU, "--pip", spec, "-o", "lock")
    lock = folder.read_lock(Path("lock"))
    pypi = [replace(each, url=spec.split()[-1]) if each.name == "foo" else each for each in lock.pypi]
    old = replace(lock, pypi=tuple(pypi), inputs=lock.inputs | {"pip": [spec]}, warnings=())
    folder.write_lock(old, Path("lock"))
    assert conda_lock_writer.render_conda_lock(old, Path("lock")).count(TOKEN) == 3
    cold("lock", *CPU, "--pip", spec, "-o", "lock", "--check")
    cold("create", "--lock", "lock", *BUILD)
    cold("pack", "--lock", "lock", "-o", "one.pack")
    cold("export", "docker", "--lock", "lock", "-o", "image")
    shutil.rmtree("lock")
    assert_nothing_holds_the_token()


@pytest.mark.parametrize("root", [f"/{TOKEN}/lab", *slow("/t/s3cr3t", "/lab/s3cr3t")])
def test_a_token_in_the_path_of_the_index_and_the_mirror(cold, packages, root):
    packages.wheel("foo", "1.0")
    with Mirror(packages, root=root) as server:
        site = server.variables()
        cold("lock", *CPU, "--pip", f"foo @ {server.url}/{WHEEL}", "-o", "direct", env=site)
        cold("create", *CPU, "-o", "lock", *BUILD, env=site)
        cold("pack", "--lock", "lock", "-o", "one.pack", env=site)
        for part in ("/simple/", "/files/", "/conda/"):
            server.fault = lambda handler, path, part=part: part in path and not handler.reply(404)
            cold("create", *CPU, "-p", "other", "--no-verify", "--json", "-o", "none", env=site, code=4)
    cold("pack", "--lock", "lock", "-o", "two.pack", env=site, code=4)
    with Mirror(packages) as elsewhere:
        cold("create", "--lock", "lock", "-p", "moved", "--no-verify", env=elsewhere.variables())
    assert_nothing_holds_the_token()


@pytest.mark.parametrize("password", ["s3cr3t/s3cr3t", "s3cr3t@s3cr3t#s3cr3t?s3cr3t;s3cr3t", "12/s3cr3t"])
def test_a_password_with_a_urls_own_signs_works_everywhere(cold, packages, password):
    packages.wheel("foo", "1.0")
    packages.conda("tool", "1.0")
    login = f"alice:{password}"
    with Mirror(packages, login=login) as site, Mirror(packages, login=login) as other:
        address = other.url.replace("://", f"://{login}@")
        asked = ("--pip", f"foo @ {address}/{WHEEL}", "--channel", f"{address}/conda")
        cold("create", *CPU, *asked, "--conda", f"{other.url}/conda::tool", *BUILD, env=site.variables(login))
        assert any("tool-1.0" in path for path in other.requests)
        cold("recipe", "add", "lab", f"{address}/absent.git", code=4)
    assert_nothing_holds_the_token()


def test_a_git_package_behind_a_login(cold, mirror, tmp_path_factory):
    repository = tmp_path_factory.mktemp("repository")
    built = mirror.packages.wheel("foo", "1.0")
    shutil.copy(built, repository)
    (repository / "pyproject.toml").write_text(
        "[project]\nname = 'foo'\nversion = '1.0'\n"
        "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n"
    )
    (repository / "backend.py").write_text(
        "import shutil\ndef build_wheel(folder, *more, **options):\n"
        f"    shutil.copy({built.name!r}, folder)\n    return {built.name!r}\n"
    )
    for step in (
        "init -b main",
        "add .",
        "-c user.name=a -c user.email=a@b commit -m a",
        "update-server-info",
    ):
        subprocess.run(["git", *step.split()], cwd=repository, check=True, capture_output=True)
    for file in filter(Path.is_file, (repository / ".git").rglob("*")):
        mirror.packages.files[f"/foo.git/{file.relative_to(repository / '.git')}"] = file.read_bytes()
    with Mirror(mirror.packages, login=f"alice:{TOKEN}") as server:
        address = server.url.replace("://", f"://alice:{TOKEN}@")
        cold("create", *CPU, "--pip", f"foo @ git+{address}/foo.git@main", "-o", "lock", *BUILD)
        quiet = {"GIT_TERMINAL_PROMPT": "0"}
        for command in (
            ("pack", "--lock", "lock", "-o", "one.pack"),
            ("create", "--lock", "lock", "-p", "other"),
            ("recipe", "add", "lab", f"{server.url}/foo.git"),
        ):
            assert "refused the login" in cold(*command, env=quiet, code=4).stderr
        cold("pack", "--lock", "lock", "-o", "one.pack", env={"ENVSMITH_CREDENTIALS": address})
    assert_nothing_holds_the_token()


@pytest.mark.parametrize("status", [401, *slow(403)])
def test_a_refused_login_is_called_that(cold, mirror, status):
    cold("lock", *CPU, "-o", "lock")
    locking, building = ("lock", *CPU, "-o", "new"), ("create", "--lock", "lock", "-p", "env")
    packing = ("pack", "--lock", "lock", "-o", "one.pack")
    for part, commands in {
        "/simple/": [locking, (*locking, "--pip", "pandas"), building, packing],
        "/files/": [locking, building, packing],
        "repodata": [locking],
        ".tar.bz2": [building, packing],
    }.items():
        mirror.fault = lambda handler, path, part=part: part in path and not handler.reply(status)
        for command in commands:
            error = cold(*command, "--json", code=4).json["error"]
            assert "refused the login" in error["message"] and str(status) in error["message"], (
                part,
                command,
            )
            assert (error["code"], ".netrc" in error["hint"]) == ("download-failed", True)


def test_a_setting_that_holds_no_credential_is_refused_unprinted(cold):
    assert "credentials" in cold("list", env={"ENVSMITH_CREDENTIALS": TOKEN}, code=2).stderr


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("(https://a.example/f.whl?access_token=X): 404", "(https://a.example/f.whl): 404"),
        (
            "'f @ https://a.example/f.whl?raw=true&apiKey=X#sha256=1'",
            "'f @ https://a.example/f.whl?raw=true#sha256=1'",
        ),
        ("https://a.example/f?X-Amz-Date=1&X-Amz-Signature=X&job=b", "https://a.example/f?job=b"),
        ("https://a.example/f?sv=2024&sig=X%3D", "https://a.example/f?sv=2024"),
        (f"https://a.example/f?t={TOKEN}&{TOKEN}", "https://a.example/f"),
        ("https://al:p/w@a.example/x", "https://a.example/x"),
        ("https://al:p@w/w@a.example/x", "https://a.example/x"),
        ("https://al:p'w#w)@a.example", "https://a.example"),
        ("https://al:/w@a.example/x", "https://a.example/x"),
        ("http://al:p?w@proxy:3128", "http://proxy:3128"),
        ("https://to/ken@a.example/x", "https://a.example/x"),
        ("git+https://al:p/w@a.example/r.git@v1.0", "git+https://a.example/r.git@v1.0"),
        ("git+ssh://git:w@a.example/r.git@v1", "git+ssh://git@a.example/r.git@v1"),
        ("https://a:w@a.example/x,https://b:w@b.example/y", "https://a.example/x,https://b.example/y"),
        ("https://a.example/t/X/lab::tool", "https://a.example/lab::tool"),
        ("git+https://forge:8443/r.git@release/1.0#subdirectory=a", None),
        ("https://a.example/it's.zip?key=X[gpu] ; os_name", "https://a.example/it's.zip[gpu] ; os_name"),
        ("did you mean https://a.example/simple?", None),
        ("git+file:///srv/a@b.example/r@main", None),
        ("http://[::1]:80/r@main", None),
        (f"https://a.example/f.whl?ref={'0a' * 20}&download=1&author=me", None),
        ("see https://a.example/issues?q=1.", None),
    ],
)
def test_what_is_hidden_and_what_stays(text, shown):
    assert redact(text) == (shown or text)


def test_the_words_of_an_index_path_stay(monkeypatch):
    url = "https://a.example/MyTeam/api/v4/projects/1234567/pypi-remote/_packaging/python3/+simple"
    monkeypatch.setenv("ENVSMITH_PYPI_INDEX", url)
    load_settings()
    assert redact(url) == url


def test_a_credential_goes_only_where_it_came_from():
    assert withhold("https://al:w@only.example/lab?token=X") == "https://only.example/lab"
    assert with_credentials("https://only.example/lab/f?a=1") == "https://al:w@only.example/lab/f?a=1&token=X"
    for other in ("http://only.example/lab", "https://only.example/lab2", "https://only.example.org/lab"):
        assert with_credentials(other) == other

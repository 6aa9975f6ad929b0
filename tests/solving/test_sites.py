"""Mirrors, certificates, logins and proxies, with real servers on loopback."""

from pathlib import Path

import pytest
import trustme

from tests.mirror import CPU, Mirror

LOGIN = "alice:s3cr3t-word"
CREATE = ("create", *CPU, "-p", "env", "--no-verify")


@pytest.fixture
def private(packages, tmp_path, monkeypatch):
    """Behind a login and the site's own certificate authority, whose bundle is ca.pem."""
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Mirror(packages, login=LOGIN, certificate=authority.issue_cert("127.0.0.1")) as server:
        yield server


def written(*folders):
    return b"".join(
        path.read_bytes() for folder in folders for path in Path(folder).rglob("*") if path.is_file()
    )


def test_a_login_in_the_address_reaches_no_file_and_no_output(envsmith, private):
    ran = envsmith(*CREATE, env=private.variables(LOGIN) | {"ENVSMITH_CA_BUNDLE": "ca.pem"}, code=0)
    assert b"s3cr3t" not in written("locks", "env") + (ran.stdout + ran.stderr).encode()


def test_condarc_pip_configuration_and_netrc_are_enough(envsmith, private, home, tmp_path):
    (home / ".condarc").write_text(
        f"mirrored_channels:\n  conda-forge: [{private.url}/conda]\nssl_verify: {tmp_path}/ca.pem\n"
    )
    (home / ".netrc").write_text("machine 127.0.0.1 login {} password {}\n".format(*LOGIN.split(":")))
    Path("pip.conf").write_text(f"[global]\nindex-url = {private.url}/simple\n")
    envsmith(*CREATE, env={"PIP_CONFIG_FILE": tmp_path / "pip.conf"}, code=0)
    assert {path.split("/")[1] for path in private.requests} == {"conda", "simple", "files"}


@pytest.mark.parametrize(
    ("login", "bundle", "said"), [("alice:wr0ng-word", "ca.pem", "401"), (LOGIN, "", "certificate")]
)
def test_a_wrong_login_or_an_unknown_certificate_is_a_clear_error(envsmith, private, login, bundle, said):
    ran = envsmith(
        "lock", *CPU, "--json", env=private.variables(login) | {"ENVSMITH_CA_BUNDLE": bundle}, code=4
    )
    assert said in ran.stderr
    assert "-word" not in ran.stdout + ran.stderr


def test_a_lock_made_behind_one_mirror_builds_and_packs_behind_another(envsmith, packages, tmp_path):
    with Mirror(packages) as first:
        envsmith(
            "lock",
            *CPU,
            "-o",
            "lock",
            env=first.variables() | {"ENVSMITH_CACHE_DIR": tmp_path / "one"},
            code=0,
        )
    with Mirror(packages, login=LOGIN) as second:
        values = second.variables(LOGIN).items()
        Path("config.toml").write_text(
            "".join(f"{k.removeprefix('ENVSMITH_').lower()} = '{v}'\n" for k, v in values)
            + "envs_dir = 'envs'\n"
        )
        envsmith(
            "create",
            "--lock",
            "lock",
            "-n",
            "moved",
            "--no-verify",
            env={"ENVSMITH_CONFIG": "config.toml"},
            code=0,
        )
        envsmith("pack", "--lock", "lock", "-o", "moved.pack", env={"ENVSMITH_CONFIG": "config.toml"}, code=0)
    assert Path("envs/moved/bin/python").exists()


def test_a_proxy_carries_every_request(envsmith, packages):
    with Mirror(packages) as origin, Mirror(packages) as proxy:
        envsmith(
            *CREATE,
            env=origin.variables() | {"ENVSMITH_PROXY": proxy.url, "no_proxy": "", "NO_PROXY": ""},
            code=0,
        )
    assert origin.requests == []
    assert all(request.startswith(origin.url) for request in proxy.requests)


def test_a_mistyped_setting_gets_a_suggestion(envsmith):
    Path("config.toml").write_text("cache_dri = 'x'\n")
    assert (
        'did you mean "cache_dir"' in envsmith("list", env={"ENVSMITH_CONFIG": "config.toml"}, code=2).stderr
    )

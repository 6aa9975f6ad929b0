"""What conda's and pip's own configuration say about mirrors, proxies, certificates and folders."""

import os
import sys
from pathlib import Path
from typing import Any

import platformdirs

from envsmith.errors import InputError
from envsmith.system.files import configured_path, read_text


def read_settings() -> dict[str, Any]:
    """Their settings, under envsmith's keys."""
    conda, pip = _condarc(), _pip_options()
    proxies = _table(conda, "proxy_servers")
    certificates = [
        os.environ.get("REQUESTS_CA_BUNDLE") if "SSL_CERT_FILE" not in os.environ else None,
        conda.get("ssl_verify"),
        pip.get("cert"),
    ]
    mirrors = {
        name: f"{url}".rstrip("/") + f"/{name}" for name, url in _table(conda, "custom_channels").items()
    }
    mirrored = _table(conda, "mirrored_channels")
    mirrors |= {name: urls[0] for name, urls in mirrored.items() if urls and isinstance(urls, list)}
    found = {
        "conda_mirrors": {str(name): os.path.expandvars(str(url)) for name, url in mirrors.items()},
        "channel_alias": os.path.expandvars(str(conda.get("channel_alias") or "")),
        "pypi_index": pip.get("index-url"),
        "ca_bundle": next((path for path in certificates if _is_file(path)), None),
    }
    if not any(name.lower() in ("https_proxy", "http_proxy", "all_proxy") for name in os.environ):
        proxy = str(proxies.get("https") or proxies.get("http") or pip.get("proxy") or "")
        found["proxy"] = proxy if "://" in proxy or not proxy else f"http://{proxy}"
    return {key: value for key, value in found.items() if value}


def conda_envs_dirs() -> list[Path]:
    """The folders in which conda, mamba or micromamba looks for named environments."""
    configured = _condarc().get("envs_dirs") or []
    named = (os.environ.get("CONDA_ENVS_PATH") or os.environ.get("CONDA_ENVS_DIRS") or "").split(os.pathsep)
    named += map(str, configured if isinstance(configured, list) else [configured])
    folders = [configured_path(folder) for folder in named if folder]
    folders += [root / "envs" for root in _conda_roots()]
    personal = Path.home() / ".conda" / "envs"
    return folders + ([personal] if personal.is_dir() or os.environ.get("CONDA_EXE") else [])


def _conda_roots() -> list[Path]:
    roots = [Path(root)] if (root := os.environ.get("MAMBA_ROOT_PREFIX")) else []
    if program := os.environ.get("CONDA_EXE"):
        roots.insert(0, Path(program).parent.parent)
    return [root for root in roots if root.is_dir()]


def _condarc() -> dict[str, Any]:
    home = Path.home()
    system = Path("C:/ProgramData/conda" if os.name == "nt" else "/etc/conda")
    folders = [system, *_conda_roots(), home / ".config" / "conda", home / ".conda"]
    paths = [folder / name for folder in folders for name in (".condarc", "condarc")]
    paths += [home / ".condarc", home / ".mambarc", Path(os.environ.get("CONDARC", os.devnull))]
    merged: dict[str, Any] = {}
    for path in filter(_is_file, paths):
        import yaml

        try:
            content = yaml.safe_load(read_text(path))
        except (yaml.YAMLError, RecursionError, ValueError) as error:
            # The parser's own message quotes the line, which may hold a password.
            mark = getattr(error, "problem_mark", None)
            where = f"{path}:{mark.line + 1}" if mark else path
            raise InputError(f"{where}: this is not valid YAML", hint="mend or move that file") from None
        for key, value in content.items() if isinstance(content, dict) else ():
            merged[key] = _table(merged, key) | value if isinstance(value, dict) else value
    for key in ("channel_alias", "ssl_verify"):
        merged[key] = os.environ.get(f"CONDA_{key.upper()}") or merged.get(key)
    return merged


def _pip_files() -> list[Path]:
    named = os.environ.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return []
    if os.name == "nt":
        folders = [platformdirs.site_config_path("pip", False), Path.home() / "pip"]
    else:
        shared = platformdirs.site_config_dir("pip", multipath=True).split(os.pathsep)
        folders = [*map(Path, shared), Path("/etc"), Path.home() / ".pip"]
    folders += [platformdirs.user_config_path("pip", False, roaming=True), Path(sys.prefix)]
    paths = [folder / ("pip.ini" if os.name == "nt" else "pip.conf") for folder in folders]
    return [path for path in [*paths, *([Path(named)] if named else [])] if _is_file(path)]


def _pip_options() -> dict[str, str]:
    import configparser

    parser = configparser.RawConfigParser(strict=False)
    for path in _pip_files():
        try:
            parser.read_string(read_text(path))
        except configparser.Error:
            raise InputError(f"{path} is not a valid pip configuration", hint="mend or move it") from None
    options = {
        key.replace("_", "-"): value
        for section in filter(parser.has_section, ("global", "install"))
        for key, value in parser.items(section)
    }
    for key in ("index-url", "cert", "proxy"):
        options[key] = os.environ.get("PIP_" + key.upper().replace("-", "_")) or options.get(key, "")
    return options


def _table(config: dict[str, Any], key: str) -> dict[str, Any]:
    value = config.get(key)
    return value if isinstance(value, dict) else {}


def _is_file(path: object) -> bool:
    return isinstance(path, str | Path) and os.path.isfile(os.path.expanduser(path))  # noqa: PTH111, PTH113

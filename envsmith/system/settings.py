"""A site's folders, mirrors and certificates: variables first, then config.toml, then conda's and pip's."""

import os
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

from envsmith.errors import InputError
from envsmith.system import credentials
from envsmith.system.files import configured_path, read_text
from envsmith.system.once import Once
from envsmith.system.secrets import escape_logins, hide_path_tokens, redact

T = TypeVar("T")
CONDA_FORGE = "conda-forge"
NO_INDEX = "none"
"""In place of the address of a framework's own index, this says that it must not be asked."""
_FOLDER_KEYS = ("cache_dir", "envs_dir")
_URL_KEYS = ("conda_mirror", "channel_alias", "pypi_index", "nvidia_index", "torch_index", "proxy")
_KEYS = (*_FOLDER_KEYS, *_URL_KEYS, "no_proxy", "ca_bundle", "credentials", "nvcc")


@dataclass(frozen=True, kw_only=True)
class Settings:
    cache_dir: Path
    data_dir: Path
    """Holds the list of environments, recipe repositories and the user's own scans."""
    envs_dir: Path | None = None
    """None is conda's envs folder if there is one, else a folder in `data_dir`."""
    pypi_index: str | None = None
    """None is the default of the library that asks."""
    nvidia_index: str | None = None
    """Where --flavor nvidia comes from. None is NVIDIA's own."""
    torch_index: str | None = None
    """The folder that holds a folder for each of PyTorch's variants. None is PyTorch's own; see NO_INDEX."""
    conda_mirrors: tuple[tuple[str, str], ...] = ()
    """A channel's name or URL, and the URL to fetch it from."""
    channel_alias: str | None = None
    """A server that mirrors every channel by name."""
    proxy: str | None = None
    no_proxy: str | None = None
    ca_bundle: Path | None = None
    nvcc: Path | None = None
    """This site's toolkit, for locks that were made with another machine's."""
    reuse_answers: bool = True
    """Whether solving may go by what the servers said minutes ago."""
    answers: Once[Any] = field(default_factory=Once, compare=False, repr=False)
    """What the servers said in this run. Copies share it, and `load_settings` starts another."""

    def network_variables(self) -> dict[str, str]:
        """What tells uv, py-rattler and git of the proxy and the certificates."""
        variables: dict[str, str] = {}
        if self.proxy:
            variables |= dict.fromkeys(("http_proxy", "https_proxy"), self.proxy)
        if self.no_proxy:
            variables["no_proxy"] = self.no_proxy
        variables |= {name.upper(): value for name, value in variables.items()}
        if self.ca_bundle:
            variables |= dict.fromkeys(("SSL_CERT_FILE", "GIT_SSL_CAINFO"), str(self.ca_bundle))
        return variables

    def once(self, question: Hashable, ask: Callable[[], T]) -> T:
        """Asks once in a run, however many of its jobs want to know."""
        answer: T = self.answers.get((self, question), ask)
        return answer


def data_dir() -> Path:
    return _path(os.environ.get("ENVSMITH_DATA_DIR") or platformdirs.user_data_dir("envsmith", False))


def config_path() -> Path:
    named = os.environ.get("ENVSMITH_CONFIG")
    return _path(named) if named else platformdirs.user_config_path("envsmith", False) / "config.toml"


def is_switched_off(key: str) -> bool:
    """Whether the setting of a framework's own index says NO_INDEX. Quicker than loading all settings."""
    return (os.environ.get(f"ENVSMITH_{key.upper()}") or _read_config().get(key)) == NO_INDEX


def load_settings() -> Settings:
    from envsmith.system import other_tools

    values: dict[str, Any] = {}
    mirrors: dict[str, str] = {}
    variables = {key: value for key in _KEYS if (value := os.environ.get(f"ENVSMITH_{key.upper()}"))}
    layers: list[dict[str, Any]] = [other_tools.read_settings(), _read_config(), variables]
    for layer in layers:
        if "channel_alias" in layer:
            mirrors.clear()
        mirrors |= layer.pop("conda_mirrors", {})
        if "conda_mirror" in layer:
            mirrors[CONDA_FORGE] = layer.pop("conda_mirror")
        values |= layer
    for name, url in [*mirrors.items(), *((key, values[key]) for key in _URL_KEYS if key in values)]:
        if "://" not in url and (name, url) != ("torch_index", NO_INDEX):
            hint = f"start it with https://; see {config_path()} and the ENVSMITH_ variables"
            raise InputError(f"the address that is set for {name} is not a URL", hint=hint)
    mirrors = {name: _server(url) for name, url in mirrors.items()}
    values |= {key: _server(values[key]) for key in _URL_KEYS if key in values}
    servers = [*mirrors.values(), *(values[key] for key in _URL_KEYS if key in values and key != "proxy")]
    credentials.configure([*servers, *map(_with_a_credential, values.pop("credentials", "").split())])
    values.setdefault("cache_dir", platformdirs.user_cache_dir("envsmith", False))
    values |= {key: _path(values[key]) for key in (*_FOLDER_KEYS, "ca_bundle", "nvcc") if key in values}
    if "ca_bundle" in values and not values["ca_bundle"].is_file():
        raise InputError(f"the CA bundle {values['ca_bundle']} does not exist", hint="correct ca_bundle")
    return Settings(data_dir=data_dir(), conda_mirrors=tuple(mirrors.items()), **values)


def _server(url: str) -> str:
    url = escape_logins(url.strip().replace(" ", "%20"))
    hide_path_tokens(url)
    return url


def _with_a_credential(url: str) -> str:
    if redact(url) == url:
        hint = "write each as a URL, with USER:PASSWORD@ before its host or a query like ?private_token=TOKEN"
        raise InputError(
            "an entry of the credentials setting is not a URL with a login or a token", hint=hint
        )
    return url


def _path(text: str) -> Path:
    return configured_path(text).absolute()


def _read_config() -> dict[str, Any]:
    path = config_path()
    if not path.exists() and not os.environ.get("ENVSMITH_CONFIG"):
        return {}
    import tomllib

    try:
        config = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = "write lines like cache_dir = '/scratch/cache'; single quotes keep backslashes"
        raise InputError(f"{path}: {error}", hint=hint) from None
    faults = [fault for key, value in config.items() if (fault := _fault(key, value))]
    if faults:
        hint = f"the keys are {', '.join(_KEYS)} and the table conda_mirrors"
        raise InputError("\n".join(f"{path}: {fault}" for fault in faults), hint=hint)
    for key in config.keys() & {*_FOLDER_KEYS, "ca_bundle", "nvcc"}:
        config[key] = str(path.parent / configured_path(config[key]))
    return {key: value for key, value in config.items() if value}


def _fault(key: str, value: object) -> str | None:
    if key == "conda_mirrors":
        is_table = isinstance(value, dict) and all(isinstance(url, str) for url in value.values())
        return None if is_table else "conda_mirrors must be a table of channel = 'URL'"
    if key not in _KEYS:
        from difflib import get_close_matches

        close = get_close_matches(key, (*_KEYS, "conda_mirrors"), 1)
        return f'unknown key "{key}"' + (f'; did you mean "{close[0]}"?' if close else "")
    return None if isinstance(value, str) else f"{key} must be text in quotes"

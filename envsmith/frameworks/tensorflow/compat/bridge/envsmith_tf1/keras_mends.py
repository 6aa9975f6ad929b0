"""Changes that make the base's `tf.keras` behave, and save its models, as 1.15's did."""

from types import ModuleType
from typing import Any, Callable, Dict

from . import RELEASE
from .wrapping import around

# Settings that layers and metrics gained after 1.15, which refuses a saved model that has one.
_GAINED_DEFAULTS = {"groups": 1, "multi_label": False, "label_weights": None, "class_id": None, "beta": 0.0}


def _tell_old_version(module: ModuleType) -> None:
    vars(module)["__version__"] = "2.2.4-tf"


def _keep_sign_of_cosine(module: ModuleType) -> None:
    """The loss is the negative cosine, except in 1.14 and 1.15."""
    if RELEASE.startswith(("1.14.", "1.15.")):
        around(module, "cosine_similarity")(lambda own, *args, **kwargs: -own(*args, **kwargs))


def _call_accuracy_acc(module: ModuleType) -> None:
    """Programs read `history["acc"]`. Only in eager mode does the base call it otherwise."""

    @around(module.MetricsContainer, "_get_metric_object")
    def metric(own: Any, container: Any, name: Any, *args: Any) -> Any:
        return own(container, "acc" if name == "accuracy" else name, *args)


def _call_functional_models_model(module: ModuleType) -> None:
    module.Functional.__name__ = "Model"


def _without_gained_defaults(*classes: str) -> Callable[[ModuleType], None]:
    def configuration(own: Any, owner: Any) -> Dict[str, Any]:
        return {name: value for name, value in own(owner).items() if (name, value) not in defaults}

    def mend(module: ModuleType) -> None:
        for name in classes:
            around(getattr(module, name), "get_config")(configuration)

    defaults = list(_GAINED_DEFAULTS.items())
    return mend


_KERAS = "tensorflow.python.keras"
MENDS: Dict[str, Callable[[ModuleType], None]] = {
    _KERAS: _tell_old_version,
    f"{_KERAS}.engine.compile_utils": _call_accuracy_acc,
    f"{_KERAS}.engine.functional": _call_functional_models_model,
    f"{_KERAS}.layers.convolutional": _without_gained_defaults("Conv"),
    f"{_KERAS}.losses": _keep_sign_of_cosine,
    f"{_KERAS}.metrics": _without_gained_defaults(
        "AUC", "SensitivityAtSpecificity", "SpecificityAtSensitivity"
    ),
    f"{_KERAS}.optimizer_v2.ftrl": _without_gained_defaults("Ftrl"),
}

"""Keeps back the warnings that the base prints and 1.15 did not."""

import contextlib
import os
import re
import tempfile
import warnings
from typing import Iterator

_STDERR = 2
_NO_CUDA_RUNTIME = re.compile(
    rb"(?m)^.*(Could not load dynamic library '(lib)?cudart|Ignore above cudart dlerror).*\n"
)


def deprecations() -> None:
    """They tell a program to move to TensorFlow 2, and many ignore the verbosity that it has set."""
    from tensorflow.python.platform import tf_logging
    from tensorflow.python.util import deprecation, module_wrapper

    deprecation._PRINT_DEPRECATION_WARNINGS = False
    module_wrapper._PER_MODULE_WARNING_LIMIT = 0
    tf_logging.get_logger().addFilter(lambda record: "` is deprecated. This class" not in str(record.msg))
    warnings.filterwarnings("ignore", r"(?s).*(deprecated|will be removed)", UserWarning, r"tensorflow\.")


@contextlib.contextmanager
def missing_cuda_runtime() -> Iterator[None]:
    """The base looks for CUDA as it loads. A session that wants a GPU still names what is missing."""
    with contextlib.ExitStack() as stack:
        try:
            stderr = stack.enter_context(open(os.dup(_STDERR), "wb"))
            held = stack.enter_context(tempfile.TemporaryFile())
        except OSError:  # There is no stderr, or nowhere to write.
            held = None
        if held is None:
            yield
            return
        os.dup2(held.fileno(), _STDERR)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), _STDERR)
            held.seek(0)
            stderr.write(_NO_CUDA_RUNTIME.sub(b"", held.read()))

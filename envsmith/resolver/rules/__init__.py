"""The compatibility rules. Each yields evidence as text, and a Note for each way in which it fails."""

from collections.abc import Callable, Iterator

from envsmith.matrix.load import Matrix
from envsmith.model import Note, Target
from envsmith.resolver.plan import Plan
from envsmith.resolver.rules import build, code, driver, field, host, libraries

Rule = Callable[[Plan, Target, Matrix], Iterator[Note | str]]

RULES: dict[str, Rule] = {
    "A build exists": build.exists,
    "The toolkit and cuDNN match the libraries that it loads": libraries.are_supplied,
    "There is code for the GPU": code.exists,
    "The driver fits": driver.fits,
    "The host can load it": host.can_load,
    "No known issue forbids it": field.allows,
}

"""Uses the packages that go with PyTorch. Each of them imports beside a release that it cannot work with."""

from importlib.util import find_spec
from typing import Any


def numpy(torch: Any) -> None:
    import numpy as np

    if (2 * torch.from_numpy(np.arange(3.0))).numpy().tolist() != [0, 2, 4]:
        raise ArithmeticError("an array changed on its way through PyTorch")


def torchvision(torch: Any) -> None:
    from PIL import Image
    from torchvision import transforms

    if transforms.ToTensor()(Image.new("RGB", (2, 2), "white")).sum().item() != 12:
        raise ArithmeticError("an image changed on its way into PyTorch")
    suppress_overlaps(torch, "cpu")


def suppress_overlaps(torch: Any, device: str) -> bool:
    """One of torchvision's compiled operators. False if there are none, as before 0.3."""
    if not (find_spec("torchvision") and find_spec("torchvision.ops")):
        return False
    from torchvision.ops import nms

    boxes = torch.tensor([[0.0, 0, 10, 10], [1, 1, 10, 10], [20, 20, 30, 30]], device=device)
    kept = nms(boxes, torch.tensor([0.8, 0.9, 0.7], device=device), 0.5).tolist()
    if kept != [1, 2]:
        raise ArithmeticError(f"wrong numbers: torchvision's nms kept the boxes {kept}, and not [1, 2]")
    return True


def torchaudio(torch: Any) -> None:
    """Its import loads its compiled part, and compares its CUDA with PyTorch's."""
    import torchaudio  # noqa: F401

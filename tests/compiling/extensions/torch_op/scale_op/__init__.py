import torch

from scale_op._C import scale


def doubled():
    return scale(torch.tensor([1.0, 2.0]), 2.0).tolist()

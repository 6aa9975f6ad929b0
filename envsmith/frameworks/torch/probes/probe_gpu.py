"""Computes on a GPU and compares with the CPU, since a wrong stack can give wrong numbers silently."""

import copy
import math
from typing import Any

import probe_companions
import probe_numbers
import probe_training

_FFT_LENGTH = 1000  # On Ada, cuFFT before CUDA 11.8 fails at this length (pytorch/pytorch#88038).


def list_gpus(torch: Any) -> "list[str]":
    # Where is_available() would only say False, this raises the reason.
    torch.cuda.init()
    return [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]


def compare(torch: Any, step: str, device: str = "cuda") -> "dict[str, Any]":
    torch.manual_seed(0)
    if step == "fit":
        probe_numbers.check_learnt(*probe_training.fit(torch, device)[1:])
        return {}
    if step == "vision":
        return {} if probe_companions.suppress_overlaps(torch, device) else {"skipped": True}
    work = {"matmul": _matmul, "convolution": _convolution, "fft": _fft, "rnn": _rnn}
    for got, wanted in work[step](torch, device):
        # The copy to the CPU waits for the GPU, so that an error belongs to the step that caused it.
        difference = got.detach().cpu().double() - wanted.detach().double()
        probe_numbers.check_close(difference.abs().max().item(), wanted.abs().max().item())
    return {}


def _matmul(torch: Any, device: str) -> "list[tuple[Any, Any]]":
    left, right = torch.randn(256, 192), torch.randn(192, 128)
    there = left.to(device)
    # The tanh is one of PyTorch's own kernels, while the product is cuBLAS's.
    return [(there.tanh(), left.tanh()), (there.mm(right.to(device)), left.double().mm(right.double()))]


def _convolution(torch: Any, device: str) -> "list[tuple[Any, Any]]":
    return _both_ways(torch.nn.Conv2d(8, 16, 3, padding=1), torch.randn(4, 8, 16, 16), device)


def _rnn(torch: Any, device: str) -> "list[tuple[Any, Any]]":
    return _both_ways(torch.nn.LSTM(5, 8), torch.randn(6, 4, 5), device)


def _both_ways(layer: Any, inputs: Any, device: str) -> "list[tuple[Any, Any]]":
    """A layer's output and gradients on the device, each with the CPU's. cuDNN computes both layers."""

    def results(place: str) -> "list[Any]":
        moved, fed = copy.deepcopy(layer).to(place), inputs.clone().to(place).requires_grad_()
        output = moved(fed)
        output = output[0] if isinstance(output, tuple) else output
        (output * output).sum().backward()
        return [output, fed.grad, *(weights.grad for weights in moved.parameters())]

    return list(zip(results(device), results("cpu")))


def _fft(torch: Any, device: str) -> "list[tuple[Any, Any]]":
    signal = torch.randn(_FFT_LENGTH)
    there = signal.to(device)
    # torch.rfft gave way to torch.fft.rfft in 1.8.
    got = torch.rfft(there, 1) if hasattr(torch, "rfft") else torch.view_as_real(torch.fft.rfft(there))
    # By the definition, since some builds have no FFT for the CPU.
    times = torch.arange(_FFT_LENGTH).double()
    angles = times[: _FFT_LENGTH // 2 + 1, None] * times * (-2 * math.pi / _FFT_LENGTH)
    return [(got, torch.stack([angles.cos().mv(signal.double()), angles.sin().mv(signal.double())], 1))]

"""Run by an environment's own Python: all of PyTorch's GPU probe that can be tested where there is no GPU."""

import probe_gpu as probe
import torch

for step in ("matmul", "convolution", "fft", "rnn", "fit", "vision"):
    print(step, "skipped" if probe.compare(torch, step, "cpu") else "agrees")

# Wrong numbers are noticed: here, whatever is moved to the device gets other values.
moved = torch.Tensor.to
torch.Tensor.to = lambda self, place, *rest: self * 1.1 if place == "cpu:0" else moved(self, place, *rest)
for step in ("matmul", "convolution", "fft", "rnn"):
    try:
        probe.compare(torch, step, "cpu:0")
        raise AssertionError(f"wrong numbers passed in {step}")
    except ArithmeticError:
        print(step, "notices")

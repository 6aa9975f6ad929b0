"""Trains a small convolutional and recurrent model, saves it, and loads it again.

Nothing here uses NumPy, which PyTorch does not require from 1.9 on.
"""

from typing import Any

import probe_numbers

_STEPS, _FEATURES = 8, 4


def train_save_reload(torch: Any) -> "dict[str, Any]":
    """Writes into the current folder."""
    layers, first, last = fit(torch, "cpu")
    probe_numbers.check_learnt(first, last)
    torch.save(layers.state_dict(), "model.pt")
    reloaded, inputs = _layers(torch), _examples(torch)[0]
    reloaded.load_state_dict(torch.load("model.pt"))
    probe_numbers.check_reloaded((_predict(layers, inputs) - _predict(reloaded, inputs)).abs().max().item())
    return {"losses": [first, last]}


def fit(torch: Any, device: str) -> "tuple[Any, float, float]":
    torch.manual_seed(0)
    layers = _layers(torch).to(device)
    inputs, wanted = (each.to(device) for each in _examples(torch))
    # From 2.1, making an optimizer imports much more of PyTorch, and that needs setuptools and SymPy.
    optimizer, losses = torch.optim.Adam(layers.parameters(), lr=0.01), []
    for _ in range(20):
        optimizer.zero_grad()
        loss = torch.nn.functional.mse_loss(_predict(layers, inputs), wanted)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return layers, losses[0], losses[-1]


def _examples(torch: Any) -> "tuple[Any, Any]":
    inputs = torch.randn(64, _FEATURES, _STEPS)
    return inputs, inputs[:, :1, -2:].mean(2) + 1


def _layers(torch: Any) -> Any:
    nn = torch.nn
    return nn.ModuleList([nn.Conv1d(_FEATURES, 4, 3), nn.LSTM(4, 4), nn.Linear(4, 1)])


def _predict(layers: Any, inputs: Any) -> Any:
    convolution, recurrent, dense = layers
    time_first = convolution(inputs).tanh().permute(2, 0, 1).contiguous()
    return dense(recurrent(time_first)[0][-1])

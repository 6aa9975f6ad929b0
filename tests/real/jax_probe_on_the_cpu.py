"""Run by an environment's own Python: all of JAX's GPU probe that can be tested where there is no GPU."""

import probe_framework
import probe_gpu as probe

jax = probe_framework.imported()
for step in ("matmul", "convolution", "fft", "rnn", "fit"):
    print(step, "skipped" if probe.compare(jax, step, "cpu") else "agrees")

# Wrong numbers are noticed: here, whatever is put on the device gets other values.
put = jax.device_put
jax.device_put = lambda values, device: put([each * 1.1 for each in values], device)
for step in ("matmul", "convolution", "fft", "rnn"):
    try:
        probe.compare(jax, step, "cpu")
        raise AssertionError(f"wrong numbers passed in {step}")
    except ArithmeticError:
        print(step, "notices")

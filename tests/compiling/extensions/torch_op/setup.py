import torch
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

if not torch.cuda.is_available():
    raise SystemExit("like many others, this setup.py wants to see a GPU")

setup(
    name="scale-op",
    version="1.0",
    packages=["scale_op"],
    install_requires=["torch", "six"],
    ext_modules=[CUDAExtension("scale_op._C", ["scale.cpp", "scale_kernel.cu"], libraries=["cublas"])],
    cmdclass={"build_ext": BuildExtension},
)

import subprocess

import tensorflow as tf
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


class BuildOp(build_ext):
    """As the scripts of TensorFlow 1's time do it: an old standard, no architecture, and plain -l."""

    def build_extension(self, extension):
        common = ["-std=c++11", "-O2", "-DNDEBUG", "-I", tf.sysconfig.get_include()]
        subprocess.check_call(["nvcc", *common, "-w", "-c", "scale_kernel.cu", "-Xcompiler", "-fPIC"])
        link = ["-L/usr/local/cuda/lib64", "-ltensorflow_framework", "-lcudart"]
        output = self.get_ext_fullpath(extension.name)
        subprocess.check_call(
            ["g++", *common, "-shared", "-fPIC", "scale.cc", "scale_kernel.o", "-o", output, *link]
        )


setup(
    name="scale-op",
    version="1.0",
    packages=["scale_op"],
    ext_modules=[Extension("scale_op._op", ["scale.cc"])],
    cmdclass={"build_ext": BuildOp},
)

#include <ATen/cuda/CUDAContext.h>
#include <torch/extension.h>

void scale_on_gpu(float *values, int count, float factor, cudaStream_t stream);

at::Tensor scale(const at::Tensor &input, double factor) {
    TORCH_CHECK(input.scalar_type() == at::kFloat, "it takes floats, not ", input.scalar_type());
    if (!input.is_cuda()) return input * factor;
    auto output = input.clone();
    scale_on_gpu(output.data_ptr<float>(), output.numel(), factor, at::cuda::getCurrentCUDAStream());
    return output;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("scale", &scale); }

#define GOOGLE_CUDA 1
#define EIGEN_USE_GPU
#include "tensorflow/core/util/cuda_kernel_helper.h"

__global__ void double_kernel(const float *input, float *output, int count) {
    CUDA_1D_KERNEL_LOOP(index, count) output[index] = 2 * input[index];
}

void double_on_gpu(const Eigen::GpuDevice &device, const float *input, float *output, int count) {
    auto config = tensorflow::GetGpuLaunchConfig(count, device);
    double_kernel<<<config.block_count, config.thread_per_block, 0, device.stream()>>>(input, output, count);
}

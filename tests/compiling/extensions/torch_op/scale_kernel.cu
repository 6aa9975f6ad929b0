#include <cuda_fp16.h>

__global__ void scale_kernel(float *values, int count, float factor) {
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count) values[index] *= factor;
}

void scale_on_gpu(float *values, int count, float factor, cudaStream_t stream) {
    scale_kernel<<<(count + 255) / 256, 256, 0, stream>>>(values, count, factor);
}

#include "tensorflow/core/framework/common_shape_fns.h"
#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/op_kernel.h"

using namespace tensorflow;

void double_on_gpu(const Eigen::GpuDevice &device, const float *input, float *output, int count);

REGISTER_OP("Doubled").Input("x: float").Output("y: float").SetShapeFn(shape_inference::UnchangedShape);

template <bool on_gpu>
struct Doubled : OpKernel {
    using OpKernel::OpKernel;

    void Compute(OpKernelContext *context) override {
        auto input = context->input(0).flat<float>();
        Tensor *made;
        OP_REQUIRES_OK(context, context->allocate_output(0, context->input(0).shape(), &made));
        auto output = made->flat<float>();
        if (on_gpu) return double_on_gpu(context->eigen_gpu_device(), input.data(), output.data(), input.size());
        for (int index = 0; index < input.size(); index++) output(index) = 2 * input(index);
    }
};

REGISTER_KERNEL_BUILDER(Name("Doubled").Device(DEVICE_CPU), Doubled<false>);
REGISTER_KERNEL_BUILDER(Name("Doubled").Device(DEVICE_GPU), Doubled<true>);

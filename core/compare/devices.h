#pragma once

#include "core/compare/comparison.h"

namespace ql {

struct DeviceAgreement {
    int64_t tensors = 0;
    TensorId worst;
    double sqnr = HUGE_VAL;  // of the tensor `worst`, in dB
};

/// Runs the unquantized model on the engine's device and on the CPU, and compares every float activation. Returns the
/// number of tensors compared, and the one with the lowest SQNR.
DeviceAgreement compareWithCpu(const ModelPtr& model, const Samples& samples, const Engine& engine,
                               const Progress& progress = {});

}  // namespace ql

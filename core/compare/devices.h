#pragma once

#include "core/compare/comparison.h"

namespace ql {

struct DeviceAgreement {
    int64_t tensors = 0;
    TensorId worst;
    double sqnr = HUGE_VAL;  // of the worst
};

/// Compares every float activation that the engine's device makes with the CPU's.
DeviceAgreement compareWithCpu(const ModelPtr& model, const Samples& samples, const Engine& engine,
                               const Progress& progress = {});

}  // namespace ql

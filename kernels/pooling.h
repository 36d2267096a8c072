#pragma once

#include "kernels/tensor.h"
#include "kernels/window.h"

namespace ql {

enum class PoolKind : uint8_t {
    Max,
    Average,        // over the taps inside the input
    AveragePadded,  // over the taps inside the input and its padding
    Norm,
};

/// The window's last position may overhang padEnd, as ceil_mode makes it.
struct Pooling {
    PoolKind kind;
    Window window;
    double power = 2;  // of Norm
};

namespace reference {
/// `positions`, if given, receives each maximum's index in the flattened input.
Tensor pool(const Pooling& pooling, const Tensor& x, Tensor* positions = nullptr);
}  // namespace reference

}  // namespace ql

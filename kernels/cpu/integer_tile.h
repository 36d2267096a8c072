// The vector code of integer_product.cpp.
#pragma once

#include "kernels/product.h"

namespace ql::cpu {

constexpr int64_t kTileRows = 6;

/// How many columns one panel of packed weights has, on this CPU.
int64_t panelWidth();

/// to[i] = from[i] - zero
void centreBytes(const void* from, DType type, int zero, int64_t count, int16_t* to);

/// Some rows times one panel.
struct PanelTask {
    const int16_t* rows;   // [rowCount rounded up to kTileRows, depth]
    const int16_t* panel;  // [depth / 2, panelWidth(), 2]
    int64_t rowCount;
    int64_t depth;    // even
    int64_t columns;  // that are stored
    const float* scales;
    const float* bias;  // may be null
    void* result;
    int64_t resultPitch;  // in elements
};

void multiplyPanel(const PanelTask& task, const Operands& operands);

}  // namespace ql::cpu

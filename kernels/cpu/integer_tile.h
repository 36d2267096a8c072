// The inner loops of exact 8-bit products, for CPUs on which oneDNN's are not exact.
//
// Operands come as 32-bit words that hold neighbours along the depth: two centred 16-bit values, which are always
// exact; or four bytes, which are faster, and exact if no two neighbouring products can pass 16 bits together.
#pragma once

#include "kernels/product.h"

namespace ql::cpu {

constexpr int64_t kTileRows = 6;

/// The columns in a panel of packed weights.
int64_t panelWidth();

/// from - zero, for int8 or uint8.
void centreBytes(const void* from, DType type, int zero, int64_t count, int16_t* to);

struct PanelTask {
    bool inBytes;          // uint8 rows that are not centred, and int8 weights
    const int32_t* rows;   // [rowCount rounded up to kTileRows, words]
    const int32_t* panel;  // [words, panelWidth()], then each column's sum
    int64_t rowCount, words;
    int64_t columns;      // that are stored
    const float* scales;  // of those columns, like the bias; either may be null
    const float* bias;
    void* result;
    int64_t resultPitch;  // in elements
};

void multiplyPanel(const PanelTask& task, const Operands& operands);

}  // namespace ql::cpu

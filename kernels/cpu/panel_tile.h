// The inner loops of Quantlens's own products: some rows times one panel of packed weights.
#pragma once

#include "kernels/product.h"

namespace ql::cpu {

/// Operands come as 32-bit words that hold neighbours along the depth.
enum class Words : uint8_t {
    Bytes,   // four uint8 that are not centred, by int8 weights; exact if no two neighbouring products pass 16 bits
    Shorts,  // two centred 8-bit values, which are always exact
    Floats,  // one float32
    Taps,    // depthwise: the weights are Shorts, and each column has its own channel of the input's bytes
};

constexpr int64_t kTileRows = 6;

/// The columns in a panel of packed weights.
int64_t panelWidth();

/// Whether multiplyPanel() has VNNI, with which Bytes are always exact.
bool panelsHaveVnni();

/// from - zero, for int8 or uint8.
void centreBytes(const void* from, DType type, int zero, int64_t count, int16_t* to);

struct PanelTask {
    Words kind;
    const char* rows;         // [rowCount, words]; not for Taps
    const char* const* taps;  // [rowCount, 2 × words] pixels, each at its first channel; only for Taps
    int64_t rowCount, words;
    const int32_t* panel;      // [words, panelWidth()], then for integers each column's sum
    const int32_t* nextPanel;  // is prefetched
    int64_t channel;           // of the first column, in the scales, the bias and the pixels
    int64_t columns;           // that are stored
    void* result;
    const float* residual;  // laid out like the result, which it may be; or null
    int64_t resultPitch;    // in elements
};

/// The bias of `operands` must be float32.
void multiplyPanel(const PanelTask& task, const Operands& operands);

}  // namespace ql::cpu

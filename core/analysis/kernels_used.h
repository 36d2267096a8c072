#pragma once

#include "core/model/model.h"

namespace ql {

/// What a runtime made of one node of an export.
struct KernelUsed {
    std::string node, op;
    std::string kernel;  // the operator that computes it now
    bool isInteger = false;
    std::string reason;  // why it likely stayed in float
};

/// For each product of the export, and each other node between a DQ and a Q. `optimised` is the export as ONNX Runtime
/// saves it after fusion.
std::vector<KernelUsed> kernelsUsed(const Model& exported, const Model& optimised);

}  // namespace ql

// This header includes nothing of the project, so that kernels which are compiled at run time can include it.
#pragma once

#include <cstdint>

namespace ql {

/// Element types, numbered as in ONNX. Types narrower than a byte take a whole byte in memory.
enum class DType : uint8_t {
    Undefined,
    Float32,
    UInt8,
    Int8,
    UInt16,
    Int16,
    Int32,
    Int64,
    String,
    Bool,
    Float16,
    Float64,
    UInt32,
    UInt64,
    Complex64,
    Complex128,
    BFloat16,
    Float8E4M3,
    Float8E4M3Uz,
    Float8E5M2,
    Float8E5M2Uz,
    UInt4,
    Int4,
    Float4,
    Float8E8M0,
    UInt2,
    Int2,
    Opaque,  // a sequence, map or optional, which only its maker can look into
};

}  // namespace ql

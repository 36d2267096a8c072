#pragma once

#include "kernels/device/program_task.h"

namespace ql::device {

/// One instruction of an element-wise program in int64, such as those that make a mask. Sums and products wrap.
struct IntegerTask {
    struct Operand {
        ProgramTask::Input input;  // without data for a constant
        int64_t constant;

        QL_ANYWHERE int64_t at(uint32_t i) const {
            if (input.data == nullptr) return constant;
            const int64_t offset = input.walk.offset(i);
            if (input.type == DType::Int64) return static_cast<const int64_t*>(input.data)[offset];
            if (input.type == DType::Int32) return static_cast<const int32_t*>(input.data)[offset];
            return static_cast<int32_t>(load(input.data, input.type, offset));
        }
    };

    /// Load copies the first operand.
    static constexpr Fn kFunctions[] = {Fn::Load, Fn::Abs, Fn::Neg,   Fn::Add,  Fn::Sub,       Fn::Mul,
                                        Fn::Max,  Fn::Min, Fn::Equal, Fn::Less, Fn::LessEqual, Fn::Where};

    int64_t count;
    Fn fn;
    Operand first, second, third;
    void* result;
    DType type;

    QL_ANYWHERE uint64_t compute(int64_t a, int64_t b, int64_t c) const {
        const auto x = static_cast<uint64_t>(a);
        const auto y = static_cast<uint64_t>(b);
        switch (fn) {
            case Fn::Abs: return a < 0 ? 0 - x : x;
            case Fn::Neg: return 0 - x;
            case Fn::Add: return x + y;
            case Fn::Sub: return x - y;
            case Fn::Mul: return x * y;
            case Fn::Max: return a < b ? y : x;
            case Fn::Min: return b < a ? y : x;
            case Fn::Equal: return a == b ? 1 : 0;
            case Fn::Less: return a < b ? 1 : 0;
            case Fn::LessEqual: return a <= b ? 1 : 0;
            case Fn::Where: return a != 0 ? b : c;
            default: return x;
        }
    }

    QL_ANYWHERE void operator()(uint32_t i) const {
        const uint64_t value = compute(first.at(i), second.at(i), third.at(i));
        switch (bytesOf(type)) {
            case 1:
                static_cast<uint8_t*>(result)[i] = type == DType::Bool ? value != 0 : static_cast<uint8_t>(value);
                break;
            case 2: static_cast<uint16_t*>(result)[i] = static_cast<uint16_t>(value); break;
            case 4: static_cast<uint32_t*>(result)[i] = static_cast<uint32_t>(value); break;
            default: static_cast<uint64_t*>(result)[i] = value;
        }
    }
};

}  // namespace ql::device

#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "kernels/tensor.h"

namespace ql {

/// A hash of content (XXH3-128). Equal keys stand for equal content.
struct Key {
    uint64_t high = 0, low = 0;

    Key with(std::string_view bytes) const;
    Key with(const Key& other) const;
    Key with(const Tensor& tensor) const;  // type, shape and elements
    std::string hex() const;

    auto operator<=>(const Key&) const = default;
};

}  // namespace ql

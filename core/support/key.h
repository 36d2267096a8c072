#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "kernels/tensor.h"

namespace ql {

/// A content hash (XXH3-128). Equal keys are taken to mean equal content. Each with() returns a new key that combines
/// this key with more content.
struct Key {
    uint64_t high = 0, low = 0;

    Key with(std::string_view bytes) const;
    Key with(const Key& other) const;
    Key with(const Tensor& tensor) const;  // hashes the type, the shape and the elements
    std::string hex() const;

    auto operator<=>(const Key&) const = default;
};

}  // namespace ql

#include "core/support/key.h"

#include <xxhash.h>

#include <array>

namespace ql {

Key Key::with(const Key& other) const {
    const std::array words{high, low, other.high, other.low};
    const XXH128_hash_t hash = XXH3_128bits(words.data(), sizeof words);
    return {hash.high64, hash.low64};
}

Key Key::with(std::string_view bytes) const {
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    return with(Key{hash.high64, hash.low64});
}

Key Key::with(const Tensor& tensor) const {
    Key key = with(formatted("{}{}", tensor.type(), tensor.shape()));
    const Tensor plain = tensor.plain();
    if (tensor.type() != DType::String) return key.with(std::string_view(plain.data(), plain.byteSize()));
    for (const std::string& element : plain.span<std::string>()) key = key.with(element);
    return key;
}

std::string Key::hex() const {
    std::string digits;
    for (const uint64_t word : {high, low})
        for (int shift = 60; shift >= 0; shift -= 4) digits += "0123456789abcdef"[(word >> shift) & 15];
    return digits;
}

}  // namespace ql

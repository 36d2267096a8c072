#pragma once

#include <functional>

#include "core/text/setting.h"

namespace ql {

/// The "decoder" of a tokenizer.json, which turns tokens back into text.
class Decoder {
public:
    using Tokens = std::vector<std::string>;  // each is valid UTF-8, before and after every step
    using Step = std::function<void(Tokens&)>;

    /// If the file has no decoder, tokens are joined with spaces.
    explicit Decoder(const Setting& stage);

    std::string apply(Tokens tokens) const;

private:
    std::vector<Step> steps_;
};

}  // namespace ql

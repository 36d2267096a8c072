#pragma once

#include <functional>

#include "core/text/piece.h"
#include "core/text/setting.h"

namespace ql {

/// The "pre_tokenizer" of a tokenizer.json, which splits text into words. No token spans two words.
class PreTokenizer {
public:
    /// A step splits one piece, and appends the parts to the vector. Neither the piece nor any part is empty.
    using Step = std::function<void(Piece, std::vector<Piece>&)>;

    explicit PreTokenizer(const Setting& stage);

    /// `piece` must not be empty.
    std::vector<Piece> split(Piece piece) const;

private:
    std::vector<Step> steps_;
};

}  // namespace ql

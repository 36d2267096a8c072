#pragma once

#include <functional>

#include "core/text/piece.h"
#include "core/text/setting.h"

namespace ql {

/// The "pre_tokenizer" of a tokenizer.json, which cuts text into the words that no token may span.
class PreTokenizer {
public:
    /// Appends the parts of a piece. Neither the piece nor a part is empty.
    using Step = std::function<void(Piece, std::vector<Piece>&)>;

    explicit PreTokenizer(const Setting& stage);

    /// `piece` must not be empty.
    std::vector<Piece> split(Piece piece) const;

private:
    std::vector<Step> steps_;
};

}  // namespace ql

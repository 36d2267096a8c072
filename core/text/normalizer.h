#pragma once

#include <functional>

#include "core/text/piece.h"
#include "core/text/setting.h"

namespace ql {

/// The "normalizer" of a tokenizer.json, which rewrites text before it is split.
class Normalizer {
public:
    using Step = std::function<void(Piece&)>;

    explicit Normalizer(const Setting& stage);

    Piece apply(Piece piece) const;

private:
    std::vector<Step> steps_;
};

}  // namespace ql

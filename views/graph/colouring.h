// What a scene's boxes look like under a snapshot.
#pragma once

#include "views/graph/scene.h"
#include "views/legend.h"

namespace ql {

enum class Colouring : uint8_t { Family, Precision, Range, Error, Sensitivity, Time, ExportTime, Weights, Macs };
constexpr std::array<const char*, 9> kColouringNames{"operator", "precision",     "range",       "error", "sensitivity",
                                                     "time",     "export's time", "weight size", "MACs"};

struct Badge {
    enum class Kind : uint8_t { None, Faint, Precision, Mixed, Fallback, Broken };
    Kind kind = Kind::None;
    Precision precision = Precision::Fp32;
};

/// A folded block has the colour of its worst member.
struct Tint {
    Tint() = default;
    Tint(const Scene& scene, const Snapshot& snapshot, Colouring colouring);

    std::vector<QRgb> colours;  // for each box
    std::vector<Badge> badges;
    std::vector<int> ranks;  // the place of its most sensitive layer, from 1; negative by an estimate, and 0 for none
    Legend legend;
};

}  // namespace ql

#pragma once

#include "views/graph/colouring.h"

namespace ql {

/// The whole scene and its legend, as SVG, or for any other ending as PNG, which is scaled down if it would be huge.
std::string sceneFile(const Scene& scene, const Tint& tint, const QString& path);

}  // namespace ql

#pragma once

#include <QTransform>

#include "views/graph/colouring.h"

namespace ql {

/// Paints any part of a scene, with less detail the smaller it is.
struct ScenePainter {
    const Scene& scene;
    const Tint& tint;
    const std::vector<bool>& selected;  // for each box
    bool keepsDetail = false;           // however much is in view, as in a file

    /// `toDevice` maps the scene into `area`, and only scales and moves.
    void paint(QPainter& painter, const QTransform& toDevice, const QRect& area) const;
};

}  // namespace ql

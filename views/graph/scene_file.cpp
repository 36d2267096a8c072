#include "views/graph/scene_file.h"

#include <QPainter>

#include "views/graph/scene_painter.h"
#include "views/picture_file.h"
#include "views/theme.h"

namespace ql {

std::string sceneFile(const Scene& scene, const Tint& tint, const QString& path) {
    constexpr double kLongestSide = 32000;
    constexpr double kMostPixels = 1e8;
    constexpr int kLegendHeight = 40;
    const QSizeF whole = scene.bounds.size();
    const double zoom = isSvg(path) ? 1
                                    : std::min({2.0, kLongestSide / std::max(whole.width(), whole.height()),
                                                std::sqrt(kMostPixels / (whole.width() * whole.height()))});
    const QSize size = (whole * zoom).toSize().expandedTo({640, 1});
    return pictureBytes(path, size + QSize(0, kLegendHeight), theme().canvas, [&](QPainter& painter) {
        painter.setFont(scene.smallFont);
        painter.scale(std::max(zoom, 1.0), std::max(zoom, 1.0));
        tint.legend.paint(
            painter, QRectF(0, 0, size.width() / std::max(zoom, 1.0), kLegendHeight / std::max(zoom, 1.0)).toRect());
        painter.resetTransform();
        const QTransform toDevice(zoom, 0, 0, zoom, size.width() / 2.0 - scene.bounds.center().x() * zoom,
                                  kLegendHeight - scene.bounds.top() * zoom);
        ScenePainter{scene, tint, std::vector<bool>(scene.boxCount()), true}.paint(painter, toDevice,
                                                                                   {QPoint(0, kLegendHeight), size});
    });
}

}  // namespace ql

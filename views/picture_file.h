#pragma once

#include <QColor>
#include <QImage>
#include <QSize>
#include <QString>
#include <functional>
#include "kernels/tensor.h"

class QPainter;

namespace ql {

inline bool isSvg(const QString& path) { return path.endsWith(".svg", Qt::CaseInsensitive); }
inline bool isPicture(const QString& path) { return isSvg(path) || path.endsWith(".png", Qt::CaseInsensitive); }

/// What `paint` draws, as the bytes of an SVG file if the path ends so, else of a PNG. Any thread may call it.
std::string pictureBytes(const QString& path, QSize size, const QColor& background,
                         const std::function<void(QPainter&)>& paint);

/// Returns an image that shares the bytes of an 8-bit tensor of [height, width, 3], which must outlive it.
QImage imageFrom(const Tensor& rgb);

}  // namespace ql

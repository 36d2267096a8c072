#include "views/picture_file.h"

#include <QBuffer>
#include <QImage>
#include <QPainter>
#include <QSvgGenerator>

#include "kernels/error.h"

namespace ql {

std::string pictureBytes(const QString& path, QSize size, const QColor& background,
                         const std::function<void(QPainter&)>& paint) {
    QBuffer bytes;
    const auto paintOn = [&](QPaintDevice& device) {
        QPainter painter(&device);
        painter.fillRect(QRect(QPoint(), size), background);
        paint(painter);
    };
    if (isSvg(path)) {
        QSvgGenerator svg;
        svg.setOutputDevice(&bytes);
        svg.setSize(size);
        svg.setViewBox(QRect(QPoint(), size));
        svg.setResolution(96);
        svg.setTitle("Quantlens");
        paintOn(svg);
        // XML has no way to write most control characters, which a name may hold.
        std::ranges::replace_if(bytes.buffer(), [](unsigned char c) { return c < ' ' && c != '\n'; }, ' ');
    } else {
        QImage image(size, QImage::Format_RGB32);
        require(!image.isNull(), "there is not enough memory for the picture");
        paintOn(image);
        require(image.save(&bytes, "PNG"), "the picture could not be encoded");
    }
    return bytes.data().toStdString();
}

QImage imageFrom(const Tensor& rgb) {
    return {rgb.data<uchar>(), static_cast<int>(rgb.dim(1)), static_cast<int>(rgb.dim(0)), 3 * rgb.dim(1),
            QImage::Format_RGB888};
}

}  // namespace ql

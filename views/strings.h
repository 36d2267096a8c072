// Between the core's strings and Qt's.
#pragma once

#include <QFile>
#include <QString>

namespace ql {

inline QString qt(std::string_view words) {
    return QString::fromUtf8(words.data(), static_cast<qsizetype>(words.size()));
}

/// For paths, which need not be UTF-8.
inline std::string nativePath(const QString& path) { return QFile::encodeName(path).toStdString(); }

}  // namespace ql

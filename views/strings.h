// Between the core's strings and Qt's.
#pragma once

#include <QFile>
#include <QString>
#include <filesystem>

namespace ql {

inline QString qt(std::string_view words) {
    return QString::fromUtf8(words.data(), static_cast<qsizetype>(words.size()));
}

/// For paths, which need not be UTF-8.
inline std::filesystem::path nativePath(const QString& path) { return QFile::encodeName(path).toStdString(); }

template <std::same_as<std::filesystem::path> File>
QString qt(const File& path) {
    return QFile::decodeName(path.c_str());
}

}  // namespace ql

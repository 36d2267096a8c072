// Where a path is expected, samples and metrics may instead name something that only Python code can supply.
#pragma once

#include "core/support/files.h"

namespace ql {

/// Whether it has the form FILE.py:NAME.
inline bool isScriptReference(const Path& source) {
    const std::string name = source.filename().string();
    const size_t colon = name.rfind(':');
    return colon != std::string::npos && extensionOf(name.substr(0, colon)) == ".py";
}

/// Whether it has the form <NAME>, which stands for an object of the Python program that has loaded Quantlens.
inline bool isObjectReference(const Path& source) {
    const std::string name = source.string();
    return name.starts_with('<') && name.ends_with('>');
}

inline bool isCodeReference(const Path& source) { return isScriptReference(source) || isObjectReference(source); }

/// Returns FILE.py for FILE.py:NAME, and any other path as it is.
inline Path fileOf(const Path& source) {
    const std::string name = source.string();
    return isScriptReference(source) ? Path(name.substr(0, name.rfind(':'))) : source;
}

}  // namespace ql

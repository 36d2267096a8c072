// Loading shared libraries at run time. What depends on the operating system for that is behind this header.
#pragma once

#include <filesystem>
#include <string>

namespace ql {

/// The library stays loaded, and its other symbols stay private to it. An error names what the loader could not find.
void* loadSymbol(const std::string& library, const char* symbol);

/// Where the running program is.
std::filesystem::path programFolder();

}  // namespace ql

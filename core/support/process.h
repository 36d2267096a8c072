// The running process and the libraries that it loads. Everything about these that depends on the operating system is
// behind this header.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ql {

/// Loads a shared library and returns the address of `symbol`. The library stays loaded, and its symbols are not made
/// global. On failure, the error names what the loader could not find.
void* loadSymbol(const std::filesystem::path& library, const char* symbol);

/// The file name of a shared library on this system. `version` is that of its binary interface, and may be empty.
std::string libraryFileName(std::string_view name, std::string_view version = {});

/// Returns the folders that the dynamic loader searches for this program's libraries, in search order. Relative paths,
/// such as the working folder, are left out.
std::vector<std::filesystem::path> libraryFolders();

/// The running program's file, and the folder that holds it.
std::filesystem::path programFile();
std::filesystem::path programFolder();
/// Makes programFile() return this program of the installation. The Python module calls it as it loads, since the
/// running program is then Python.
void setProgramFile(const std::filesystem::path& file);

/// Where the libraries that Quantlens loads on demand are installed: lib/quantlens, beside the programs' folder.
std::filesystem::path moduleFolder();

/// Returns the user's cache folder, for files that can be regenerated. The folder may not exist yet. The path is empty
/// if neither XDG_CACHE_HOME nor HOME is an absolute path.
std::filesystem::path userCacheFolder();

/// Sets an environment variable for this process and its children. Call this only while the process has one thread.
/// Returns whether it succeeded.
bool setEnvironmentVariable(const char* name, const char* value) noexcept;

bool errorsGoToTerminal();

/// Makes a write past the file size limit (ulimit -f) fail with an ordinary error, instead of killing the process.
void surviveFileSizeLimit();

}  // namespace ql

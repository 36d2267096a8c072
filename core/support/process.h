// The running process and the libraries that it loads. What depends on the operating system for that is behind this
// header.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ql {

/// The library stays loaded, and its other symbols stay private to it. An error names what the loader could not find.
void* loadSymbol(const std::string& library, const char* symbol);

/// Where the loader looks for this program's libraries, in its order, without the working folder.
std::vector<std::filesystem::path> libraryFolders();

/// The running program's file, and the folder that holds it.
std::filesystem::path programFile();
std::filesystem::path programFolder();

/// Where the libraries that Quantlens loads on demand are installed: lib/quantlens, beside the programs' folder.
std::filesystem::path moduleFolder();

/// The folder for files that the user's commands can make again. It may not exist yet, and is empty without a home.
std::filesystem::path userCacheFolder();

/// For this process and those that it starts. Call it only while there is one thread. Returns whether it worked.
bool setEnvironmentVariable(const char* name, const char* value) noexcept;

bool errorsGoToTerminal();

/// Makes a write past the limit on a file's size fail like any other, where it would end the process.
void surviveFileSizeLimit();

}  // namespace ql

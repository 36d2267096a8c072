#include "core/support/process.h"

#include <dlfcn.h>
#include <unistd.h>

#include <csignal>

#include "kernels/error.h"

namespace ql {

void* loadSymbol(const std::string& library, const char* symbol) {
    void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* address = handle != nullptr ? dlsym(handle, symbol) : nullptr;
    if (address == nullptr) unsupported(dlerror());
    return address;
}

std::filesystem::path programFolder() { return std::filesystem::read_symlink("/proc/self/exe").parent_path(); }

bool errorsGoToTerminal() { return isatty(STDERR_FILENO) != 0; }

void surviveFileSizeLimit() { std::signal(SIGXFSZ, SIG_IGN); }

}  // namespace ql

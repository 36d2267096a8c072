#include "core/support/library.h"

#include <dlfcn.h>

#include "kernels/error.h"

namespace ql {

void* loadSymbol(const std::string& library, const char* symbol) {
    void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* address = handle != nullptr ? dlsym(handle, symbol) : nullptr;
    if (address == nullptr) unsupported(dlerror());
    return address;
}

std::filesystem::path programFolder() { return std::filesystem::read_symlink("/proc/self/exe").parent_path(); }

}  // namespace ql

#include "core/support/process.h"

#include <dlfcn.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <span>

#include "kernels/error.h"

namespace ql {
namespace {

std::filesystem::path& statedProgram() {
    static std::filesystem::path file;
    return file;
}

}  // namespace

void* loadSymbol(const std::filesystem::path& library, const char* symbol) {
    void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* address = handle != nullptr ? dlsym(handle, symbol) : nullptr;
    if (address == nullptr) unsupported("{}", dlerror());
    return address;
}

std::string libraryFileName(std::string_view name, std::string_view version) {
    return formatted("lib{}.so{}{}", name, version.empty() ? "" : ".", version);
}

std::vector<std::filesystem::path> libraryFolders() {
    void* program = dlopen(nullptr, RTLD_NOW);
    Dl_serinfo sizes{};
    if (dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes) != 0) return {};
    std::vector<Dl_serinfo> room(1 + sizes.dls_size / sizeof sizes, sizes);
    if (dlinfo(program, RTLD_DI_SERINFO, room.data()) != 0) return {};
    std::vector<std::filesystem::path> folders;
    for (const Dl_serpath& entry : std::span(&room[0].dls_serpath[0], sizes.dls_cnt))
        if (entry.dls_name[0] == '/') folders.emplace_back(entry.dls_name);
    return folders;
}

std::filesystem::path programFile() {
    return statedProgram().empty() ? std::filesystem::read_symlink("/proc/self/exe") : statedProgram();
}
void setProgramFile(const std::filesystem::path& file) { statedProgram() = file; }
std::filesystem::path programFolder() { return programFile().parent_path(); }

std::filesystem::path moduleFolder() { return programFolder().parent_path() / "lib/quantlens"; }

std::filesystem::path userCacheFolder() {
    for (const auto& [variable, below] : {std::pair("XDG_CACHE_HOME", "quantlens"), {"HOME", ".cache/quantlens"}})
        if (const char* value = std::getenv(variable); value != nullptr && value[0] == '/')
            return std::filesystem::path(value) / below;
    return {};
}

bool setEnvironmentVariable(const char* name, const char* value) noexcept { return setenv(name, value, 1) == 0; }

bool errorsGoToTerminal() { return isatty(STDERR_FILENO) != 0; }

void surviveFileSizeLimit() { std::signal(SIGXFSZ, SIG_IGN); }

}  // namespace ql

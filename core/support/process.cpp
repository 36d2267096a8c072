#include "core/support/process.h"

#include <dlfcn.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <span>

#include "kernels/error.h"
#include "kernels/parallel.h"
#include "kernels/system_limits.h"

namespace ql {

void* loadSymbol(const std::string& library, const char* symbol) {
    void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* address = handle != nullptr ? dlsym(handle, symbol) : nullptr;
    if (address == nullptr) unsupported("{}", dlerror());
    return address;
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

std::filesystem::path programFolder() { return std::filesystem::read_symlink("/proc/self/exe").parent_path(); }

void settleThreads(char** arguments) {
    // Some 10 µs bridge the gap between two kernels. With libgomp's own 300,000, a thread that waits keeps the core
    // from the one that it waits for, as soon as another program is busy.
    constexpr const char* kSpins = "400";
    bool hasChanged = false;
    const auto offer = [&](const char* name, const std::string& value) {
        hasChanged = (std::getenv(name) == nullptr && setenv(name, value.c_str(), 0) == 0) || hasChanged;
    };
    if (std::getenv("OMP_WAIT_POLICY") == nullptr) offer("GOMP_SPINCOUNT", kSpins);
    if (const std::optional<int> cores = coreQuota(); cores && *cores < threadCount())
        offer("OMP_NUM_THREADS", std::to_string(*cores));
    std::error_code unknown;
    const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe", unknown);
    if (hasChanged && program.filename().string().starts_with("quantlens"))  // and not a loader that was run by hand
        execv(program.c_str(), arguments);
}

bool errorsGoToTerminal() { return isatty(STDERR_FILENO) != 0; }

void surviveFileSizeLimit() { std::signal(SIGXFSZ, SIG_IGN); }

}  // namespace ql

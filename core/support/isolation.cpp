#include "core/support/isolation.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

namespace ql {
namespace {

/// In memory that both processes see.
struct Shared {
    bool isDone;
    std::array<char, 256> note;
};

[[noreturn]] void beChild(int seconds, const std::function<std::string(const Note&)>& work, Shared& shared,
                          int out) noexcept {
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGALRM})
        std::signal(fault, [](int) { _exit(1); });  // with no core file and no crash report
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    const rlimit time{static_cast<rlim_t>(seconds), static_cast<rlim_t>(seconds)};
    setrlimit(RLIMIT_CPU, &time);
    alarm(60 + 10 * seconds);  // a lock that another thread held at the fork is never released here
    const std::string words =
        work([&](std::string_view note) { shared.note[note.copy(shared.note.data(), shared.note.size() - 1)] = 0; });
    for (std::string_view rest = words; !rest.empty();) {
        const ssize_t count = write(out, rest.data(), rest.size());
        if (count < 0 && errno != EINTR) _exit(1);
        rest.remove_prefix(std::max<ssize_t>(count, 0));
    }
    shared.isDone = true;
    _exit(0);
}

std::string readToEnd(int in) {
    std::string bytes;
    std::array<char, 1 << 16> block;
    for (ssize_t count = 0; (count = read(in, block.data(), block.size())) > 0 || (count < 0 && errno == EINTR);)
        bytes.append(block.data(), std::max<ssize_t>(count, 0));
    return bytes;
}

}  // namespace

Isolated isolate(int seconds, const std::function<std::string(const Note&)>& work) {
    void* page = mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    std::array ends{-1, -1};
    const pid_t child = page != MAP_FAILED && pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
    auto* shared = static_cast<Shared*>(page);
    if (child == 0) {
        close(ends[0]);
        beChild(seconds, work, *shared, ends[1]);
    }
    close(ends[1]);
    Isolated result{true, {}};
    if (child > 0) {
        result.words = readToEnd(ends[0]);
        while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
        }
        if (!shared->isDone) result = {false, {shared->note.data(), strnlen(shared->note.data(), shared->note.size())}};
    }
    close(ends[0]);
    if (page != MAP_FAILED) munmap(page, sizeof(Shared));
    if (child < 0) result.words = work([](std::string_view) {});  // no room for a copy is no reason to refuse
    return result;
}

}  // namespace ql

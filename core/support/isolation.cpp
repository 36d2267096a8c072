#include "core/support/isolation.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <list>
#include <mutex>

#include "core/support/process.h"
#include "kernels/error.h"

namespace ql {
namespace {

/// Followed by `size` bytes. A request is two: the task's name with its seconds, then its input. An answer is one,
/// whose number says whether the work ended by itself.
struct Header {
    int64_t number;
    uint64_t size;
};

/// Moves all the bytes with send() or recv(). False if the other side has gone.
template <class Call, class Byte>
bool transfer(const Call& call, int socket, Byte* bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t count = call(socket, bytes + done, size - done, MSG_NOSIGNAL);
        if (count == 0 || (count < 0 && errno != EINTR)) return false;
        done += std::max<ssize_t>(count, 0);
    }
    return true;
}

/// Safe in a signal handler.
bool sendMessage(int socket, int64_t number, std::string_view bytes) {
    const Header header{number, bytes.size()};
    return transfer(::send, socket, reinterpret_cast<const char*>(&header), sizeof header) &&
           transfer(::send, socket, bytes.data(), bytes.size());
}

std::optional<int64_t> receiveMessage(int socket, std::string& bytes) {
    Header header{};
    if (!transfer(::recv, socket, reinterpret_cast<char*>(&header), sizeof header) || header.size > UINT32_MAX)
        return std::nullopt;
    bytes.resize(header.size);
    return transfer(::recv, socket, bytes.data(), bytes.size()) ? std::optional(header.number) : std::nullopt;
}

/// A running helper program. It is spawned, not forked: a copy of a threaded process can inherit a lock that is held.
class Helper {
public:
    Helper() {
        std::string program = (programFolder() / "quantlens-helper").string();
        std::array ends{-1, -1};
        int failure = ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? 0 : errno;
        if (failure == 0) {
            posix_spawn_file_actions_t actions;
            posix_spawn_file_actions_init(&actions);
            posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
            for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
                posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_WRONLY, 0);
            posix_spawnattr_t attributes;  // in a group of its own, so that Ctrl+C is not taken for a crash
            posix_spawnattr_init(&attributes);
            posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
            const std::array<char*, 2> arguments{program.data(), nullptr};
            failure = ::posix_spawn(&process_, program.c_str(), &actions, &attributes, arguments.data(), environ);
            posix_spawnattr_destroy(&attributes);
            posix_spawn_file_actions_destroy(&actions);
            ::close(ends[1]);
        }
        socket_ = ends[0];
        std::string greeting;
        if (failure == 0 && receiveMessage(socket_, greeting)) return;
        stop();
        fail(ErrorKind::Io, "cannot start {}: {}", program,
             failure != 0 ? std::generic_category().message(failure) : "it ended at once");
    }
    ~Helper() { stop(); }
    Helper(const Helper&) = delete;
    Helper& operator=(const Helper&) = delete;

    /// False if it was killed while it waited.
    bool isAlive() const {
        char unused = 0;
        return ::recv(socket_, &unused, 1, MSG_PEEK | MSG_DONTWAIT) < 0 && errno == EAGAIN;
    }

    Isolated ask(std::string_view task, std::string_view request, int seconds) const {
        Isolated answer{};
        answer.survived = sendMessage(socket_, seconds, task) && sendMessage(socket_, 0, request) &&
                          receiveMessage(socket_, answer.words) == 1;
        return answer;
    }

private:
    void stop() const {
        ::close(socket_);
        if (process_ <= 0) return;
        ::kill(process_, SIGKILL);
        while (::waitpid(process_, nullptr, 0) < 0 && errno == EINTR) {
        }
    }

    pid_t process_ = 0;
    int socket_ = -1;
};

std::array<char, 256> lastNote;
size_t lastNoteSize = 0;

/// Answers with the last note, and leaves no core file and no crash report.
void answerOnFaults() {
    static std::array<char, 1 << 16> spareStack;  // the fault may be that the usual one is full
    const stack_t stack{.ss_sp = spareStack.data(), .ss_size = spareStack.size()};
    ::sigaltstack(&stack, nullptr);
    struct sigaction action{};
    action.sa_flags = SA_ONSTACK;
    action.sa_handler = [](int) {
        sendMessage(STDIN_FILENO, 0, {lastNote.data(), lastNoteSize});
        ::_exit(1);
    };
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPROF}) ::sigaction(fault, &action, nullptr);
}

}  // namespace

Isolated isolate(const IsolatedTask& task, std::string_view request, int seconds) {
    // A helper serves one thread at a time, and is kept for the next request unless this one ends it.
    static std::mutex mutex;
    static std::list<Helper> idle;
    std::list<Helper> mine;
    {
        const std::scoped_lock lock(mutex);
        idle.remove_if([](const Helper& helper) { return !helper.isAlive(); });
        if (!idle.empty()) mine.splice(mine.end(), idle, idle.begin());
    }
    if (mine.empty()) mine.emplace_back();
    Isolated answer = mine.front().ask(task.name, request, seconds);
    const std::scoped_lock lock(mutex);
    if (answer.survived) idle.splice(idle.end(), mine);
    return answer;
}

int serveIsolatedTasks(std::span<const IsolatedTask* const> tasks) {
    answerOnFaults();
    if (!sendMessage(STDIN_FILENO, 0, "")) return 2;
    const Note note = [](std::string_view words) { lastNoteSize = words.copy(lastNote.data(), lastNote.size()); };
    for (;;) {
        std::string name;
        std::string request;
        const std::optional<int64_t> seconds = receiveMessage(STDIN_FILENO, name);
        const auto task = std::ranges::find(tasks, name, &IsolatedTask::name);
        if (!seconds || task == tasks.end() || !receiveMessage(STDIN_FILENO, request)) return 0;
        note("");
        const itimerval limit{.it_value = {.tv_sec = *seconds}};
        ::setitimer(ITIMER_PROF, &limit, nullptr);
        sendMessage(STDIN_FILENO, 1, (*task)->work(request, note));
    }
}

}  // namespace ql

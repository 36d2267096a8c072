// A request to the helper is two messages: the task's name, with its time limit in seconds as the number, and then the
// task's input. An answer is one message, whose number is 1 if the task finished and 0 if it crashed or ran out of
// time.
#include "core/support/isolation.h"

#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <list>
#include <mutex>

#include "core/support/child_process.h"
#include "core/support/process.h"

namespace ql {
namespace {

void startHelper(std::list<ChildProcess>& helpers) {
    const std::string program = (programFolder() / "quantlens-helper").string();
    if (!helpers.emplace_back(std::vector{program}, ChildProcess::Output::Discarded).receive())
        fail(ErrorKind::Io, "cannot start {}: it ended at once", program);
}

std::array<char, 256> lastNote;
size_t lastNoteSize = 0;

/// Installs signal handlers that answer a crash or a timeout with the last note and then exit, so that no core file or
/// crash report is left.
void installFaultHandlers() {
    static std::array<char, 1 << 16> spareStack;  // the fault may be an overflow of the normal stack
    const stack_t stack{.ss_sp = spareStack.data(), .ss_size = spareStack.size()};
    ::sigaltstack(&stack, nullptr);
    struct sigaction action{};
    action.sa_flags = SA_ONSTACK;
    action.sa_handler = [](int) {
        sendToParent(0, {lastNote.data(), lastNoteSize});
        ::_exit(1);
    };
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPROF}) ::sigaction(fault, &action, nullptr);
}

}  // namespace

Isolated isolate(const IsolatedTask& task, std::string_view request, int seconds, const Progress& progress) {
    // A helper serves one thread at a time. It is kept for the next request unless this one kills it or is cancelled.
    static std::mutex mutex;
    static std::list<ChildProcess> idle;
    std::list<ChildProcess> claimed;
    {
        const std::scoped_lock lock(mutex);
        idle.remove_if([](const ChildProcess& helper) { return !helper.isIdle(); });
        if (!idle.empty()) claimed.splice(claimed.end(), idle, idle.begin());
    }
    if (claimed.empty()) startHelper(claimed);
    const ChildProcess& helper = claimed.front();
    if (!helper.send(seconds, task.name) || !helper.send(0, request)) return {};
    Message answer = helper.receive(progress).value_or(Message());
    const std::scoped_lock lock(mutex);
    if (answer.number == 1) idle.splice(idle.end(), claimed);
    return {answer.number == 1, std::move(answer.bytes)};
}

int serveIsolatedTasks(std::span<const IsolatedTask* const> tasks) {
    installFaultHandlers();
    if (!sendToParent(0, "")) return 2;
    const Note note = [](std::string_view words) { lastNoteSize = words.copy(lastNote.data(), lastNote.size()); };
    while (const std::optional<Message> named = receiveFromParent()) {
        const auto task = std::ranges::find(tasks, named->bytes, &IsolatedTask::name);
        const std::optional<Message> request = receiveFromParent();
        if (task == tasks.end() || !request) break;
        note("");
        const itimerval limit{.it_value = {.tv_sec = named->number}};
        ::setitimer(ITIMER_PROF, &limit, nullptr);
        sendToParent(1, (*task)->work(request->bytes, note));
    }
    return 0;
}

}  // namespace ql

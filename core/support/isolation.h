// Calling a library that trusts its input. What depends on the operating system for that is behind this header.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace ql {

struct Isolated {
    bool survived;
    std::string words;  // what the work returned; or else its last note
};

using Note = std::function<void(std::string_view)>;

/// Work that the helper program does on request. It may leave short notes of where it is.
struct IsolatedTask {
    std::string_view name;
    std::string (*work)(std::string_view request, const Note& note);
};

/// Has the helper program do the task. It may crash there, and is ended after so many seconds of processor time. The
/// helper has its own working folder, so paths in the request must be absolute.
Isolated isolate(const IsolatedTask& task, std::string_view request, int seconds);

/// The helper program's whole life: it answers requests on its standard input until that closes. Returns its status.
int serveIsolatedTasks(std::span<const IsolatedTask* const> tasks);

}  // namespace ql

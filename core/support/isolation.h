// Runs library code that may crash or hang on bad input in a separate helper process. Everything about this that
// depends on the operating system is behind this header.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "core/support/progress.h"

namespace ql {

/// The outcome of a task in the helper process. `survived` is false if the task crashed or ran out of time.
struct Isolated {
    bool survived;
    std::string words;  // the task's result if it survived, and otherwise its last note
};

/// Records a short note of what a task is doing. If the task crashes, its last note is passed to the caller.
using Note = std::function<void(std::string_view)>;

/// A function that the helper process runs on request. `name` identifies the task between the two processes.
struct IsolatedTask {
    std::string_view name;
    std::string (*work)(std::string_view request, const Note& note);
};

/// Runs the task in a helper process, and waits for the outcome. The task is stopped after `seconds` of processor time.
/// The helper's working folder may differ from the caller's, so paths in the request must be absolute.
Isolated isolate(const IsolatedTask& task, std::string_view request, int seconds, const Progress& progress = {});

/// The helper program's main loop: answers requests on standard input until it is closed. Returns the exit status.
int serveIsolatedTasks(std::span<const IsolatedTask* const> tasks);

}  // namespace ql

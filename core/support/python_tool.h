// Python programs of Quantlens's own, for the libraries that exist only in Python. Each runs in a process of its own,
// so it can be stopped, and its libraries cannot clash with those of Quantlens.
#pragma once

#include <mutex>
#include <nlohmann/json.hpp>

#include "core/support/child_process.h"

namespace ql {

/// Returns `chosen`, or if that is empty the program that QUANTLENS_PYTHON names, or else python3.
std::string pythonProgram(const std::string& chosen);

/// Starts Python on a program's text. The program's standard input is the socket of the messages.
std::unique_ptr<ChildProcess> startPython(const std::string& python, std::string_view source);

/// A program that defines `answer(request)`, as python_tool.py describes. It starts with the first call. Any thread may
/// call it.
class PythonTool {
public:
    struct Reply {
        nlohmann::json fields;
        std::string bytes;
    };

    /// `need` says what the tool is for and what it imports, as in `a chat template needs Jinja`. `package` is that
    /// library's name for pip.
    PythonTool(const std::string& python, std::string_view source, std::string need, std::string package);

    /// Throws if the program raises an exception, or if it cannot start; the message then says how to get the library.
    Reply call(const nlohmann::json& request, const Progress& progress = {});

private:
    Reply exchange(const nlohmann::json& request, const Progress& progress);

    std::string python_, source_, need_, package_;
    std::mutex mutex_;
    std::unique_ptr<ChildProcess> process_;
};

}  // namespace ql

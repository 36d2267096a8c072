#include "core/support/python_tool.h"

#include "python_tool_source.h"

namespace ql {

std::string pythonProgram(const std::string& chosen) {
    const char* usual = std::getenv("QUANTLENS_PYTHON");
    return !chosen.empty() ? chosen : usual != nullptr && usual[0] != '\0' ? usual : "python3";
}

std::unique_ptr<ChildProcess> startPython(const std::string& python, std::string_view source) {
    // The program's text is the first message. The working folder is taken off Python's path, so that no file there is
    // imported unasked.
    const std::string loader = formatted(
        "import sys; sys.path[:] = filter(None, sys.path); "
        "exec(compile(sys.stdin.buffer.read(16 + {})[16:], '<quantlens>', 'exec'))",
        source.size());
    auto process = std::make_unique<ChildProcess>(std::vector<std::string>{python, "-c", loader},
                                                  ChildProcess::Output::ToStandardError);
    process->send(0, source);
    return process;
}

PythonTool::PythonTool(const std::string& python, std::string_view source, std::string need, std::string package)
    : python_(pythonProgram(python)),
      source_(formatted("{}\n{}\nserve(answer)\n", kPythonToolSource, source)),
      need_(std::move(need)),
      package_(std::move(package)) {}

PythonTool::Reply PythonTool::exchange(const nlohmann::json& request, const Progress& progress) {
    // The process is put back only after a whole exchange. So a cancelled call kills it, and no reply can go astray.
    std::unique_ptr<ChildProcess> process = process_ ? std::move(process_) : startPython(python_, source_);
    process->send(0, request.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
    const std::optional<Message> fields = process->receive(progress);
    std::optional<Message> bytes = fields ? process->receive(progress) : std::nullopt;
    if (!fields || !bytes) fail(ErrorKind::Io, "it has ended, and may have said why on standard error");
    process_ = std::move(process);
    return {nlohmann::json::parse(fields->bytes), std::move(bytes->bytes)};
}

PythonTool::Reply PythonTool::call(const nlohmann::json& request, const Progress& progress) {
    const std::scoped_lock lock(mutex_);
    std::string problem;
    Reply reply;
    try {
        reply = exchange(request, progress);
        problem = reply.fields.value("missing", "");
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::Io) throw;
        problem = error.what();
    }
    if (!problem.empty())
        unsupported(
            "{}, and {} cannot run that: {}. Install it with `{} -m pip install {}`, or name another Python with "
            "--python",
            need_, python_, problem, python_, package_);
    if (reply.fields.contains("raised")) invalid("{}", reply.fields["raised"].get<std::string>());
    return reply;
}

}  // namespace ql

#include "app/cli/manual.h"

namespace ql::cli {
namespace {

constexpr std::string_view kHead = R"(.TH QUANTLENS-CLI 1 "" "Quantlens )" QUANTLENS_VERSION R"("
.SH NAME
quantlens-cli \- inspect, run, calibrate and quantize ONNX models
.SH SYNOPSIS
.B quantlens-cli
.I COMMAND
.RI [ ARGUMENTS ]
.RB [ \-\-json ]
.SH DESCRIPTION
With
.BR \-\-json ,
a command prints one JSON document on standard output. Progress and warnings go to standard error. An output file
appears whole or not at all.
.SH COMMANDS
)";

constexpr std::string_view kTail = R"(.SH ENVIRONMENT
.TP
.B QUANTLENS_MEMORY_MB
The memory that tensors may take. By default, nine tenths of what the machine or the container has.
.TP
.B QUANTLENS_PYTHON
The Python that runs a FILE.py:NAME, unless \-\-python names one. The default is python3.
.TP
.B QUANTLENS_ONNXRUNTIME
Another ONNX Runtime library, 1.17 or later.
.SH EXIT STATUS
0 when done, 1 if what was asked was not met, 2 for bad input or usage, and 130 if interrupted.
.SH SEE ALSO
.BR quantlens (1),
and the manual in share/doc/quantlens.
)";

std::string roff(std::string_view words) {
    std::string safe = "\\&";  // so that a leading dot or quote is no request
    for (const char c : words) safe += c == '\\' ? "\\e" : c == '-' ? "\\-" : std::string(1, c);
    return safe;
}

}  // namespace

std::string manualOf(std::span<const std::unique_ptr<Command>> commands) {
    std::string page(kHead);
    for (const auto& command : commands) {
        page += formatted(".SS {}\n{}.\n", command->name, roff(command->help));
        for (const Option& option : command->options) {
            const bool takesValue = option.names.starts_with('-') && !std::holds_alternative<bool*>(option.value);
            page += formatted(".TP\n\\fB{}{}\\fR{}\n{}\n", roff(option.names), takesValue ? " \\fIVALUE" : "",
                              option.isRequired ? " (required)" : "", roff(option.help));
        }
    }
    return page.append(kTail);
}

}  // namespace ql::cli

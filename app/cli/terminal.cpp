#include "app/cli/terminal.h"

#include <algorithm>
#include <csignal>
#include <iostream>

#include "core/project/reports/report.h"
#include "core/support/process.h"

namespace ql::cli {
namespace {

volatile std::sig_atomic_t interrupted = 0;

void interrupt(int signal) {
    interrupted = 1;
    std::signal(signal, SIG_DFL);
}

/// Its later lines are indented, so that a name with a line break cannot pass for another message.
std::string oneMessage(std::string_view kind, const std::string& words) {
    std::string lines(kind);
    for (const char c : printable(words)) {
        if (lines.ends_with('\n') && c != ' ') lines += "  ";
        lines += c;
    }
    return lines + '\n';
}

}  // namespace

Terminal::Terminal() : isInteractive_(errorsGoToTerminal()) {
    std::signal(SIGINT, interrupt);
    std::signal(SIGTERM, interrupt);
    surviveFileSizeLimit();
}

Progress Terminal::progress() {
    return {[] { return interrupted != 0; },
            [this](std::string_view stage, size_t done, size_t total) {
                if (!isInteractive_) return;
                const std::string left = timeLeft_.at(stage, done, total);
                std::cerr << formatted("\r\033[K{} {}{}{}{}", stage, done + 1, total > 0 ? formatted("/{}", total) : "",
                                       left.empty() ? "" : ", ", left);
                showsProgress_ = true;
            },
            [this](const std::string& sentence) {
                if (std::ranges::count(warnings_, sentence) > 0) return;
                clearLine();
                warnings_.push_back(sentence);
                std::cerr << oneMessage("warning: ", sentence);
            }};
}

void Terminal::clearLine() {
    if (showsProgress_) std::cerr << "\r\033[K";
    showsProgress_ = false;
}

void Terminal::error(const std::string& message) {
    clearLine();
    std::cerr << oneMessage("error: ", message);
}

bool Terminal::print(const std::string& report) {
    clearLine();
    if (std::cout << printable(report) << std::flush) return true;
    error("cannot write to standard output");
    return false;
}

}  // namespace ql::cli

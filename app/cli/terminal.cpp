#include "app/cli/terminal.h"

#include <algorithm>
#include <csignal>
#include <iostream>

#include "core/support/process.h"

namespace ql::cli {
namespace {

volatile std::sig_atomic_t interrupted = 0;

void interrupt(int signal) {
    interrupted = 1;
    std::signal(signal, SIG_DFL);
}

/// Names come from the model, and must not be able to steer the terminal.
std::string printable(std::string words, bool keepsLines = true) {
    std::ranges::replace_if(
        words, [&](unsigned char c) { return (c < ' ' && (c != '\n' || !keepsLines)) || c == 127; }, '?');
    for (size_t at = 0; at + 1 < words.size(); ++at)  // U+0080 to U+009F are controls too
        if (words[at] == '\xC2' && (words[at + 1] & 0xE0) == 0x80) words[at] = words[at + 1] = '?';
    return words;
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

size_t widthOf(const std::string& cell) {
    return std::ranges::count_if(cell, [](unsigned char c) { return (c & 0xC0) != 0x80; });  // UTF-8's first bytes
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

std::string line(const std::string& words) { return printable(words, false) + "\n"; }

std::string table(const std::vector<std::vector<std::string>>& rows) {
    std::vector<size_t> widths;
    for (const auto& row : rows) {
        widths.resize(std::max(widths.size(), row.size()));
        for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], widthOf(row[i]));
    }
    std::string lines;
    for (const auto& row : rows) {
        for (size_t i = 0; i < row.size(); ++i)
            lines += "  " + printable(row[i], false) +
                     std::string(i + 1 < row.size() ? widths[i] - widthOf(row[i]) : 0, ' ');
        lines += '\n';
    }
    return lines;
}

}  // namespace ql::cli

#include "app/cli/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iostream>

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
    return words;
}

size_t widthOf(const std::string& cell) {
    return std::ranges::count_if(cell, [](unsigned char c) { return (c & 0xC0) != 0x80; });  // UTF-8's first bytes
}

}  // namespace

Terminal::Terminal() : isInteractive_(isatty(STDERR_FILENO) != 0) {
    std::signal(SIGINT, interrupt);
    std::signal(SIGTERM, interrupt);
    std::signal(SIGXFSZ, SIG_IGN);  // a write past the file size limit then fails like any other
}

Progress Terminal::progress() {
    return {[] { return interrupted != 0; },
            [this](std::string_view stage, size_t done, size_t total) {
                if (!isInteractive_) return;
                std::cerr << text("\r\033[K", stage, " ", done + 1, total > 0 ? text("/", total) : "");
                showsProgress_ = true;
            },
            [this](const std::string& sentence) {
                if (std::ranges::count(warnings_, sentence) > 0) return;
                clearLine();
                warnings_.push_back(sentence);
                std::cerr << "warning: " << printable(sentence) << '\n';
            }};
}

void Terminal::clearLine() {
    if (showsProgress_) std::cerr << "\r\033[K";
    showsProgress_ = false;
}

void Terminal::error(const std::string& message) {
    clearLine();
    std::cerr << "error: " << printable(message) << '\n';
}

bool Terminal::print(const std::string& report) {
    clearLine();
    if (std::cout << printable(report) << std::flush) return true;
    error("cannot write to standard output");
    return false;
}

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

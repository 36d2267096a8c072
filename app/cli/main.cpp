
#include <CLI/CLI.hpp>

#include "app/cli/completion.h"
#include "app/cli/manual.h"
#include "app/cli/terminal.h"
#include "app/commands/command.h"
#include "core/support/process.h"

namespace ql::cli {
namespace {

constexpr int kUnmet = 1;
constexpr int kBadInput = 2;
constexpr int kInterrupted = 130;

void declare(CLI::App& app, const Command& command, bool& json) {
    CLI::App& parser = *app.add_subcommand(command.name, command.help);
    for (const Option& option : command.options) {
        std::visit(
            [&]<class T>(T* value) {
                if constexpr (std::is_same_v<T, bool>) {
                    parser.add_flag(option.names, *value, option.help);
                } else if constexpr (std::is_same_v<T, Path>) {
                    parser
                        .add_option_function<std::string>(
                            option.names, [value](const std::string& path) { *value = path; }, option.help)
                        ->required(option.isRequired)
                        ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
                } else {
                    CLI::Option* added =
                        parser.add_option(option.names, *value, option.help)->required(option.isRequired);
                    if constexpr (std::is_same_v<T, std::vector<std::string>>) {
                        added->allow_extra_args(!option.names.starts_with('-'));
                    } else {
                        added->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
                    }
                }
            },
            option.value);
    }
    parser.add_flag("--json", json, "Print one JSON document on standard output");
}

int run(int argc, char** argv) {
    CLI::App app("Inspect, run, calibrate and quantize ONNX models.", "quantlens-cli");
    app.set_version_flag("--version", "quantlens-cli " QUANTLENS_VERSION);
    app.require_subcommand(1);
    bool json = false;
    const std::vector<std::unique_ptr<Command>> commands = allCommands();
    for (const auto& command : commands) declare(app, *command, json);
    app.add_flag_callback(
           "--man", [&] { throw CLI::CallForVersion(manualOf(commands), 0); }, "Print the man page, in roff")
        ->trigger_on_parse();
    app.add_option_function<std::string>(
           "--completion",
           [&](const std::string& shell) { throw CLI::CallForVersion(completionOf(commands, shell), 0); },
           "Print the script that completes commands and options in bash, zsh or fish")
        ->trigger_on_parse();
    Terminal terminal;
    Report report;
    int status = 0;
    const auto failWith = [&](const std::string& message, int code) {
        terminal.error(message);
        report = {.json = {{"error", message}}};
        status = code;
    };
    try {
        app.parse(argc, argv);
        Workbench bench;
        for (const auto& command : commands)
            if (app.got_subcommand(command->name)) report = command->run(bench, terminal.progress());
        if (report.isUnmet) status = kUnmet;
    } catch (const CLI::ParseError& error) {
        if (error.get_exit_code() == 0) return app.exit(error);
        json = std::count(argv, argv + argc, std::string_view("--json")) > 0;
        failWith(formatted("{}\nRun with --help for the commands and their options.", error.what()), kBadInput);
    } catch (const Error& error) {
        failWith(error.what(), error.kind() == ErrorKind::Unmet       ? kUnmet
                               : error.kind() == ErrorKind::Cancelled ? kInterrupted
                                                                      : kBadInput);
    } catch (const std::exception& error) {
        failWith(messageOf(error), kBadInput);
    }
    report.json["warnings"] = terminal.warnings();
    const bool printed =
        terminal.print(json ? report.json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n" : report.text);
    return printed ? status : kBadInput;
}

}  // namespace
}  // namespace ql::cli

int main(int argc, char** argv) { return ql::cli::run(argc, argv); }

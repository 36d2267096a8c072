// A command declares its options, and turns their values into a job of a project and its report. The command line fills
// the options from its arguments, and Python from keywords.
#pragma once

#include <functional>
#include <variant>

#include "app/commands/workbench.h"
#include "core/project/reports/report.h"
#include "core/support/files.h"
#include "core/support/progress.h"

namespace ql::cli {

struct Option {
    std::string names;  // `MODEL`, `--data` or `-o,--output`
    std::variant<bool*, int64_t*, double*, std::string*, Path*, std::vector<std::string>*> value;
    std::string help;
    bool isRequired = false;
};

class Command {
public:
    virtual ~Command() = default;

    virtual Report run(Workbench& bench, const Progress& progress) = 0;

    std::string name;
    std::string help;
    std::vector<Option> options;
};

/// The commands of the command line, in the order of its help.
std::vector<std::unique_ptr<Command>> allCommands();
/// The further commands that make sense only while a workbench lasts, as a Python project's does.
std::vector<std::unique_ptr<Command>> workbenchCommands();

std::unique_ptr<Command> inspectCommand();
std::unique_ptr<Command> extractCommand();
std::unique_ptr<Command> feedsCommand();
std::unique_ptr<Command> runCommand();
std::unique_ptr<Command> captureCommand();
std::unique_ptr<Command> evaluateCommand();
std::unique_ptr<Command> exportCommand();
std::unique_ptr<Command> verifyCommand();
std::unique_ptr<Command> compareCommand();
std::unique_ptr<Command> sensitivityCommand();
std::unique_ptr<Command> tuneCommand();
std::unique_ptr<Command> exploreCommand();
std::unique_ptr<Command> generateCommand();
std::unique_ptr<Command> mergeCommand();
std::unique_ptr<Command> operatorsCommand();
std::unique_ptr<Command> doctorCommand();

}  // namespace ql::cli

// A command's declaration, free of the parsing library, whose header is slow to compile.
#pragma once

#include <functional>
#include <variant>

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

    virtual Report run(const Progress& progress) = 0;

    std::string name;
    std::string help;
    std::vector<Option> options;
};

std::unique_ptr<Command> inspectCommand();
std::unique_ptr<Command> feedsCommand();
std::unique_ptr<Command> runCommand();
std::unique_ptr<Command> captureCommand();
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

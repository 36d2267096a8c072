#include "app/commands/command.h"

namespace ql::cli {

std::vector<std::unique_ptr<Command>> allCommands() {
    std::vector<std::unique_ptr<Command>> commands;
    for (const auto make : {inspectCommand, extractCommand, feedsCommand, runCommand, captureCommand, mergeCommand,
                            evaluateCommand, exportCommand, verifyCommand, compareCommand, sensitivityCommand,
                            tuneCommand, exploreCommand, generateCommand, operatorsCommand, doctorCommand})
        commands.push_back(make());
    return commands;
}

}  // namespace ql::cli

#include "app/cli/command.h"
#include "core/project/reports/reports.h"

namespace ql::cli {
namespace {

class Inspect : public Command {
public:
    Inspect() {
        name = "inspect";
        help = "Describe a model: inputs, outputs, operators, and what runs them";
        options = {{"MODEL", &path_, "The ONNX model", true},
                   {"--nodes", &listsNodes_, "List every node, with the name and the module that --set matches"}};
    }

    Report run(const Progress& progress) override {
        return reportOf(*Project::open({.model = path_}, {}, progress).model, listsNodes_);
    }

private:
    Path path_;
    bool listsNodes_ = false;
};

}  // namespace

std::unique_ptr<Command> inspectCommand() { return std::make_unique<Inspect>(); }

}  // namespace ql::cli


#include "app/commands/command.h"
#include "core/engine/registry.h"
#include "core/model/schema.h"

namespace ql::cli {
namespace {

class ListOperators : public Command {
public:
    ListOperators() {
        name = "operators";
        help = "List ONNX's operators by what computes them, as a Markdown table";
    }

    Report run(Workbench& /*bench*/, const Progress& /*progress*/) override {
        constexpr std::array kWays{std::pair("native", "a native kernel"),
                                   std::pair("function", "its ONNX function body"),
                                   std::pair("fallback", "ONNX Runtime, where it has a kernel")};
        std::array<std::vector<std::string>, kWays.size()> names;
        for (const OperatorInfo& op : allOperators()) {
            const bool isNative = op.domain.empty() && findOperator(op.name) != nullptr;
            names[isNative         ? 0
                  : op.hasFunction ? 1
                                   : 2]
                .push_back(op.domain.empty() ? op.name : op.domain + "." + op.name);
        }
        Report report{"| computed by | count | operators |\n| --- | --- | --- |\n"};
        for (size_t i = 0; i < kWays.size(); ++i) {
            report.json[kWays[i].first] = names[i];
            report.text += formatted("| {} | {} | {} |\n", kWays[i].second, names[i].size(), joinText(names[i]));
        }
        return report;
    }
};

}  // namespace

std::unique_ptr<Command> operatorsCommand() { return std::make_unique<ListOperators>(); }

}  // namespace ql::cli

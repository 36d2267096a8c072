#include "kernels/device/chain_kernels.h"

#include <algorithm>
#include <span>

#include "kernels/device/chain.h"
#include "kernels/text.h"

namespace ql::device {
namespace {

std::span<const ProgramTask::Step> stepsOf(const ProgramTask& task) {
    return {task.steps, task.steps + task.stepCount};
}

/// So many that the narrowest type of those that are streamed moves 16 bytes at a time.
int lanesOf(const ProgramTask& task) {
    int bytes = bytesOf(task.type);
    for (const ProgramTask::Step& step : stepsOf(task))
        if (step.fn == Fn::Load && task.inputs[step.a].walk.rank == 1 && task.inputs[step.a].walk.strides[0] == 1)
            bytes = std::min(bytes, bytesOf(task.inputs[step.a].type));
    return kVectorBytes / bytes;
}

Access accessOf(const ProgramTask::Input& input, int lanes) {
    const Walk& walk = input.walk;
    const int last = walk.rank - 1;
    if (last > 0 && walk.sizes[last] % lanes != 0) return Access::Scattered;  // a thread's lanes may span two rows
    if (walk.strides[last] == 0) return Access::Same;
    const bool isAligned =
        std::all_of(walk.strides, walk.strides + last, [&](int32_t each) { return each % lanes == 0; });
    return walk.strides[last] == 1 && isAligned && input.type != DType::Int64 ? Access::Adjacent : Access::Scattered;
}

/// All that sourceOf() reads, as bytes. It is made for every launch, which formatting the source would slow.
std::string formOf(const ProgramTask& task, int lanes) {
    std::string form;
    const auto add = [&](auto... values) { (form.push_back(static_cast<char>(values)), ...); };
    add(lanes, task.type);
    for (const ProgramTask::Step& step : stepsOf(task)) {
        add(step.fn, step.a, step.b, step.c);
        if (step.fn != Fn::Load) continue;
        const ProgramTask::Input& input = task.inputs[step.a];
        add(input.type, accessOf(input, lanes), input.walk.rank);
    }
    return form;
}

std::string expressionOf(const ProgramTask& task, int index, int lanes) {
    const ProgramTask::Step& step = task.steps[index];
    if (step.fn == Fn::Constant) return formatted("splat<{}>(task.steps[{}].low)", lanes, index);
    if (step.fn != Fn::Load)
        return formatted("apply<Fn({})>(task.steps[{}], v{}, v{}, v{})", static_cast<int>(step.fn), index, step.a,
                         step.b, step.c);
    const ProgramTask::Input& input = task.inputs[step.a];
    return formatted("readInput<{}, DType({}), Access({}), {}>(task, {}, first)", lanes, static_cast<int>(input.type),
                     static_cast<int>(accessOf(input, lanes)), input.walk.rank, step.a);
}

std::string sourceOf(const ProgramTask& task, int lanes) {
    std::string source =
        "#include \"kernels/device/chain.h\"\n"
        "using namespace ql;\n"
        "using namespace ql::device;\n"
        "static QL_ANYWHERE void runChain(const ProgramTask& task, uint32_t first) {\n";
    for (int i = 0; i < task.stepCount; ++i)
        source += formatted("    const auto v{} = {};\n", i, expressionOf(task, i, lanes));
    source += formatted("    storeLanes<{}, DType({})>(task.result, first, v{});\n", lanes, static_cast<int>(task.type),
                        task.stepCount - 1);
    return source + formatted("}}\nQL_CHAIN_KERNEL({})\n", lanes);
}

}  // namespace

bool ChainKernels::launch(const ProgramTask& task, Driver& driver) {
    if (!compiler || task.count < leastCount) return false;
    const int lanes = lanesOf(task);
    const auto [entry, isNew] = kernels_.try_emplace(formOf(task, lanes));
    try {
        if (isNew) entry->second = driver.load(compiler(sourceOf(task, lanes)));
    } catch (const std::runtime_error& failure) {
        problem_ = failure.what();
    }
    if (entry->second) entry->second(task, (task.count + lanes - 1) / lanes);
    return entry->second != nullptr;
}

}  // namespace ql::device

// Runs the command line's commands on a workbench that lasts.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <thread>

#include "app/commands/command.h"
#include "app/python/arrays.h"
#include "app/python/bindings.h"
#include "core/quant/recipe/recipe_fields.h"
#include "core/support/time_left.h"
#include "core/user_code/channel.h"
#include "core/user_code/user_code.h"
#include "kernels/parallel.h"

namespace nb = nanobind;

namespace ql::python {
namespace {

using cli::Command;
using cli::Option;

std::vector<std::unique_ptr<Command>> commands() {
    std::vector<std::unique_ptr<Command>> all = cli::allCommands();
    std::ranges::move(cli::workbenchCommands(), std::back_inserter(all));
    return all;
}

/// Returns a dict from each command's name to its options, as tuples of names, type and help.
nb::dict describeCommands() {
    constexpr std::array kTypes{"switch", "integer", "number", "word", "path", "list"};  // as in Option::value
    nb::dict described;
    for (const auto& command : commands()) {
        nb::list options;
        for (const Option& option : command->options) {
            const RecipeField* field = fieldWithOption(option.names);
            const char* type = field != nullptr && field->path ? "path" : kTypes.at(option.value.index());
            options.append(nb::make_tuple(option.names, type, option.help, option.isRequired));
        }
        described[command->name.c_str()] = options;
    }
    return described;
}

/// Text comes as bytes, since a file's name need not be UTF-8.
std::string bytesOf(nb::handle value) {
    const auto bytes = nb::cast<nb::bytes>(value);
    return {bytes.c_str(), bytes.size()};
}

void setOption(const Option& option, nb::handle value) {
    std::visit(
        [&]<class T>(T* target) {
            if constexpr (std::is_arithmetic_v<T>) {
                *target = nb::cast<T>(value);
            } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
                for (const nb::handle each : value) target->push_back(bytesOf(each));
            } else {
                *target = bytesOf(value);
            }
        },
        option.value);
}

/// Calls the user's code in this process, on the thread that called the command.
class InProcess final : public Channel {
public:
    Reply call(const std::string& request, const std::vector<Tensor>& arrays, const Progress& /*progress*/) override {
        const nb::gil_scoped_acquire held;
        nb::list given;
        for (const Tensor& array : arrays) given.append(toNumpy(array));
        const nb::object answered = answer(request, given);
        Reply reply{nlohmann::json::parse(nb::cast<std::string>(answered[0]))};
        for (const nb::handle array : nb::object(answered[1])) reply.arrays.push_back(arrayOf("", fromNumpy(array)));
        return reply;
    }

    bool sharesMemory() const override { return true; }

    nb::handle answer;  // Server.answer of _user_code.py, while a command runs
};

/// The progress of one command. Ten times a second it takes the GIL, lets Python handle its signals, and calls `show`.
/// An exception from either cancels the command, and is raised once the command has stopped.
class Watcher {
public:
    explicit Watcher(nb::handle show) : show_(show) {}

    Progress progress() {
        return {[this] { return isCancelled(); },
                [this](std::string_view stage, size_t done, size_t total) {
                    step_ = {std::string(stage), done, total, timeLeft_.at(stage, done, total)};
                },
                [this](const std::string& sentence) {
                    if (std::ranges::count(warnings, sentence) == 0) warnings.push_back(sentence);
                }};
    }

    std::exception_ptr interruption;
    std::vector<std::string> warnings;

private:
    struct Step {
        std::string stage;
        size_t done = 0, total = 0;
        std::string timeLeft;
    };

    bool isCancelled() {
        constexpr double kMillisecondsBetweenCalls = 100;
        if (std::this_thread::get_id() != caller_) return false;  // the calling thread soon looks for itself
        if (interruption || sinceCall_.milliseconds() < kMillisecondsBetweenCalls) return interruption != nullptr;
        const nb::gil_scoped_acquire held;
        try {
            if (PyErr_CheckSignals() != 0) nb::raise_python_error();
            if (!step_.stage.empty()) show_(step_.stage, step_.done, step_.total, step_.timeLeft);
        } catch (const nb::python_error&) {
            interruption = std::current_exception();
        }
        sinceCall_ = {};
        return interruption != nullptr;
    }

    nb::handle show_;
    std::thread::id caller_ = std::this_thread::get_id();
    Stopwatch sinceCall_;
    TimeLeft timeLeft_;
    Step step_;
};

class Workbench {
public:
    explicit Workbench(const nb::bytes& scratchFolder)
        : bench_{
              .isKept = true, .code = std::make_shared<UserCode>(channel_), .scratchFolder = bytesOf(scratchFolder)} {}

    /// `values` maps the names of options to their values. Returns the report's text, its JSON, and whether it is
    /// unmet.
    nb::tuple run(const std::string& name, const nb::dict& values, nb::handle answer, nb::handle show) {
        const std::vector<std::unique_ptr<Command>> all = commands();
        Command& command = **std::ranges::find(all, name, &Command::name);
        for (const Option& option : command.options)
            if (values.contains(option.names.c_str())) setOption(option, values[option.names.c_str()]);
        channel_->answer = answer;
        Watcher watcher(show);
        Report report = withoutGil([&] {
            // --threads must not outlast its command.
            const std::shared_ptr<void> restorer(nullptr, [count = threadCount()](void*) {
                if (threadCount() != count) setThreadCount(count);
            });
            try {
                return command.run(bench_, watcher.progress());
            } catch (const Error&) {
                if (!watcher.interruption) throw;
                return Report();
            }
        });
        if (watcher.interruption) std::rethrow_exception(watcher.interruption);
        report.json["warnings"] = watcher.warnings;
        return nb::make_tuple(toText(printable(report.text)),
                              report.json.dump(-1, ' ', false, Json::error_handler_t::replace), report.isUnmet);
    }

    void forget(const nb::bytes& reference) const { bench_.code->forget(bytesOf(reference)); }
    std::string recipe() const { return recipeText(bench_.recipeIn({})); }

private:
    std::shared_ptr<InProcess> channel_ = std::make_shared<InProcess>();
    cli::Workbench bench_;
};

}  // namespace

void bindWorkbench(nb::module_& module) {
    module.def("commands", describeCommands);
    nb::class_<Workbench>(module, "Workbench")
        .def(nb::init<const nb::bytes&>())
        .def("run", &Workbench::run)
        .def("forget", &Workbench::forget)
        .def("recipe", &Workbench::recipe);
}

}  // namespace ql::python


#include "app/commands/command.h"
#include "core/compare/devices.h"
#include "core/engine/devices.h"
#include "core/engine/ort.h"
#include "core/model/onnx_file.h"
#include "kernels/cpu/onednn.h"
#include "kernels/parallel.h"

namespace ql::cli {
namespace {

std::string fallbackVersion() {
    try {
        return ort::version();
    } catch (const Error& error) {
        return error.what();
    }
}

Json jsonOf(const KernelCheck& check) {
    return {{"name", check.name},
            {"ms", check.milliseconds},
            {"agrees", check.problem.empty()},
            {"problem", check.problem}};
}

void reportStartChecks(const std::vector<KernelCheck>& checks, Report& report) {
    std::string failures;
    for (const KernelCheck& check : checks) {
        report.json["start_checks"].push_back(jsonOf(check));
        if (!check.problem.empty()) failures += formatted("  {} FAILS: {}\n", check.name, check.problem);
    }
    report.text += formatted("Of the {} with which every run starts, {}", countText(std::ssize(checks), "check"),
                             failures.empty() ? "all pass\n" : "these fail:\n" + failures);
    if (!failures.empty()) report.isUnmet = true;
}

void reportKernels(Device& device, const Progress& progress, Report& report) {
    const Examination examination = examineDevice(device, progress);
    std::vector<std::vector<std::string>> rows{{"kernel", "ms", "against the reference"}};
    for (const KernelCheck& check : examination.timed) {
        rows.push_back({check.name, formatted("{:.3f}", check.milliseconds),
                        check.problem.empty() ? "agrees" : "FAILS: " + check.problem});
        report.json["kernels"].push_back(jsonOf(check));
        if (!check.problem.empty()) report.isUnmet = true;
    }
    report.text += formatted("Kernels on {}\n{}", device.name(), table(rows));
    reportStartChecks(examination.atStart, report);
}

void reportActivations(const ModelPtr& model, const Samples& samples, const Engine& engine, const Progress& progress,
                       Report& report) {
    constexpr double kLeastDecibels = 70;
    const DeviceAgreement agreement = compareWithCpu(model, samples, engine, progress);
    require(agreement.tensors > 0, "the model has no floating-point activation to compare");
    const std::string& worst = (*model)[agreement.worst].name;
    report.json["activations"] = {
        {"count", agreement.tensors}, {"worst", worst}, {"sqnr", std::min(agreement.sqnr, 999.0)}};
    report.text += formatted("Of {}, the furthest from the CPU's is '{}', at {:.1f} dB; {} is needed\n",
                             countText(agreement.tensors, "activation"), worst, agreement.sqnr, kLeastDecibels);
    if (agreement.sqnr < kLeastDecibels) report.isUnmet = true;
}

class Doctor : public Command {
public:
    Doctor() {
        name = "doctor";
        help = "Say what this machine can run, and what is missing";
        options = {{"--device", &device_, "cuda[:N]: compare each of its kernels with the reference, and time it"},
                   {"--tf32", &allowsTf32_, "Check the device as a run with --tf32 uses it"},
                   {"--model", &model_, "Also compare each of this model's activations on the device with the CPU's"},
                   {"--data", &data_, "Samples for --model (default: random)"}};
    }

    Report run(Workbench& /*bench*/, const Progress& progress) override {
        const Gpus gpus = findGpus();
        Report report{.json = {{"version", QUANTLENS_VERSION},
                               {"threads", threadCount()},
                               {"vnni", cpu::onednn::hasVnni()},
                               {"onnxruntime", fallbackVersion()},
                               {"gpus", gpus.descriptions},
                               {"gpu_problem", gpus.problem}}};
        std::vector<std::vector<std::string>> rows{
            {"cpu", formatted("{}{}", countText(threadCount(), "thread"),
                              cpu::onednn::hasVnni() ? ", with VNNI" : ", without VNNI")},
            {"ONNX Runtime", fallbackVersion()}};
        for (const std::string& description : gpus.descriptions)
            rows.push_back({formatted("cuda:{}", rows.size() - 2), description});
        if (gpus.descriptions.empty()) rows.push_back({"cuda", "none: " + gpus.problem});
        report.text = "Quantlens " QUANTLENS_VERSION "\n" + table(rows);
        const Engine engine{.device = device_ == "auto" ? openCheckedDevice(device_, allowsTf32_, progress)
                                                        : openDevice(device_, allowsTf32_)};
        if (engine.device) reportKernels(*engine.device, progress, report);
        if (model_.empty()) return report;
        const ModelPtr model = loadModel(model_, progress);
        reportActivations(model, openSamples(model, {.source = data_, .mayGuess = true}, progress), engine, progress,
                          report);
        return report;
    }

private:
    std::string device_ = "cpu", model_, data_ = "random";
    bool allowsTf32_ = false;
};

}  // namespace

std::unique_ptr<Command> doctorCommand() { return std::make_unique<Doctor>(); }

}  // namespace ql::cli

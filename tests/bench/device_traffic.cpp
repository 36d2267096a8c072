// Runs a model in each precision on the device that exists only in tests, and prints a line of JSON for each: what a
// feed costs in launches, waits and bytes over the bus, and the warnings, which name any work left to the CPU.
//
//     device-traffic MODEL SAMPLES [PRECISION...]
#include <iostream>
#include <nlohmann/json.hpp>

#include "core/capture/capture.h"
#include "core/model/onnx_file.h"
#include "tests/support/plans.h"
#include "tests/support/test_device.h"

namespace ql::testing {
namespace {

nlohmann::ordered_json measure(const ModelPtr& model, const Samples& samples, Precision precision) {
    const Recipe recipe{.base = precision, .recovery = Recovery::None};
    const Records records = calibrate(model, recipe, samples, {});
    const Plan plan = quantizeModel(model, recipe, &records, {});
    const auto controls = std::make_shared<DeviceControls>(DeviceControls{.isFast = true});
    Session session(plan.model, {.device = makeTestDevice(controls)});
    std::vector<std::string> warnings;
    const Feed feed = samples.read(0);
    session.run(feed, {}, {.warned = [&](const std::string& sentence) { warnings.push_back(sentence); }});
    controls->launches = controls->waits = 0;
    controls->uploaded = controls->downloaded = 0;
    session.run(feed);
    return {{"precision", kPrecisionNames[static_cast<size_t>(precision)]},
            {"launches", controls->launches},
            {"waits", controls->waits},
            {"uploaded", controls->uploaded},
            {"downloaded", controls->downloaded},
            {"warnings", warnings}};
}

}  // namespace
}  // namespace ql::testing

int main(int count, char** words) try {
    const std::vector<std::string> arguments(words + 1, words + count);
    ql::require(arguments.size() >= 2, "usage: device-traffic MODEL SAMPLES [PRECISION...]");
    const ql::ModelPtr model = ql::loadModel(arguments[0]);
    const ql::Samples samples = ql::openSamples(model, {.source = arguments[1], .limit = 2});
    for (size_t i = 0; i < ql::kPrecisionNames.size(); ++i)
        if (arguments.size() == 2 || std::ranges::count(arguments, ql::kPrecisionNames[i]) > 0)
            std::cout << ql::testing::measure(model, samples, static_cast<ql::Precision>(i)) << '\n' << std::flush;
} catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}

#include "core/task/task.h"
#include "core/support/choices.h"

namespace ql {
namespace {

std::string listText(const std::vector<double>& numbers) {
    std::vector<std::string> parts(numbers.size());
    std::ranges::transform(numbers, parts.begin(), [](double number) { return formatted("{:g}", number); });
    return joinText(parts);
}

/// The first value of each of these enumerations leaves the choice to the model.
std::string unlessAuto(const auto& names, auto choice) {
    return choice == decltype(choice)() ? "" : std::string(nameIn(names, choice));
}

}  // namespace

std::vector<TaskSetting> settingsOf(const Preprocessing& steps) {
    std::vector<TaskSetting> all{
        {"size", steps.width > 0 ? formatted("{}x{}", steps.width, steps.height) : "", "--size"},
        {"fit", std::string(nameIn(kFitNames, steps.fit)), "--fit"}};
    if (steps.crops()) all.push_back({"crop share", formatted("{:g}", steps.cropShare), "--crop-share"});
    if (steps.fit == Preprocessing::Fit::Letterbox) all.push_back({"pad", std::to_string(steps.pad), "--pad"});
    all.insert(all.end(), {{"filter", std::string(nameIn(kFilterNames, steps.filter)), "--filter"},
                           {"channels", unlessAuto(kChannelsNames, steps.channels), "--channels"},
                           {"layout", unlessAuto(kOrderNames, steps.order), "--layout"}});
    if (steps.scalingIsOpen) return all;
    all.insert(
        all.end(),
        {{"scale", steps.scale < 1 ? formatted("1/{:g}", 1 / steps.scale) : formatted("{:g}", steps.scale), "--scale"},
         {"mean", listText(steps.mean), "--mean"},
         {"std", listText(steps.deviation), "--std"}});
    return all;
}

std::vector<TaskSetting> settingsOf(const SoundSettings& sound) {
    const double seconds = static_cast<double>(sound.length) / static_cast<double>(sound.rate);
    std::vector<TaskSetting> all{{"sample rate", std::to_string(sound.rate), "--sample-rate"},
                                 {"features", unlessAuto(kFeaturesNames, sound.features), "--features"},
                                 {"normalize", sound.normalizes ? "yes" : "no", "--preprocessor"},
                                 {"length", sound.length > 0 ? formatted("{:g} s", seconds) : "", "--preprocessor"}};
    if (sound.features == SoundSettings::Features::LogMel)
        all.insert(all.end(), {{"mel bands", sound.mels > 0 ? std::to_string(sound.mels) : "", "--preprocessor"},
                               {"FFT and hop", formatted("{}, {}", sound.fft, sound.hop), "--preprocessor"}});
    return all;
}

Provenance Provenance::of(const std::vector<TaskSetting>& settings, Origin origin, std::string source) {
    Provenance made{origin, std::move(source)};
    for (const TaskSetting& setting : settings)
        if (!setting.value.empty()) made.values[setting.name] = setting.value;
    return made;
}

void Provenance::explain(TaskSetting& setting) const {
    if (const auto found = values.find(setting.name); found == values.end() || found->second != setting.value) return;
    setting.origin = origin;
    setting.source = source;
}

}  // namespace ql

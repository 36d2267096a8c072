#include "core/task/stated_steps.h"
#include "core/support/choices.h"
#include "core/support/numbers.h"

namespace ql {
namespace {

bool statesScaling(const StatedSteps& stated) {
    return !(stated.preset + stated.scale + stated.mean + stated.deviation).empty();
}

bool statesPictures(const StatedSteps& stated) {
    return statesScaling(stated) ||
           !(stated.size + stated.fit + stated.cropShare + stated.pad + stated.filter + stated.channels + stated.layout)
                .empty();
}

std::optional<Preprocessing> preprocessingOver(const StatedSteps& stated, const std::optional<Preprocessing>& given) {
    if (!statesPictures(stated)) return given;
    Preprocessing steps =
        stated.preset.empty() ? given.value_or(Preprocessing{.scalingIsOpen = true}) : presetNamed(stated.preset);
    if (statesScaling(stated)) steps.scalingIsOpen = false;
    if (!stated.size.empty()) {
        const size_t cross = stated.size.find_first_of("xX");
        steps.width = parseCount(stated.size.substr(0, cross), "--size");
        steps.height = cross == std::string::npos ? steps.width : parseCount(stated.size.substr(cross + 1), "--size");
    }
    if (!stated.fit.empty()) steps.fit = parseChoice<Preprocessing::Fit>(stated.fit, kFitNames, "fit");
    if (!stated.cropShare.empty() && stated.fit.empty() && !steps.crops()) steps.fit = Preprocessing::Fit::Crop;
    if (!stated.cropShare.empty()) steps.cropShare = parseNumber(stated.cropShare, "--crop-share");
    if (!stated.pad.empty()) steps.pad = parseCount(stated.pad, "--pad");
    if (!stated.filter.empty())
        steps.filter = parseChoice<Preprocessing::Filter>(stated.filter, kFilterNames, "filter");
    if (!stated.channels.empty())
        steps.channels = parseChoice<Preprocessing::Channels>(stated.channels, kChannelsNames, "choice of channels");
    if (!stated.layout.empty()) steps.order = parseChoice<Preprocessing::Order>(stated.layout, kOrderNames, "layout");
    if (!stated.preset.empty() && steps.channels == Preprocessing::Channels::Bgr)  // a preset's values are in RGB order
        for (std::vector<double>* values : {&steps.mean, &steps.deviation}) std::ranges::reverse(*values);
    if (!stated.scale.empty()) steps.scale = parseNumber(stated.scale, "--scale");
    if (!stated.mean.empty()) steps.mean = parseNumbers(stated.mean, "--mean");
    if (!stated.deviation.empty()) steps.deviation = parseNumbers(stated.deviation, "--std");
    steps.check();
    return steps;
}

}  // namespace

void StatedSteps::applyTo(Preparation& preparation, const Path& model, Medium medium, const Progress& progress) const {
    const bool statesSound = !(sampleRate + features).empty();
    Preparation found;
    if (!preprocessor.empty()) {
        found = followPreprocessor(preprocessor, medium, progress);
        preparation.preprocessing.reset();
        preparation.sound.reset();
        preparation.provenance.reset();
    } else if (!preparation.preprocessing && preset.empty() && statesPictures(*this)) {
        found = followPreprocessorOf(model, Medium::Pictures, progress);
    } else if (!preparation.sound && statesSound) {
        found = followPreprocessorOf(model, Medium::Sound, progress);
    }
    if (found.preprocessing) preparation.preprocessing = found.preprocessing;
    if (found.sound) preparation.sound = found.sound;
    if (found.provenance || !preset.empty()) preparation.provenance = found.provenance;

    if (!preparation.preprocessing && preset.empty() && statesPictures(*this))
        preparation.provenance = Provenance::of(settingsOf(Preprocessing()), Origin::Inference, "the default");
    if (!preparation.sound && statesSound) {
        std::vector<TaskSetting> usual = settingsOf(SoundSettings());
        if (!sampleRate.empty()) usual.erase(usual.begin());  // a rate is stated, even where it is the usual one
        preparation.provenance = Provenance::of(usual, Origin::Inference, "the default");
    }

    preparation.preprocessing = preprocessingOver(*this, preparation.preprocessing);
    if (!statesSound) return;
    SoundSettings& sound = preparation.sound.emplace(preparation.sound.value_or(SoundSettings()));
    if (!sampleRate.empty()) sound.rate = parseCount(sampleRate, "--sample-rate");
    if (!features.empty())
        sound.features = parseChoice<SoundSettings::Features>(features, kFeaturesNames, "kind of features");
    sound.check();
}

}  // namespace ql

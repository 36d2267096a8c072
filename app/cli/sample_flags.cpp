#include "app/cli/sample_flags.h"

#include "core/quant/targets/target.h"
#include "core/samples/folders.h"
#include "core/samples/preprocessor.h"
#include "core/support/numbers.h"

namespace ql::cli {

void SampleFlags::declare(std::vector<Option>& options, bool needsData) {
    options.insert(
        options.end(),
        {
            {"--data", &data,
             "Samples: arrays (.npz, .npy, .h5), text or a table (.txt, .csv, .tsv, .jsonl), a folder of .npz files, "
             "pictures or clips, or random[:N]",
             needsData},
            {"--more-data", &moreData_, "More samples, read as --data is and mixed with them, to calibrate on both"},
            {"--samples", &limit_, "Use only the first N feeds"},
            {"--max-samples", &maxSamples_, "Use only N samples of --data, drawn evenly and across the classes"},
            {"--batch", &batch_, "Samples in each feed, where the model leaves that open (default 1)"},
            {"--dim", &dims_, "NAME=SIZE of a symbolic dimension, for random samples and for target qnn; repeatable"},
            {"--labels", &labels_,
             "Each sample's class: an array, or a text or CSV file (default: a table's column, or the subfolders)"},
            {"--label-column", &labelColumn_,
             "The column of --labels, or of a table of samples: its title, or its number from 1"},
            {"--outputs", &outputs_,
             "A glob over the outputs that count in the score (default: all but a decoder's cache)"},
            {"--tokenizer", &tokenizer_,
             "Text: a tokenizer.json (default: the one beside the model, or one folder up)"},
            {"--window", &window_, "Text: join the lines, and cut them into feeds of N tokens"},
            {"--text-column", &textColumns_, "Text: a table's column, by title or by number from 1; twice for pairs"},
            {"--max-tokens", &maxTokens_,
             "Text: truncate each sample to N tokens (default: the model's or the tokenizer's limit)"},
            {"--preprocessor", &preprocessor,
             "Pictures and sound: follow this preprocessor_config.json (default: the model's own); other options go on "
             "top of it"},
            {"--sample-rate", &sampleRate_,
             "Sound: the model's rate in Hz (default: from its preprocessor_config.json)"},
            {"--features", &features_, "Sound: waveform or log-mel (default: by the input's shape)"},
            {"--preset", &preset_,
             "Pictures, in place of the model's own file: unit (0 to 1), imagenet, yolo, signed (-1 to 1) or bytes (0 "
             "to 255)"},
            {"--size", &size_, "Pictures: WIDTHxHEIGHT, where the model leaves that open"},
            {"--fit", &fit_, "Pictures: stretch, crop, letterbox or stretch-crop"},
            {"--crop-share", &cropShare_, "Pictures: the share of the shorter side that the crop keeps"},
            {"--pad", &pad_, "Pictures: the grey of a letterbox's bars"},
            {"--filter", &filter_, "Pictures: bilinear or bicubic"},
            {"--channels", &channels_, "Pictures: rgb, bgr or grey"},
            {"--layout", &layout_, "Pictures: nchw or nhwc"},
            {"--scale", &scale_, "Pictures: the input is (byte * scale - mean) / std; such as 1/255"},
            {"--mean", &mean_, "Pictures: one number, or three with commas"},
            {"--std", &deviation_, "Pictures: one number, or three with commas"},
        });
}

bool SampleFlags::hasPictureOptions() const {
    return statesScaling() || !(size_ + fit_ + cropShare_ + pad_ + filter_ + channels_ + layout_).empty();
}

std::optional<Preprocessing> SampleFlags::preprocessingOver(std::optional<Preprocessing> given) const {
    if (!hasPictureOptions()) return given;
    Preprocessing steps = preset_.empty() ? given.value_or(Preprocessing{.scalingIsOpen = true}) : presetNamed(preset_);
    if (statesScaling()) steps.scalingIsOpen = false;
    if (!size_.empty()) {
        const size_t cross = size_.find_first_of("xX");
        steps.width = parseCount(size_.substr(0, cross), "--size");
        steps.height = cross == std::string::npos ? steps.width : parseCount(size_.substr(cross + 1), "--size");
    }
    if (!fit_.empty()) steps.fit = parseChoice<Preprocessing::Fit>(fit_, kFitNames, "fit");
    if (!cropShare_.empty() && fit_.empty() && !steps.crops()) steps.fit = Preprocessing::Fit::Crop;
    if (!cropShare_.empty()) steps.cropShare = parseNumber(cropShare_, "--crop-share");
    if (!pad_.empty()) steps.pad = parseCount(pad_, "--pad");
    if (!filter_.empty()) steps.filter = parseChoice<Preprocessing::Filter>(filter_, kFilterNames, "filter");
    if (!channels_.empty())
        steps.channels = parseChoice<Preprocessing::Channels>(channels_, kChannelsNames, "choice of channels");
    if (!layout_.empty()) steps.order = parseChoice<Preprocessing::Order>(layout_, kOrderNames, "layout");
    if (!preset_.empty() && steps.channels == Preprocessing::Channels::Bgr)  // a preset's values are in RGB order
        for (std::vector<double>* values : {&steps.mean, &steps.deviation}) std::ranges::reverse(*values);
    if (!scale_.empty()) steps.scale = parseNumber(scale_, "--scale");
    if (!mean_.empty()) steps.mean = parseNumbers(mean_, "--mean");
    if (!deviation_.empty()) steps.deviation = parseNumbers(deviation_, "--std");
    steps.check();
    return steps;
}

void SampleFlags::declareTestSet(std::vector<Option>& options) {
    options.insert(
        options.end(),
        {{"--test-data", &testData,
          "Samples that only judge, read as --data is; no range, recovery or search sees them"},
         {"--test-labels", &testLabels_, "Their classes, as for --labels"},
         {"--metric", &measure_,
          "What to judge by: auto (default: from the outputs), top1, perplexity, cosine, iou, psnr, boxes or mel"}});
}

/// Reads the file that other options go on top of. Without such options, opening the samples follows the model's own.
void SampleFlags::followFiles(Recipe& recipe, const std::string& model, const Progress& progress) const {
    const Progress once = std::exchange(hasFollowed_, true) ? Progress() : progress;
    if (!preprocessor.empty()) {
        const std::string& source = data.empty() ? testData : data;
        const bool isSound = concerning(source, [&] { return mediaAt(source); }).pictures.empty();
        const Preprocessor found = followPreprocessor(preprocessor, isSound ? Medium::Sound : Medium::Pictures, once);
        std::tie(recipe.preprocessing, recipe.sound) = std::tie(found.pictures, found.sound);
        return;
    }
    if (!recipe.preprocessing && preset_.empty() && hasPictureOptions())
        recipe.preprocessing = followPreprocessorOf(model, Medium::Pictures, once).pictures;
    if (!recipe.sound && !(sampleRate_ + features_).empty())
        recipe.sound = followPreprocessorOf(model, Medium::Sound, once).sound;
}

std::map<std::string, int64_t> SampleFlags::dims() const {
    std::map<std::string, int64_t> sizes;
    for (const std::string& dim : dims_) {
        const size_t equals = dim.rfind('=');
        require(equals != std::string::npos, "--dim: '{}' is not of the form NAME=SIZE", dim);
        sizes[dim.substr(0, equals)] = parseCount(dim.substr(equals + 1), "--dim");
    }
    return sizes;
}

void SampleFlags::applyTo(Recipe& recipe, const std::string& model, const Progress& progress) const {
    followFiles(recipe, model, progress);
    recipe.preprocessing = preprocessingOver(recipe.preprocessing);
    if (!sampleRate_.empty() || !features_.empty()) {
        SoundSettings& sound = recipe.sound.emplace(recipe.sound.value_or(SoundSettings()));
        if (!sampleRate_.empty()) sound.rate = parseCount(sampleRate_, "--sample-rate");
        if (!features_.empty())
            sound.features = parseChoice<SoundSettings::Features>(features_, kFeaturesNames, "kind of features");
        sound.check();
    }
    if (recipe.targetRules().needsFixedShapes)
        for (const auto& [name, size] : dims()) recipe.dims[name] = size;
    if (!outputs_.empty()) recipe.outputs = outputs_;
    if (!measure_.empty()) recipe.measure = parseChoice<Measure>(measure_, kMeasureNames, "metric");
    if (!tokenizer_.empty()) recipe.text.tokenizer = tokenizer_;
    if (!textColumns_.empty()) recipe.text.columns = textColumns_;
    for (const auto& [name, given, count] : {std::tuple("--window", &window_, &recipe.text.window),
                                             {"--max-tokens", &maxTokens_, &recipe.text.maxTokens},
                                             {"--max-samples", &maxSamples_, &recipe.maxSamples}}) {
        if (given->empty()) continue;
        *count = parseCount(*given, name);
        require(*count > 0 && *count <= INT32_MAX, "{} must be from 1 to {}", name, INT32_MAX);
    }
    require(testLabels_.empty() || !testData.empty(), "--test-labels needs --test-data");
    // A recipe's labels belong to its own samples.
    std::error_code missing;
    const bool isOwnTest = testLabels_.empty() && std::filesystem::equivalent(testData, recipe.testSamples, missing);
    if (!labels_.empty() || !std::filesystem::equivalent(data, recipe.samples, missing))
        std::tie(recipe.labels, recipe.labelColumn) = std::pair(
            labels_,
            labels_.empty() && (isOwnTest || (data.empty() && recipe.labels.empty())) ? recipe.labelColumn : "");
    require(moreData_.empty() || !data.empty(), "--more-data needs --data");
    if (!moreData_.empty() || !std::filesystem::equivalent(data, recipe.samples, missing))
        recipe.moreSamples = moreData_;
    if (!isOwnTest) recipe.testLabels = testLabels_;
    if (!labelColumn_.empty()) recipe.labelColumn = labelColumn_;
    std::tie(recipe.samples, recipe.testSamples) = std::tie(data, testData);
}

void SampleFlags::open(Project& project, const Progress& progress, bool mayGuess) const {
    require(limit_ > 0, "--samples must be positive");
    project.feeding = {batch_, limit_, dims()};
    project.preprocessorFile = preprocessor;
    SampleOptions options = project.recipe.sampleOptions();
    options.mayGuess = mayGuess;
    if (!data.empty()) project.openSamples(options, progress);
    project.openTestSet(progress);
}

}  // namespace ql::cli

#include "core/samples/stream_samples.h"

#include "core/engine/runner.h"
#include "core/model/labels.h"
#include "core/samples/raw_samples.h"
#include "core/samples/sound.h"
#include "core/samples/sound_samples.h"
#include "core/samples/stream.h"
#include "core/support/names.h"
#include "core/task/preprocessor.h"
#include "core/task/roles.h"
#include "kernels/system_limits.h"

namespace ql {
namespace {

/// Whether the output is named as this input's next value: `stateN`, `new_state` or `state_out` for `state`.
bool isNamedAsNext(const std::string& output, std::string input) {
    input = lowerCase(input);
    std::vector<std::string> names{input + "n",    input + "_n",   input + "_out",  input + "_next",
                                   input + "_new", "new_" + input, "next_" + input, "out_" + input};
    if (input.ends_with("_in")) names.push_back(input.substr(0, input.size() - 2) + "out");
    if (input.starts_with("in_")) names.push_back("out" + input.substr(2));
    return std::ranges::count(names, lowerCase(output)) > 0;
}

std::map<size_t, size_t> feedbackOf(const Model& model, const StreamSettings& settings) {
    const std::vector<std::string> inputs = namesOf(model, model.inputs());
    const std::vector<std::string> outputs = namesOf(model, model.outputs());
    std::map<size_t, size_t> feedback;
    for (size_t input = 0; input < inputs.size(); ++input)
        for (size_t output = 0; output < outputs.size(); ++output)
            if (isNamedAsNext(outputs[output], inputs[input])) feedback[input] = output;
    for (const auto& [input, output] : settings.feedback) {
        const auto to = std::ranges::find(inputs, input);
        const auto from = std::ranges::find(outputs, output);
        require(to != inputs.end() && from != outputs.end(),
                "'{}' cannot feed '{}'; the outputs are {}, and the inputs {}", output, input, joinText(outputs),
                joinText(inputs));
        feedback[to - inputs.begin()] = from - outputs.begin();
    }
    return feedback;
}

/// The clips, and how they become the model's feeds.
class Chunker {
public:
    Chunker(const Model& model, const Stream& stream, int64_t rate, const StreamSettings& settings)
        : rate_(rate), context_(settings.context) {
        std::vector<std::string> open;
        for (const TensorId id : model.inputs()) {
            const Value& input = model[id];
            Shape sizes = input.type.sizes();
            std::ranges::replace(sizes, -1, 1);
            const bool isRate = isInteger(input.type.element) && (input.name == "sr" || input.name.ends_with("_rate"));
            if (!isRate && !stream.feedback.contains(blank_.size())) {
                audio_ = blank_.size();
                open.push_back(formatted("'{}'", input.name));
            }
            blank_.push_back(isRate ? Tensor::scalar(rate).to(input.type.element).reshaped(sizes)
                                    : Tensor::zeros(input.type.element, sizes));
        }
        require(open.size() == 1,
                "clips feed one input, and each other must be a state, but {} are left; say which output feeds a state "
                "with --feed-back OUTPUT=INPUT, or save a .npz with one array for each",
                open.empty() ? "none" : joinText(open));
        const Value& input = model[model.inputs()[audio_]];
        require(isFloat(input.type.element) && input.type.rank() > 0 && blank_[audio_].size() == blank_[audio_].dim(-1),
                "input '{}' takes {}, which is not a chunk of one waveform", input.name, input.type.describe());
        const int64_t fixed = input.type.sizes().back();
        chunk_ = settings.chunk > 0 ? settings.chunk : fixed - context_;
        require(chunk_ > 0,
                "the model streams, and leaves open how many samples a step takes; give --chunk, and --chunk-context "
                "if it reads earlier samples too");
        require(fixed < 0 || fixed == chunk_ + context_,
                "input '{}' takes {} samples, but the chunk and its context have {}", input.name, fixed,
                chunk_ + context_);
    }

    void addClip(const std::string& file) {
        files_.push_back(file);
        starts_.push_back(starts_.back() + ceilDiv(std::ssize(clip(files_.size() - 1)), chunk_));
    }

    size_t feeds() const { return starts_.back(); }
    size_t clipOf(size_t index) const { return std::ranges::upper_bound(starts_, index) - starts_.begin() - 1; }
    size_t stepOf(size_t index) const { return index - starts_[clipOf(index)]; }
    std::string describe(size_t index) const {
        return formatted("{} at {:.2f} s", files_[clipOf(index)],
                         static_cast<double>(stepOf(index) * chunk_) / static_cast<double>(rate_));
    }

    /// Silence goes before the clip's start and after its end.
    Feed statelessAt(size_t index) {
        const std::vector<float>& whole = clip(clipOf(index));
        std::vector<float> values(context_ + chunk_);
        for (int64_t i = 0, at = static_cast<int64_t>(stepOf(index)) * chunk_ - context_; i < std::ssize(values);
             ++i, ++at)
            if (at >= 0 && at < std::ssize(whole)) values[i] = whole[at];
        Feed feed = blank_;
        Shape shape = feed[audio_].shape();
        shape.back() = std::ssize(values);
        feed[audio_] = Tensor::of(values, shape).to(feed[audio_].type());
        return feed;
    }

    /// Decoded clips are kept until they fill a share of the memory, and then all are dropped.
    const std::vector<float>& clip(size_t number) {
        if (clips_.contains(number)) return clips_.at(number);
        if (bytes_ > memoryLimit() / 16) std::tie(clips_, bytes_) = std::pair(decltype(clips_)(), 0);
        const std::vector<float>& read = clips_[number] =
            concerning(files_[number], [&] { return readSound(files_[number], rate_); });
        bytes_ += read.size() * sizeof(float);
        return read;
    }

private:
    int64_t rate_, context_, chunk_ = 0;
    Feed blank_;
    size_t audio_ = 0;
    std::vector<std::string> files_;
    std::vector<size_t> starts_{0};  // each clip's first feed, and then the number of feeds
    std::map<size_t, std::vector<float>> clips_;
    uint64_t bytes_ = 0;
};

}  // namespace

bool takesStream(const Model& model) { return model.inputs().size() > (Roles(model).find(Role::Mask) ? 2 : 1); }

Samples streamSamples(const ModelPtr& model, const FileList& files, const SampleOptions& options,
                      const Progress& progress) {
    const Preparation chosen =
        options.preparation.sound ? options.preparation : followPreprocessorOf(model->path, Medium::Sound, progress);
    const SoundSettings sound = chosen.sound.value_or(SoundSettings());
    const auto stream = std::make_shared<Stream>(Stream{feedbackOf(*model, options.preparation.stream)});
    const auto chunker = std::make_shared<Chunker>(*model, *stream, sound.rate, options.preparation.stream);
    require(chosen.sound || options.mayGuess,
            "nothing says how the model hears; give the --sample-rate that it was trained at");
    require(options.labels.empty() && options.batch == 1 && options.moreSamples.empty() && !sound.normalizes &&
                sound.features != SoundSettings::Features::LogMel,
            "a streaming model gets plain waveforms from one source, a clip at a time, and without labels");
    const std::vector<size_t> drawn =
        drawStratified(files.size(), {}, options.maxSamples > 0 ? options.maxSamples : files.size());
    for (size_t done = 0; const size_t number : drawn) {
        progress.report("Reading the clips", done++, drawn.size());
        chunker->addClip(files[number]);
    }
    stream->stepOf = std::bind_front(&Chunker::stepOf, chunker);
    stream->statelessAt = std::bind_front(&Chunker::statelessAt, chunker);
    Samples samples{
        .count = chunker->feeds(),
        .read = std::bind_front(&StreamRun::feedAt, std::make_shared<StreamRun>(stream, runnerFor(*model, {}))),
        .describe = std::bind_front(&Chunker::describe, chunker),
        .files = files,
        .available = files.size(),
        .sound = chosen.sound,
        .provenance = chosen.provenance};
    samples.show = [chunker, sound](size_t index, size_t /*row*/) {
        return std::pair(chunker->describe(index), spectrogramOf(chunker->clip(chunker->clipOf(index)), sound));
    };
    samples.stream = stream;
    return samples;
}

}  // namespace ql

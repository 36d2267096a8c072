// A model's task: how raw samples become its inputs, and how its outputs become answers.
#pragma once

#include "core/support/files.h"
#include "core/task/corrections.h"
#include "core/task/measure.h"
#include "core/task/preprocessing.h"
#include "core/task/sound_settings.h"

namespace ql {

/// One of the two models of an encoder and a decoder.
enum class Part : uint8_t { Decoder, Encoder };
constexpr std::array<std::string_view, 2> kPartNames{"decoder", "encoder"};
constexpr Part otherThan(Part part) { return part == Part::Decoder ? Part::Encoder : Part::Decoder; }

/// How text becomes feeds.
struct TextSettings {
    /// The path of a tokenizer.json. If empty, the file is looked for beside the model, and one folder up.
    Path tokenizer;
    /// If positive, all text is joined and cut into samples of this many tokens. If 0, each line or row is a sample.
    int64_t window = 0;
    /// The table's text column, or two columns for sentence pairs, by title or number. If empty, one is detected.
    std::vector<std::string> columns;
    /// Longer samples are truncated to this many tokens. If 0, the limit of the model and its tokenizer applies.
    int64_t maxTokens = 0;
    /// The path of a Jinja template for conversations. If empty, the model's own is used.
    Path chatTemplate;

    bool operator==(const TextSettings&) const = default;
};

/// Where a setting came from. An option is anything that the user stated: on the command line, in the window, or in a
/// recipe.
enum class Origin : uint8_t { Option, SideFile, Inference };
constexpr std::array<std::string_view, 3> kOriginNames{"option", "side file", "inference"};

/// One setting of a task, as it is shown.
struct TaskSetting {
    std::string name;
    std::string value;   // empty if it is left to the model's input
    std::string option;  // that corrects it on the command line
    Origin origin = Origin::Option;
    std::string source;  // the side file's name, or what the inference rests on
};

std::vector<TaskSetting> settingsOf(const Preprocessing& steps);
std::vector<TaskSetting> settingsOf(const SoundSettings& sound);

/// Remembers the settings for pictures or sound that a side file or an inference gave. A setting that has had another
/// value since then counts as an option, so nothing has to keep this up to date.
struct Provenance {
    static Provenance of(const std::vector<TaskSetting>& settings, Origin origin, std::string source);

    /// Gives the setting this origin if it still has the value that was remembered.
    void explain(TaskSetting& setting) const;

    bool operator==(const Provenance&) const = default;

    Origin origin = Origin::SideFile;
    std::string source;
    std::map<std::string, std::string> values;  // by the setting's name
};

/// How a model with a memory, such as a voice activity detector, runs over a clip in chunks.
struct StreamSettings {
    int64_t chunk = 0;    // the new audio samples of each step; 0 to take it from the model's input
    int64_t context = 0;  // how many samples from before the chunk go in front of it
    /// For each state input, the output that feeds it in the next step, where their names do not tell.
    std::map<std::string, std::string> feedback;

    bool operator==(const StreamSettings&) const = default;
};

/// How raw samples become inputs.
struct Preparation {
    std::optional<Preprocessing>
        preprocessing;                   // of pictures; if absent, the side files or a trial of the presets decide
    std::optional<SoundSettings> sound;  // if absent, the side files decide
    TextSettings text;
    std::optional<Provenance> provenance;
    std::string language;  // that a speech model is told to hear, such as `en`; if empty, it detects each clip's
    StreamSettings stream;

    bool operator==(const Preparation&) const = default;
};

/// Whatever a task leaves open is read from the model's side files, or inferred from its graph and its first outputs.
struct Task : Preparation {
    std::map<std::string, Role> roles;  // by the name of an input or an output
    Path classNames;                    // a text file with one name on each line
    BoxForm boxes = BoxForm::Auto;
    Measure measure = Measure::Auto;
    Path userMetric;  // a code reference; if it is set, that metric leads, and `measure` follows
    double boxThreshold = kUsualBoxThreshold;

    bool operator==(const Task&) const = default;
};

}  // namespace ql

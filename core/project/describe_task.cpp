#include "core/project/project.h"
#include "core/samples/picture_input.h"
#include "core/samples/picture_samples.h"
#include "core/samples/stream.h"
#include "core/task/chat_template.h"
#include "core/task/preprocessor.h"
#include "core/task/side_files.h"

namespace ql {
namespace {

constexpr std::array<std::string_view, 5> kKindNames{"arrays", "pictures", "sound", "text", "rows of a table"};

class TaskDescriber {
public:
    TaskDescriber(const Project& project, const Progress& progress)
        : project_(project),
          model_(*project.model),
          reader_(project.parts ? *project.parts->encoder : model_),
          task_(project.recipe.task),
          roles_(model_),
          progress_(progress) {}

    std::vector<TaskSetting> run() {
        SampleKind kind = SampleKind::Arrays;
        attempt("samples", "--data", [&] { kind = describeKind(); });
        if (kind == SampleKind::Pictures) attempt("preprocessing", "--preset", [&] { describePictures(); });
        if (kind == SampleKind::Sound) attempt("sound", "--sample-rate", [&] { describeSound(); });
        if (kind == SampleKind::Text) attempt("text", "--tokenizer", [&] { describeText(); });
        if (project_.samples && project_.samples->stream) describeStream();
        if (project_.parts) describeParts(kind);
        describeRoles();
        const std::string& outputs = project_.recipe.outputs;
        add("outputs", outputs != "*", outputs, "--outputs", "all float outputs count, except a cache");
        attempt("class names", "--class-names", [&] { describeClassNames(); });
        attempt("measure", "--metric", [&] { describeMeasure(); });
        return std::move(settings_);
    }

private:
    /// A side file that cannot be followed is part of the description, and no reason to give none.
    void attempt(const std::string& name, const std::string& option, const std::function<void()>& describe) {
        try {
            describe();
        } catch (const Error& error) {
            if (error.kind() == ErrorKind::Cancelled) throw;
            settings_.push_back({name, "not known", option, Origin::Inference, error.what()});
        }
    }

    void add(const std::string& name, bool isStated, std::string_view value, const std::string& option,
             const std::string& source, Origin otherwise = Origin::Inference) {
        settings_.push_back(
            {name, std::string(value), option, isStated ? Origin::Option : otherwise, isStated ? "" : source});
    }

    SampleKind kindByModel() const {
        if (Roles(reader_).find(Role::Tokens)) return SampleKind::Text;
        if (task_.sound || !preprocessorFileOf(model_.path, Medium::Sound).empty()) return SampleKind::Sound;
        return takesPictures(reader_) ? SampleKind::Pictures : SampleKind::Arrays;
    }

    SampleKind describeKind() {
        const SampleKind kind = project_.samples ? project_.samples->kind : kindByModel();
        add("samples", false, nameIn(kKindNames, kind), "--data",
            project_.samples ? "the files of " + fileNameOf(project_.samples->source)
                             : "the model's inputs and side files");
        return kind;
    }

    /// `resolved` has the same settings as `given`, with the values that the model's input tells.
    void addSteps(std::vector<TaskSetting> given, const std::vector<TaskSetting>& resolved,
                  const std::optional<Provenance>& provenance) {
        for (size_t i = 0; i < given.size(); ++i) {
            TaskSetting& setting = given[i];
            if (provenance) provenance->explain(setting);
            if (setting.value.empty())
                setting = {setting.name, resolved[i].value.empty() ? "as it comes" : resolved[i].value, setting.option,
                           Origin::Inference, "the shape of the model's input"};
            settings_.push_back(setting);
        }
    }

    void describePictures() {
        const Preparation chosen = task_.preprocessing ? static_cast<const Preparation&>(task_)
                                                       : followPreprocessorOf(model_.path, Medium::Pictures, {});
        const Preprocessing steps = chosen.preprocessing.value_or(Preprocessing{.scalingIsOpen = true});
        const Provenance usual = Provenance::of(settingsOf(steps), Origin::Inference, "the default");
        addSteps(settingsOf(steps), settingsOf(PictureInput(reader_, steps).steps()),
                 chosen.preprocessing ? chosen.provenance : usual);
        if (steps.scalingIsOpen)
            add("scale, mean and std", false, "not known", "--preset",
                "no side file tells; a classifier's answers to pictures may");
    }

    void describeSound() {
        const Preparation chosen =
            task_.sound ? static_cast<const Preparation&>(task_) : followPreprocessorOf(model_.path, Medium::Sound, {});
        const std::vector<TaskSetting> steps = settingsOf(chosen.sound.value_or(SoundSettings()));
        addSteps(steps, steps,
                 chosen.sound ? chosen.provenance : Provenance::of(steps, Origin::Inference, "the default"));
    }

    void describeStream() {
        const StreamSettings& stream = task_.stream;
        add("chunk", stream.chunk > 0, stream.chunk > 0 ? std::to_string(stream.chunk) : "as the input has it",
            "--chunk", "the shape of the model's input");
        add("chunk context", stream.context > 0, std::to_string(stream.context), "--chunk-context", "the default");
        for (const auto& [input, output] : project_.samples->stream->feedback) {
            const std::string& name = model_[model_.inputs()[input]].name;
            add("state " + name, stream.feedback.contains(name), model_[model_.outputs()[output]].name, "--feed-back",
                "their names");
        }
    }

    void describeText() {
        const TextSettings& text = task_.text;
        const Path tokenizer = text.tokenizer.empty() ? sideFile(model_.path, "tokenizer.json") : text.tokenizer;
        add("tokenizer", !text.tokenizer.empty(), tokenizer.empty() ? "none" : fileNameOf(tokenizer), "--tokenizer",
            "looked for beside the model, and one folder up", tokenizer.empty() ? Origin::Inference : Origin::SideFile);
        if (const Path chat = chatTemplateFileOf(model_, text); !chat.empty())
            add("chat template", !text.chatTemplate.empty(), fileNameOf(chat), "--chat-template", fileNameOf(chat),
                Origin::SideFile);
        add("window", text.window > 0, text.window > 0 ? std::to_string(text.window) : "none", "--window",
            "each line or row is a sample");
        const int64_t limit = project_.samples ? project_.samples->maxTokens : text.maxTokens;
        const std::string unlimited = project_.samples ? "no limit" : "the tokenizer's limit";
        add("max tokens", text.maxTokens > 0, limit > 0 ? std::to_string(limit) : unlimited, "--max-tokens",
            "the tokenizer's files, config.json, or the input's length", Origin::SideFile);
        if (!text.columns.empty()) add("text columns", true, joinText(text.columns), "--text-column", "");
    }

    void describeParts(SampleKind kind) {
        const Part part = project_.recipe.data.part;
        add("part", part != Part::Decoder, nameIn(kPartNames, part), "--part",
            "the folder has an encoder and a decoder");
        if (kind == SampleKind::Sound)
            add("language", !task_.language.empty(), task_.language.empty() ? "the model's choice" : task_.language,
                "--language", "generation_config.json names it, or else it is detected for each clip");
    }

    /// Lists the tensors that have a role, or whose type would allow one. The many inferred tensors of a cache are
    /// counted.
    void describeRoles() {
        std::map<Role, int> cached;
        const auto describe = [&](TensorId id, Role role, bool couldHaveOne) {
            const std::string& name = model_[id].name;
            const bool isStated = task_.roles.contains(name);
            if (!isStated && (role == Role::Past || role == Role::Present)) {
                ++cached[role];
            } else if (isStated || role != Role::Other || couldHaveOne) {
                add("role of " + name, isStated, nameIn(kRoleNames, role), "--role " + name,
                    "its name, its shape and its use in the graph");
            }
        };
        const std::vector<TensorId> inputs = model_.inputs();
        bool takesIndices = false;
        for (size_t i = 0; i < inputs.size(); ++i) {
            const ValueType& type = model_[inputs[i]].type;
            takesIndices = takesIndices || (isInteger(type.element) && type.rank() == 2);
            describe(inputs[i], roles_.inputs[i],
                     roles_.find(Role::Tokens) || (isInteger(type.element) && type.rank() == 2));
        }
        for (size_t i = 0; const TensorId id : model_.outputs()) {
            const Role unlessLogits = roles_.isCache[i] ? Role::Present : Role::Other;
            describe(id, roles_.logits == i++ ? Role::Logits : unlessLogits,
                     takesIndices && model_[id].type.rank() >= 3);
        }
        for (const auto& [role, count] : cached)
            add("role of " + countText(count, role == Role::Past ? "input" : "output"), false, nameIn(kRoleNames, role),
                "--role", "their names");
    }

    void describeClassNames() {
        constexpr size_t kShown = 3;
        std::vector<std::string> names = classNamesOf(model_);
        const size_t count = names.size();
        names.resize(std::min(count, kShown));
        const std::string some = formatted("{}: {}{}", count, joinText(names, "; "), count > kShown ? "; …" : "");
        const bool isStated = !task_.classNames.empty();
        if (count == 0) {
            add("class names", isStated, "none", "--class-names", "neither a config.json nor the model has them");
        } else if (!isStated && configuredClassNames(model_)) {
            add("class names", false, some, "--class-names", "config.json", Origin::SideFile);
        } else {
            add("class names", isStated, some, "--class-names", "the model's metadata");
        }
    }

    void describeMeasure() {
        Measure measure = task_.measure;
        std::string method = "it is chosen from the outputs of the first sample";
        if (project_.parts && (!project_.samples || project_.sourcesOf(project_.samples))) {
            measure = Measure::Words;
            method = "the encoder and the decoder write a text";
        } else if (project_.samples && project_.hasWeights) {
            const Feed feed = project_.samples->read(0);
            const std::vector<Tensor> outputs =
                Session(model_, project_.engine.forOnePass(feed)).run(feed, {}, progress_);
            Evaluator evaluator(model_, {*project_.samples, project_.recipe.outputs, measure});
            evaluator.add(0, feed, outputs, outputs);
            const Evaluation found = evaluator.result({}, progress_);
            measure = found.measure;
            method = found.method;
        }
        add("measure", task_.measure != Measure::Auto, nameIn(kMeasureNames, measure), "--metric", method);
        if (!task_.userMetric.empty())
            add("your metric", true, fileNameOf(task_.userMetric), "--metric FILE.py:NAME", "");
        if (measure != Measure::Boxes && task_.boxes == BoxForm::Auto) return;
        add("boxes", task_.boxes != BoxForm::Auto, nameIn(kBoxFormNames, task_.boxes), "--boxes", method);
        add("box threshold", task_.boxThreshold != kUsualBoxThreshold, formatted("{}", task_.boxThreshold),
            "--box-threshold", "the default");
    }

    const Project& project_;
    const Model& model_;
    const Model& reader_;  // the model that takes the raw samples
    const Task& task_;
    const Roles roles_;
    const Progress& progress_;
    std::vector<TaskSetting> settings_;
};

}  // namespace

std::vector<TaskSetting> Project::describeTask(const Progress& progress) const {
    return TaskDescriber(*this, progress).run();
}

}  // namespace ql

#include "core/quant/recipe/recipe_fields.h"
#include "core/support/code_reference.h"
#include "core/task/task_json.h"

namespace ql {
namespace {

using Json = Fields::Json;
using Type = RecipeField::Type;
using Group = RecipeField::Group;

/// Reaches a member of a recipe, or a member of a member.
template <auto... kMembers>
constexpr auto kAt = [](auto& recipe) -> auto& { return (recipe.*....*kMembers); };

/// A field that is being described. Each function adds one aspect of it.
struct Described : RecipeField {
    Described always() && {
        isAlwaysWritten = true;
        return std::move(*this);
    }
    Described withOption(std::string name, std::string text, Group commands = Group::Choices) && {
        option = std::move(name);
        help = std::move(text);
        group = commands;
        return std::move(*this);
    }
    Described inDialog(std::string label, std::vector<std::string> titles, bool (*test)(const Recipe&)) && {
        title = std::move(label);
        choiceTitles = std::move(titles);
        matters = test;
        return std::move(*this);
    }
};

/// `write` turns the member into JSON, and `read` stores JSON in the member.
Described field(const char* key, Type type, auto at, auto write, auto read) {
    return {{.key = key,
             .type = type,
             .get = [=](const Recipe& recipe) { return Json(write(at(recipe))); },
             .set = [=](Recipe& recipe, const Json& value) { read(at(recipe), value); },
             .reset =
                 [=](Recipe& recipe) {
                     const Recipe usual;
                     at(recipe) = at(usual);
                 }}};
}

Described plain(const char* key, Type type, auto at) {
    return field(key, type, at, std::identity(), [](auto& member, const Json& value) { value.get_to(member); });
}

/// A word, or a number that stands for one, such as a column's.
std::string wordOf(const Json& value) { return value.is_number_unsigned() ? value.dump() : value.get<std::string>(); }

Described choice(const char* key, auto at, const auto& names, std::string_view what) {
    Described made = field(
        key, Type::Word, at, [&names](auto chosen) { return nameIn(names, chosen); },
        [&names, what]<class T>(T& member, const Json& value) { member = parseChoice<T>(wordOf(value), names, what); });
    made.choices.assign(names.begin(), names.end());
    return made;
}

/// A whole number from 1, which is 0 while it is not set.
Described count(const char* key, auto at) {
    return field(key, Type::Number, at, std::identity(), [](int64_t& member, const Json& value) {
        require(value.is_number_integer() && value > 0 && value <= INT32_MAX, "it must be a whole number from 1 to {}",
                INT32_MAX);
        member = value.get<int64_t>();
    });
}

Described file(const char* key, auto at) {
    Described made = field(
        key, Type::Word, at, [](const Path& path) { return path.generic_string(); },
        [](Path& path, const Json& value) { path = value.get<std::string>(); });
    made.path = at;
    return made;
}

/// A part of the task that task_json.h reads and writes.
Described object(const char* key, auto at, auto read) {
    return field(
        key, Type::List, at, [](const auto& member) { return member ? jsonOf(*member) : Json(); },
        [read](auto& member, const Json& value) { member = read(value); });
}

Rule readRule(const Json& object) {
    Fields fields(object);
    std::vector<Rule> found;
    for (size_t i = 0; i < kRuleKeys.size(); ++i)
        fields.with(std::string(kRuleKeys[i]),
                    [&](const Json& value) { found.push_back({static_cast<Rule::By>(i), value.get<std::string>()}); });
    std::optional<Format> precision;
    fields.with("precision", [&](const Json& value) { precision = Format::parse(value.get<std::string>()); });
    fields.refuseOthers();
    if (found.size() != 1 || !precision)
        invalid("a rule needs \"precision\" and exactly one of: {}", joinText({kRuleKeys.begin(), kRuleKeys.end()}));
    found[0].format = *precision;
    return found[0];
}

Range readRange(const Json& pair) {
    require(pair.is_array() && pair.size() == 2 && pair[0].is_number() && pair[1].is_number() && pair[0] < pair[1],
            "a range is [low, high], with low below high");
    return {pair[0].get<double>(), pair[1].get<double>()};
}

std::map<std::string, Range> readRanges(const Json& object) {
    require(object.is_object(), "expected an object in braces");
    std::map<std::string, Range> ranges;
    for (const auto& entry : object.items())
        ranges[entry.key()] = concerning(entry.key(), [&] { return readRange(entry.value()); });
    return ranges;
}

Json jsonOfRanges(const std::map<std::string, Range>& ranges) {
    Json json = Json::object();
    for (const auto& [tensor, range] : ranges) json[tensor] = {range.low, range.high};
    return json;
}

Described ranges(const char* key, auto at) {
    return field(key, Type::List, at, jsonOfRanges,
                 [](auto& member, const Json& value) { member = readRanges(value); });
}

Json jsonOfRules(const std::vector<Rule>& rules) {
    Json json = Json::array();
    for (const Rule& rule : rules)
        json.push_back({{nameIn(kRuleKeys, rule.by), rule.pattern}, {"precision", rule.format.text()}});
    return json;
}

/// The file has objects, and the command line texts. Both go after the rules that there are.
void addRules(std::vector<Rule>& rules, const Json& list) {
    require(list.is_array(), "expected a list in brackets");
    for (const Json& rule : list)
        rules.push_back(rule.is_string()
                            ? Rule::parse(rule.get<std::string>())
                            : concerning(formatted("rule {}", rules.size() + 1), [&] { return readRule(rule); }));
}

Json jsonOfRoles(const std::map<std::string, Role>& roles) {
    Json json = Json::object();
    for (const auto& [tensor, role] : roles) json[tensor] = nameIn(kRoleNames, role);
    return json;
}

/// The file has an object, and the command line a list of NAME=ROLE.
void addRoles(std::map<std::string, Role>& roles, const Json& given) {
    for (const auto& entry : given.items()) {
        const auto text = (given.is_object() ? entry.key() + "=" : "") + entry.value().get<std::string>();
        const size_t equals = text.rfind('=');
        require(equals != std::string::npos, "'{}' is not of the form NAME=ROLE", text);
        roles[text.substr(0, equals)] = parseChoice<Role>(text.substr(equals + 1), kRoleNames, "role");
    }
}

Json jsonOfFormats(const std::map<Precision, Format>& formats) {
    Json json = Json::array();
    for (const auto& [precision, format] : formats) json.push_back(format.text());
    return json;
}

void addFormats(std::map<Precision, Format>& formats, const Json& list) {
    for (const Json& each : list) {
        const Format format = Format::parse(each.get<std::string>());
        formats[format.precision] = format;
    }
}

void readDims(std::map<std::string, int64_t>& dims, const Json& sizes) {
    require(sizes.is_object(), "expected an object in braces");
    for (const auto& entry : sizes.items()) {
        require(entry.value().is_number_unsigned() && entry.value() <= INT32_MAX, "{} must be a whole number",
                entry.key());
        dims[entry.key()] = entry.value().get<int64_t>();
    }
}

void readColumns(std::vector<std::string>& columns, const Json& list) {
    require(!list.is_object(), "expected a list in brackets");
    columns.clear();
    for (const Json& column : list) columns.push_back(wordOf(column));  // one alone is a list of itself
}

void readPercentile(double& percentile, const Json& value) {
    require(value.is_number() && value > 50 && value <= 100, "it must be a number above 50, and at most 100");
    percentile = value.get<double>();
}

void readThreshold(double& threshold, const Json& value) {
    require(value.is_number() && value > 0 && value < 1, "it must be a number between 0 and 1");
    threshold = value.get<double>();
}

Described precisionField() {
    Described made = choice("precision", kAt<&Recipe::base>, kPrecisionNames, "precision");
    made.set = [](Recipe& recipe, const Json& value) { recipe.setBase(Format::parse(value.get<std::string>())); };
    for (const FormatPreset& preset : formatPresets()) made.choices.emplace_back(preset.name);
    return made;
}

Described blockField() {
    Described made = field("block", Type::Number, kAt<&Recipe::block>, std::identity(),
                           [](int64_t& block, const Json& value) { block = parseBlock(value.dump()); });
    made.choices = {""};
    std::vector<std::string> titles{"As the target prefers"};
    for (const int64_t size : kBlockSizes) {
        made.choices.push_back(std::to_string(size));
        titles.push_back(formatted("{} weights share a scale", size));
    }
    return std::move(made).inDialog("W4 and W8 &blocks", titles,
                                    [](const Recipe& recipe) { return recipe.mentions(isWeightOnly); });
}

bool hasQuantizedActivations(const Recipe& recipe) { return recipe.mentions(quantizesActivations); }

/// Its option keeps each part's choices with that part.
Described partField() {
    Described made = choice("part", kAt<&Recipe::data, &DataFiles::part>, kPartNames, "part");
    made.takeOption = [](Recipe& recipe, const std::string& word) {
        recipe = recipe.forPart(parseChoice<Part>(word, kPartNames, "part"));
        return true;
    };
    return made;
}

Json jsonOfOtherPart(const std::vector<Recipe>& other) {
    if (other.empty()) return {};
    Json json = Json::parse(recipeText(other.front()));
    json.erase("format_version");
    return json;
}

void readOtherPart(std::vector<Recipe>& other, const Json& object) {
    Fields fields(object);
    Recipe choices;
    for (const RecipeField& each : recipeFields())
        fields.with(each.key, [&](const Json& value) { each.set(choices, value); });
    fields.refuseOthers();
    require(choices.otherPart.empty() && choices == choices.withFilesOf({}), "it may hold only choices of precision");
    other = {choices};
}

std::vector<RecipeField> dataFields() {
    return {
        file("model", kAt<&Recipe::data, &DataFiles::model>),
        partField().withOption("--part",
                               "Of a folder with an encoder and a decoder, the one to work on and to choose precisions "
                               "for: decoder or encoder (default: the precisions are for both)",
                               Group::Samples),
        file("samples", kAt<&Recipe::data, &DataFiles::samples>),
        file("more_samples", kAt<&Recipe::data, &DataFiles::moreSamples>),
        file("labels", kAt<&Recipe::data, &DataFiles::labels>),
        field("label_column", Type::Word, kAt<&Recipe::data, &DataFiles::labelColumn>, std::identity(),
              [](std::string& column, const Json& value) { column = wordOf(value); }),
        count("max_samples", kAt<&Recipe::data, &DataFiles::maxSamples>)
            .withOption("--max-samples", "Use only N samples of --data, drawn evenly and across the classes",
                        Group::Samples),
        file("test_samples", kAt<&Recipe::data, &DataFiles::testSamples>),
        file("test_labels", kAt<&Recipe::data, &DataFiles::testLabels>),
    };
}

/// Its option also takes the user's own metric, which the file stores in a field of its own.
Described measureField() {
    Described made = choice("measure", kAt<&Recipe::task, &Task::measure>, kMeasureNames, "metric");
    made.takeOption = [](Recipe& recipe, const std::string& word) {
        require(extensionOf(word) != ".py", "name the function in it, as in {}:score", word);
        recipe.task.userMetric = isCodeReference(word) ? word : "";
        return isCodeReference(word);
    };
    return made;
}

/// The file has an object from each input to its output, and the command line a list of OUTPUT=INPUT.
void addFeedback(std::map<std::string, std::string>& feedback, const Json& given) {
    if (given.is_object()) return void(given.get_to(feedback));
    for (const auto& text : given.get<std::vector<std::string>>()) {
        const size_t equals = text.find('=');
        require(equals != std::string::npos, "'{}' is not of the form OUTPUT=INPUT", text);
        feedback[text.substr(equals + 1)] = text.substr(0, equals);
    }
}

std::vector<RecipeField> streamFields() {
    return {
        count("chunk", kAt<&Recipe::task, &Task::stream, &StreamSettings::chunk>)
            .withOption("--chunk", "A streaming model: the new audio samples of each step (default: by its input)",
                        Group::Samples),
        count("chunk_context", kAt<&Recipe::task, &Task::stream, &StreamSettings::context>)
            .withOption("--chunk-context",
                        "A streaming model: the earlier audio samples that go in front of each chunk", Group::Samples),
        field("feed_back", Type::List, kAt<&Recipe::task, &Task::stream, &StreamSettings::feedback>, std::identity(),
              addFeedback)
            .withOption("--feed-back",
                        "A streaming model: OUTPUT=INPUT for a state whose names do not tell; repeatable",
                        Group::Samples),
    };
}

std::vector<RecipeField> taskFields() {
    return {
        object("preprocessing", kAt<&Recipe::task, &Task::preprocessing>, readPreprocessing),
        object("sound", kAt<&Recipe::task, &Task::sound>, readSoundSettings),
        plain("language", Type::Word, kAt<&Recipe::task, &Task::language>)
            .withOption("--language", "Speech: the language's code, such as en (default: the model detects it)",
                        Group::Samples),
        object("origin", kAt<&Recipe::task, &Task::provenance>, readProvenance),
        file("tokenizer", kAt<&Recipe::task, &Task::text, &TextSettings::tokenizer>)
            .withOption("--tokenizer", "Text: a tokenizer.json (default: the one beside the model, or one folder up)",
                        Group::Samples),
        file("chat_template", kAt<&Recipe::task, &Task::text, &TextSettings::chatTemplate>)
            .withOption("--chat-template", "Conversations: a Jinja template (default: the model's own)",
                        Group::Samples),
        field("text_columns", Type::List, kAt<&Recipe::task, &Task::text, &TextSettings::columns>, std::identity(),
              readColumns)
            .withOption("--text-column", "Text: a table's column, by title or by number from 1; twice for pairs",
                        Group::Samples),
        count("window", kAt<&Recipe::task, &Task::text, &TextSettings::window>)
            .withOption("--window", "Text: join the lines, and cut them into feeds of N tokens", Group::Samples),
        count("max_tokens", kAt<&Recipe::task, &Task::text, &TextSettings::maxTokens>)
            .withOption("--max-tokens",
                        "Text: truncate each sample to N tokens (default: the model's or the tokenizer's limit)",
                        Group::Samples),
        field("roles", Type::List, kAt<&Recipe::task, &Task::roles>, jsonOfRoles, addRoles)
            .withOption(
                "--role",
                "Text: NAME=ROLE for an input or an output whose name does not tell: tokens, mask, positions, "
                "token-types, embeddings, past, uses-cache, logits-to-keep, logits, present or other; repeatable",
                Group::Samples),
        file("class_names", kAt<&Recipe::task, &Task::classNames>)
            .withOption(
                "--class-names",
                "A text file with the name of each class on a line (default: id2label in the model's config.json)",
                Group::Samples),
        choice("boxes", kAt<&Recipe::task, &Task::boxes>, kBoxFormNames, "form of boxes")
            .withOption("--boxes",
                        "How a detector gives its boxes: auto (default: from the outputs), yolov5, yolov8, corners, "
                        "centres or corners-yx",
                        Group::Judging),
        field("box_threshold", Type::Number, kAt<&Recipe::task, &Task::boxThreshold>, std::identity(), readThreshold)
            .withOption("--box-threshold", "The least score of a box that counts (default 0.25)", Group::Judging),
        measureField().withOption("--metric",
                                  "What to judge by: auto (default: from the outputs), top1, perplexity, cosine, iou, "
                                  "psnr, boxes, mel, wer, decisions, or your own function as FILE.py:NAME",
                                  Group::Judging),
        file("metric", kAt<&Recipe::task, &Task::userMetric>),
        plain("outputs", Type::Word, kAt<&Recipe::outputs>)
            .withOption("--outputs",
                        "A glob over the outputs that count in the score (default: all but a decoder's cache)",
                        Group::Samples),
    };
}

/// Which precision the nodes get, and for which runtime.
std::vector<RecipeField> precisionFields() {
    return {
        field("formats", Type::List, kAt<&Recipe::formats>, jsonOfFormats, addFormats),
        precisionField().always().withOption(
            "--precision",
            "fp32, fp16, bf16, int8, int8-dynamic, w8a16, w8, w4 or fp8, for every node where it is valid and safe; "
            "options may follow, as in w4:block64:symmetric"),
        choice("target", kAt<&Recipe::target>, kTargetNames, "target")
            .always()
            .withOption("--target",
                        "The runtime that it is for: onnxruntime (default), onnxruntime-cuda, tensorrt, openvino, qnn "
                        "or simulate"),
        field("dims", Type::List, kAt<&Recipe::dims>, std::identity(), readDims),
        plain("strip_prefix", Type::Word, kAt<&Recipe::stripPrefix>)
            .withOption("--strip-prefix",
                        "Remove this from the start of the weights' names; `auto` for a known wrapper's"),
    };
}

/// How the integer layers are calibrated and rounded.
std::vector<RecipeField> quantizingFields() {
    return {
        choice("method", kAt<&Recipe::calibration, &Calibration::method>, kMethodNames, "calibration method")
            .always()
            .withOption("--method", "How ranges are chosen: mse (default), minmax, percentile or entropy"),
        field("percentile", Type::Number, kAt<&Recipe::calibration, &Calibration::percentile>, std::identity(),
              readPercentile)
            .always()
            .withOption("--percentile", "For --method percentile: the share kept on each side (default 99.999)"),
        choice("weight_bits", kAt<&Recipe::weightBits>, kWeightBitsNames, "number of bits")
            .always()
            .withOption("--weight-bits", "auto (default: as many as cannot saturate on a CPU without VNNI), 8 or 7")
            .inDialog("INT8 &weights",
                      {"The most bits that are safe on every x86 CPU",
                       "8 bits, which can saturate on a CPU without VNNI", "7 bits"},
                      hasQuantizedActivations),
        plain("per_channel", Type::Switch, kAt<&Recipe::perChannel>)
            .always()
            .withOption("--per-tensor", "One INT8 scale for each weight, not for each output channel")
            .inDialog("", {"One scale for each output channel"}, hasQuantizedActivations),
        choice("rounding", kAt<&Recipe::rounding>, kRoundingNames, "rounding")
            .withOption("--rounding", "Of a Conv's weights: balanced (default: so that the errors cancel) or nearest")
            .inDialog("R&ounding", {"So that the errors cancel", "To the nearest level"}, hasQuantizedActivations),
        plain("symmetric", Type::Switch, kAt<&Recipe::symmetric>)
            .always()
            .withOption("--symmetric", "Activations in int8 around zero, not in uint8 with a zero point")
            .inDialog("INT8 &activations", {"Symmetric int8, not uint8 with a zero point"},
                      [](const Recipe& recipe) {
                          return hasQuantizedActivations(recipe) && !recipe.targetRules().needsSymmetric;
                      }),
        blockField().withOption(
            "--block", "The weights that share a scale in w4 and w8: 16 to 256 (default 32, or 64 for tensorrt)"),
        choice("w4_input", kAt<&Recipe::blockInput>, kBlockInputNames, "type")
            .withOption("--w4-input",
                        "What ONNX Runtime multiplies 4-bit weights by: int8, fp32, or auto (default: fp32 for a "
                        "language model without a cache)")
            .inDialog("W4 &multiplies by",
                      {"Whichever suits the model", "INT8: faster for a few tokens", "FP32: faster for many"},
                      [](const Recipe& recipe) {
                          return recipe.mentions(isWeightOnly) && recipe.targetRules().blocks.canRoundInput;
                      }),
        choice("recovery", kAt<&Recipe::recovery>, kRecoveryNames, "level of recovery")
            .always()
            .withOption("--recovery",
                        "What is done for integer weights beyond ranges and rounding: none, auto (default) or best, "
                        "which may take minutes")
            .inDialog("&Recovery",
                      {"None: only ranges and rounding", "Auto: what pays and is quick", "Best: may take minutes"},
                      [](const Recipe& recipe) { return recipe.mentions(hasIntegerWeights); }),
    };
}

/// What the user has chosen for single nodes and tensors.
std::vector<RecipeField> editFields() {
    return {
        field("rules", Type::List, kAt<&Recipe::rules>, jsonOfRules, addRules)
            .always()
            .withOption("--set",
                        "GLOB=P for nodes by name or module, or op:OP=P by operator, where P is as for --precision; "
                        "repeatable, and the later wins"),
        ranges("ranges", kAt<&Recipe::ranges>).always(),
        ranges("smoothed_ranges", kAt<&Recipe::smoothedRanges>),
        field("other_part", Type::List, kAt<&Recipe::otherPart>, jsonOfOtherPart, readOtherPart),
    };
}

}  // namespace

const std::vector<RecipeField>& recipeFields() {
    static const std::vector<RecipeField> kFields = [] {
        std::vector<RecipeField> all;
        for (const auto part : {dataFields, taskFields, streamFields, precisionFields, quantizingFields, editFields})
            std::ranges::move(part(), std::back_inserter(all));
        return all;
    }();
    return kFields;
}

const RecipeField* fieldWithOption(std::string_view option) {
    const auto found = std::ranges::find(recipeFields(), option, &RecipeField::option);
    return found != recipeFields().end() ? &*found : nullptr;
}

void RecipeField::setFromOption(Recipe& recipe, const std::vector<std::string>& values) const {
    if (type == Type::Switch) return set(recipe, !get(Recipe()).get<bool>());
    if (takeOption != nullptr && concerning(option, [&] { return takeOption(recipe, values.back()); })) return;
    if (values.back().empty() && type != Type::List) return reset(recipe);
    Json value = type == Type::List ? Json(values) : Json(values.back());
    if (const std::optional<double> number = numberIn<double>(values.back()); number && type == Type::Number)
        value = *number;
    if (const std::optional<int64_t> whole = numberIn<int64_t>(values.back()); whole && type == Type::Number)
        value = *whole;
    concerning(option, [&] { set(recipe, value); });
}

std::string RecipeField::textIn(const Recipe& recipe) const {
    const Json value = get(recipe);
    if (type == Type::List || value == 0) return "";
    return value.is_string() ? value.get<std::string>() : value.dump();
}

std::vector<std::pair<std::string, Path*>> Recipe::paths() {
    std::vector<std::pair<std::string, Path*>> all;
    for (const RecipeField& field : recipeFields())
        if (field.path) all.emplace_back(field.key, &field.path(*this));
    return all;
}

}  // namespace ql

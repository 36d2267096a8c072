#include <QTest>

#include "core/model/labels.h"
#include "core/quant/pipeline.h"
#include "core/quant/recipe/edits.h"
#include "core/support/json_fields.h"
#include "tests/support/builder.h"
#include "tests/support/plans.h"
#include "tests/support/tensors.h"

namespace ql::testing {
namespace {

/// Conv0, Relu1, Sigmoid2, Conv3.
ModelPtr smallNet() {
    Builder net;
    const TensorId weight = net.constant(Dice(1).tensor({4, 4, 1, 1}));
    const TensorId x = net.node("Sigmoid", {net.node("Relu", {net.node("Conv", {net.input({1, 4, 2, 2}), weight})})});
    return net.finish({net.node("Conv", {x, weight})});
}

std::string precisionsUnder(const Recipe& recipe) {
    std::vector<std::string> names;
    for (const Decision& decision : quantizeModel(smallNet(), recipe, nullptr, {}).decisions)
        names.emplace_back(nameOf(decision.precision));
    return joinText(names, " ");
}

}  // namespace

class TestRecipe : public QObject {
    Q_OBJECT

private slots:
    void survivesItsText() {
        const Recipe recipe{
            Precision::Int8,
            {Rule::parse("op:Conv=FP16"), Rule::parse("a=b*=bf16"), {Rule::By::Node, "层\"", Precision::Int8Dynamic}},
            {{Precision::W4, Format::parse("w4:block64:symmetric")}},
            Target::Simulate,
            {Method::Percentile, 99.9},
            {{"x", {-0.1, 1.0 / 3}}},
            {{"y", {-2, 2.5}}},
            false,
            true,
            WeightBits::Seven,
            WeightRounding::Nearest,
            Recovery::Best,
            128,
            BlockInput::Float,
            {{"length", 128}},
            "auto",
            "logits*",
            {Recipe{Precision::Fp16, {{Rule::By::Name, "conv*", Precision::Fp32}}}},
            {{presetNamed("imagenet"),
              SoundSettings{8000, SoundSettings::Features::LogMel, true, 4000, 256, 64, 40},
              {"/models/tokenizer.json", 256, {"premise", "2"}, 64, "/models/chat.jinja"},
              Provenance{Origin::Inference, "a trial", {{"fit", "crop"}}},
              "de"},
             {{"ids=0", Role::Tokens}},
             "/names.txt",
             BoxForm::Yolov5,
             Measure::Boxes},
            {"/models/m.onnx", "random:3", "/night", "/labels.txt", "digit", 100, "/test.csv", "/test labels.txt",
             Part::Encoder}};
        QVERIFY(parseRecipe(recipeText(recipe, "/recipes"), "/recipes") == recipe);
        QCOMPARE(parseRecipe(recipeText(recipe, "/recipes"), "/moved/recipes").data.model.string(),
                 "/moved/models/m.onnx");
    }

    /// The file has every field of the released version 2. It must never be written again.
    void opensVersion2Whole() {
        using Json = nlohmann::json;
        const Path folder = Path(qgetenv("QUANTLENS_SOURCE").toStdString()) / "tests/cli/format2";
        const Recipe recipe = loadRecipe(folder / "recipe.json");
        QCOMPARE(recipe.rules.size(), 4);
        QVERIFY(recipe.rules[3] == (Rule{Rule::By::Node, "Conv@245", Precision::Bf16}));
        QVERIFY(recipe.data.moreSamples == folder / "night" && recipe.data.testLabels == folder / "unseen.csv");

        // A field that is not written again must have its default value, and so be of no effect.
        const Json saved = Json::parse(recipeText(recipe, folder));
        const Json stored = Json::parse(readFile(folder / "recipe.json", 1 << 20));
        for (const auto& field : stored.items()) {
            const std::string& key = field.key();
            if (!saved.contains(key)) {
                const Json alone{{"format_version", 2}, {key, field.value()}};
                QVERIFY2(parseRecipe(alone.dump()) == Recipe(), key.c_str());
            } else if (key != "format_version" && key != "preprocessing" && key != "sound") {
                QVERIFY2(saved[key] == field.value(), key.c_str());
            }
        }
        Preprocessing steps = presetNamed("imagenet");
        steps.filter = Preprocessing::Filter::Bicubic;
        QVERIFY(recipe.task.preprocessing == steps);
        QCOMPARE(saved["sound"]["sample_rate"].get<int>(), 16000);
        QCOMPARE(saved["sound"]["features"].get<std::string>(), "log-mel");
        QVERIFY(parseRecipe(saved.dump(), folder) == recipe);
    }

    void refusesWhatItCannotTrust_data() {
        QTest::addColumn<QString>("json");
        QTest::addColumn<QString>("cause");
        QTest::newRow("empty") << "" << "empty";
        QTest::newRow("truncated") << R"({"format_version": 1)" << "not valid JSON";
        QTest::newRow("other JSON") << R"({"a": 1})" << "not a recipe";
        QTest::newRow("newer") << R"({"format_version": 4, "new": 1})" << "newer Quantlens";
        QTest::newRow("misspelt") << R"({"format_version": 1, "precison": "int8"})" << "precison";
        QTest::newRow("twice") << R"({"format_version": 1, "method": "mse", "method": "minmax"})" << "twice";
        QTest::newRow("type") << R"({"format_version": 1, "symmetric": "yes"})" << "symmetric";
        QTest::newRow("rule") << R"({"format_version": 1, "rules": [{"op": "Conv", "precision": "int4"}]})" << "rule 1";
        QTest::newRow("range") << R"({"format_version": 1, "ranges": {"x": [2, 1]}})" << "low below high";
    }

    void refusesWhatItCannotTrust() {
        QFETCH(QString, json);
        QFETCH(QString, cause);
        VERIFY_ERROR(parseRecipe(json.toStdString()), cause.toStdString());
    }

    void theLaterRuleWinsForAWholeUnit() {
        QCOMPARE(precisionsUnder(
                     {.base = Precision::Bf16, .rules = {Rule::parse("op:Conv=fp16"), Rule::parse("Relu?=fp32")}}),
                 "fp32 fp32 bf16 fp16");
    }

    void pointingKeepsOneRuleForEachUnit() {
        const ModelPtr model = smallNet();
        const auto set = [&](const Recipe& recipe, int node, Precision precision) {
            return withNodes(recipe, {NodeId{node}}, precision, FusedGroups(*model), nodeLabels(*model));
        };
        const Recipe recipe = set(set({}, 0, Precision::Bf16), 1, Precision::Fp16);
        QCOMPARE(recipe.rules.size(), 1U);
        QCOMPARE(precisionsUnder(recipe), "fp16 fp16 fp32 fp32");
        QVERIFY(set(recipe, 0, Precision::Fp32) == Recipe());
    }

    void theOpsetRisesOnlyAsFarAsNeeded() {
        const auto opsetUnder = [](const Recipe& recipe) {
            return quantizeModel(smallNet(), recipe, nullptr, {}).model.opset();
        };
        QCOMPARE(opsetUnder({.base = Precision::Fp16}), 17);
        QCOMPARE(opsetUnder({.rules = {Rule::parse("Sigmoid2=bf16")}}), 17);
        QCOMPARE(opsetUnder({.base = Precision::Bf16}), 17);
        QCOMPARE(opsetUnder({.base = Precision::Bf16, .target = Target::OnnxRuntimeCuda}), 22);
    }
};

}  // namespace ql::testing

QTEST_APPLESS_MAIN(ql::testing::TestRecipe)
#include "test_recipe.moc"

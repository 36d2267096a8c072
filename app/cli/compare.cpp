
#include "app/cli/flags.h"
#include "app/cli/outputs.h"
#include "app/cli/reports.h"
#include "app/cli/terminal.h"
#include "core/analysis/evaluation_html.h"
#include "core/compare/preparation.h"
#include "core/compare/report.h"
#include "core/model/onnx_file.h"
#include "core/quant/emit/export.h"
#include "core/samples/npz.h"
#include "core/support/choices.h"

namespace ql::cli {
namespace {

Json rowJson(const TensorComparison& row) {
    Json json{{"name", row.name},
              {"other_name", row.otherName},
              {"op", row.op},
              {"kind", row.isWeight ? "weight" : "activation"},
              {"matched_by", nameIn(kMatchedByNames, row.by)}};
    for (const auto& [key, difference] :
         {std::pair("local_sqnr", &row.local), {"qdq_sqnr", &row.qdq}, {"accumulated_sqnr", &row.accumulated}})
        if (difference->count > 0) json[key] = numberJson(difference->sqnr());
    if (row.accumulated.count > 0)
        json.update({{"cosine", row.accumulated.cosine()}, {"largest_error", numberJson(row.accumulated.largest)}});
    if (row.clipped) json["clipped"] = *row.clipped;
    if (const std::optional<Distances>& distances = row.distances)
        json.update(
            {{"jensen_shannon", distances->jensenShannon},
             {"kolmogorov_smirnov", distances->kolmogorovSmirnov},
             {"wasserstein", distances->wasserstein},
             {"grid", {{"low", distances->span.low}, {"high", distances->span.high}, {"bins", distances->bins}}}});
    return json;
}

Report reportOf(const Comparison& comparison) {
    Report report{table(comparisonRows(comparison, false)),
                  {{"first", comparison.firstTitle}, {"second", comparison.secondTitle}}};
    report.json.update(scoreJson(comparison.score));
    report.json.update({{"first_feeds", comparison.firstFeeds},
                        {"second_feeds", comparison.secondFeeds},
                        {"only_in_first", comparison.onlyInFirst},
                        {"only_in_second", comparison.onlyInSecond},
                        {"worst_feeds", Json::array()}});
    for (const auto& [key, row] : {std::pair("first_parting", comparison.firstDivergence()),
                                   {"first_parting_layer", comparison.firstPartingLayer()},
                                   {"first_not_finite", comparison.firstNotFinite()}})
        report.json[key] = row != nullptr ? Json(row->name) : Json();
    std::vector<std::string> worst;
    for (const auto& [feed, sqnr] : comparison.worstFeeds) {
        report.json["worst_feeds"].push_back({{"feed", feed}, {"output_sqnr", numberJson(sqnr)}});
        if (worst.size() < 3) worst.push_back(formatted("{} ({})", feed, decibelText(sqnr)));
    }
    for (const TensorComparison& row : comparison.tensors) report.json["tensors"].push_back(rowJson(row));
    for (const auto& [title, names] : {std::pair("Only in " + comparison.firstTitle, comparison.onlyInFirst),
                                       {"Only in " + comparison.secondTitle, comparison.onlyInSecond},
                                       {"The feeds that suffer most", worst}})
        if (!names.empty()) report.text += formatted("{}:\n{}", title, table({{someOf(names)}}));
    for (const std::string& sentence : comparisonSummary(comparison)) report.text += line(sentence);
    return report;
}

class Compare : public Command {
public:
    Compare() {
        name = "compare";
        help = "Compare two runs, tensor by tensor; the options for precision apply to the second";
        options = {{"A", &first_, "The reference: a model, a recipe that names one, or a capture", true},
                   {"B", &second_, "A model, a recipe or a capture (default: A again)"},
                   {"--other-data", &otherData_, "Samples for the second run, to see drift (default: --data)"},
                   {"--other-device", &otherDevice_, "Where the second run computes (default: --device)"},
                   {"--csv", &printsCsv_, "Print CSV, not a table"},
                   {"--html", &html_, "Also write a report with plots, in one file"},
                   {"--fail-below", &least_, "Exit 1 if the output SQNR is below so many dB"}};
        samples_.declare(options, false);
        recipe_.declare(options);
        engine_.declare(options);
        outputFlags_.declare(options);
    }

    Report run(const Progress& progress) override {
        require(!second_.empty() || recipe_.asksForPrecision() || !otherData_.empty() || !otherDevice_.empty(),
                "name a second file, or give a precision, --other-data or --other-device");
        if (second_.empty()) second_ = first_;
        const Engine engine = engine_.open(progress);
        Engine other = otherDevice_.empty() ? engine : engine_.openOn(otherDevice_, progress);
        other.store = engine.store;
        for (const std::string& input : {first_, second_, recipe_.file, recipe_.ranges})
            refuseOverwriting(html_, input);
        outputFlags_.refuseReplacing(html_, OutputKind::Report);
        if (!html_.empty()) concerning(html_, [&] { StagedOutput{html_}; });
        const std::unique_ptr<Run> first = open(false, engine, progress);
        const std::unique_ptr<Run> second = open(true, other, progress);

        const bool haveEqualFeeds = !isHdf5(first_) && !isHdf5(second_) && otherData_.empty();
        const Comparison comparison = compareRuns(*first, *second, engine, {outputs_, haveEqualFeeds}, progress);
        Report report = reportOf(comparison);
        if (!html_.empty())
            writeFile(html_, comparisonHtml(comparison, accuracyOf(*first, *second, haveEqualFeeds, other, progress)));
        failBelow(least_, comparison.score, report);
        if (printsCsv_) report.text = comparisonCsv(comparison);
        return report;
    }

private:
    /// The second run's recipe; and if the first is its FP32 source, what it has lost.
    std::string accuracyOf(const Run& first, const Run& second, bool haveEqualFeeds, const Engine& engine,
                           const Progress& progress) const {
        const Plan* plan = second.plan();
        if (plan == nullptr || !plan->changesAnything()) return {};
        if (!haveEqualFeeds || first.model != second.model || first.plan()->changesAnything() ||
            !prepareAlike(settled_, plan->recipe))
            return accuracyHtml(nullptr, &plan->recipe);
        const Evaluation evaluation =
            evaluate(*plan, {shared_, plan->recipe.outputs, plan->recipe.measure}, engine, progress).second;
        return accuracyHtml(&evaluation, &plan->recipe);
    }

    Recipe recipeOf(bool isSecond, const Progress& progress) const {
        const std::string& path = isSecond ? second_ : first_;
        Recipe recipe = recipeAt(path);
        if (const std::string model = recipe.model; isSecond) {
            recipe = recipe_.file.empty() ? recipe_.over(recipe) : recipe_.read();
            recipe.model = model.empty() && model_ ? model_->path : model;
        } else if (!isHdf5(second_)) {
            recipe = withPreparationOf(recipeOf(true, progress), recipe);
        }
        samples_.applyTo(recipe, isHdf5(path) ? "" : recipe.model, progress);
        return recipe;
    }

    std::unique_ptr<Run> open(bool isSecond, const Engine& engine, const Progress& progress) {
        const std::string& path = isSecond ? second_ : first_;
        Recipe recipe = recipeOf(isSecond, progress);
        if (recipe.outputs != "*") outputs_ = recipe.outputs;
        if (isHdf5(path)) {
            require(!isSecond || (!recipe_.asksForPrecision() && otherData_.empty() && otherDevice_.empty()),
                    "{}: a capture cannot be run again with another precision, samples or device", path);
            return savedRun(path, model_);
        }
        require(!recipe.model.empty(), "{}: this recipe names no model", path);
        require(!samples_.data.empty(), "running {} needs --data", path);
        std::error_code missing;
        const ModelPtr model = model_ && std::filesystem::equivalent(model_->path, recipe.model, missing)
                                   ? model_
                                   : loadModel(recipe.model, progress);
        refuseOverwritingModel(html_, *model);
        const bool shares = model_ && prepareAlike(stated_, withPreparationOf(stated_, recipe));
        if (model_) recipe = withPreparationOf(settled_, recipe);
        if (!model_) stated_ = recipe;
        Samples samples = shares ? samplesFor(model, *model_, shared_) : samples_.open(model, recipe, progress);
        if (!model_) std::tie(model_, shared_, settled_) = std::tuple(model, samples, recipe);

        (isSecond ? recipe_ : RecipeFlags()).checkRules(*model, recipe, progress);
        const auto records =
            recipe.quantizesAnything() ? recipe_.records(model, recipe, &samples, engine, progress) : nullptr;
        auto plan = std::make_shared<const Plan>(Planner(model, records, engine).plan(recipe, progress));
        for (const std::string& warning : plan->warnings) progress.warn(warning);
        std::string title = Path(path).filename().string();
        if (isSecond && recipe_.asksForPrecision())
            title += recipe.rules.empty() ? formatted(" in {}", nameOf(recipe.base)) : " in mixed precision";
        if (!otherDevice_.empty()) title += " on " + (isSecond ? otherDevice_ : engine_.device);
        if (!otherData_.empty()) title += " with " + (isSecond ? otherData_ : samples_.data);
        samples.refuseOverwritingWith(html_);
        if (isSecond && !otherData_.empty()) samples = samples_.openAt(otherData_, model, recipe, progress);
        samples.refuseOverwritingWith(html_);
        return liveRun(title, std::move(plan), samples, engine);
    }

    std::string first_, second_, otherData_, otherDevice_, html_, outputs_ = "*";
    bool printsCsv_ = false;
    double least_ = -HUGE_VAL;
    SampleFlags samples_;
    RecipeFlags recipe_;
    EngineFlags engine_;
    OutputFlags outputFlags_;
    ModelPtr model_;  // the first that was loaded, and its samples
    Samples shared_;
    Recipe stated_, settled_;  // of those samples: as it was given, and with the settings that the model settled
};

}  // namespace

std::unique_ptr<Command> compareCommand() { return std::make_unique<Compare>(); }

}  // namespace ql::cli

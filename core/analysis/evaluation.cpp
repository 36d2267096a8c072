#include "core/analysis/evaluation.h"

#include <cmath>

#include "core/analysis/what_if.h"
#include "core/samples/overlap.h"
#include "core/samples/stream.h"
#include "core/task/side_files.h"
#include "kernels/movement.h"

namespace ql {
namespace {

constexpr size_t kWorstKept = 8;
constexpr size_t kTranscriptsShown = 64;  // texts take less room than pictures

struct MetricOption {
    Measure measure;
    std::unique_ptr<Metric> (*make)(const Evidence&);
    std::string_view needs;  // the outputs that the metric requires, for an error message
};

/// The metrics, in the order in which they are tried. The first that fits the model's outputs is used.
constexpr std::array<MetricOption, 9> kMetrics{
    {{Measure::Words, ctcMetric, "an encoder and a decoder in one folder, or a CTC model with its vocab.json"},
     {Measure::Tokens, tokenMetric, "logits of [batch, tokens, classes]"},
     {Measure::Boxes, boxMetric, "decoded boxes in one of the layouts of YOLO, SSD, DETR or torchvision"},
     {Measure::Sound, soundMetric, "an output of clips"},
     {Measure::Classes, classMetric, "class scores of [samples, classes]"},
     {Measure::Decisions, decisionMetric, "an output of one probability for each sample"},
     {Measure::Masks, maskMetric, "an output of [samples, classes, height, width]"},
     {Measure::Pictures, psnrMetric, "an output of [samples, channels, height, width]"},
     {Measure::Cosine, cosineMetric, "an output of several floats for each sample"}}};

/// Returns a finding if the FP32 model's own top-1 accuracy is hardly better than guessing.
std::optional<Finding> chanceFinding(const Evaluation& evaluation, int64_t classes) {
    constexpr int64_t kLeastSamples = 16;
    if (evaluation.samples < kLeastSamples || evaluation.estimates.empty() || evaluation.estimates[0].name != "top1")
        return std::nullopt;
    const double chance = 1 / static_cast<double>(classes);
    const double twoStandardErrors = 2 * std::sqrt(chance * (1 - chance) / static_cast<double>(evaluation.samples));
    if (evaluation.estimates[0].reference > 100 * (chance + std::max(twoStandardErrors, 0.05))) return std::nullopt;
    return Finding{.kind = "near-chance",
                   .sentence = formatted("FP32 itself gets {} of {} right, and guessing gets {:g}%. The "
                                         "preprocessing or the labels' numbers are probably wrong.",
                                         evaluation.estimates[0].referenceText(), evaluation.setText(), 100 * chance),
                   .remedy = "Check the samples",
                   .wantsOtherSamples = true};
}

/// Returns a finding if the FP32 detector finds hardly any of the annotated objects.
std::optional<Finding> blindnessFinding(const Evaluation& evaluation) {
    constexpr double kLeastMap = 5;
    if (evaluation.estimates.empty() || evaluation.estimates[0].name != "map" ||
        evaluation.estimates[0].reference >= kLeastMap)
        return std::nullopt;
    return Finding{.kind = "near-chance",
                   .sentence = formatted("FP32 itself has an mAP of only {} on {}. The preprocessing, the classes' "
                                         "numbers or the form of the boxes are probably wrong.",
                                         evaluation.estimates[0].referenceText(), evaluation.setText()),
                   .remedy = "Check the samples",
                   .wantsOtherSamples = true};
}

}  // namespace

std::string Evaluation::setText() const {
    return formatted("{} ({}{}", countText(samples, isOfTestSet ? "test sample" : "sample"), fileNameOf(source),
                     isOfTestSet ? ")" : ", not a test set)");
}

std::vector<std::vector<std::string>> Evaluation::rows(const std::string& other) const {
    std::vector<std::vector<std::string>> all{{"measure", "FP32", other, "difference (95% interval)"}};
    for (const Estimate& estimate : estimates)
        all.push_back({estimate.title(), estimate.referenceText(), estimate.valueText(), estimate.differenceText()});
    return all;
}

Evaluator::Evaluator(const Model& model, Judging judging, std::unique_ptr<Metric> words)
    : model_(model),
      judging_(std::move(judging)),
      scorer_(model, judging_.outputs),
      classNames_(classNamesOf(model)),
      hasChosen_(words != nullptr),
      metric_(std::move(words)),
      measure_(metric_ ? Measure::Words : Measure::Auto) {}

void Evaluator::chooseMetric(const Observation& first) {
    std::vector<size_t> outputs;
    for (size_t i = 0; i < first.expected.size(); ++i)
        if (first.expected[i].valid() && isFloat(first.expected[i].type())) outputs.push_back(i);
    const Roles roles(model_);
    if (judging_.measure == Measure::Auto &&
        (Corrections::of(model_).boxes != BoxForm::Auto || !first.annotations.boxes.empty()))
        judging_.measure = Measure::Boxes;
    const bool isAsked = judging_.measure != Measure::Auto;
    for (const auto& [measure, make, needs] : kMetrics) {
        if (metric_ || (isAsked && measure != judging_.measure)) continue;
        metric_ = make({model_, roles, judging_.samples.labelsOf != nullptr, judging_.samples.decode, first, outputs,
                        classNames_, isAsked, judging_.samples.stream != nullptr});
        require(metric_ || !isAsked, "the measure {} needs {}, and the model gives none",
                nameIn(kMeasureNames, measure), needs);
        if (metric_) measure_ = measure;
    }
}

void Evaluator::add(size_t index, const Feed& feed, const std::vector<Tensor>& expected,
                    const std::vector<Tensor>& got) {
    Labels labels = judging_.samples.labelsAt(index);
    Observation all{.feed = feed, .expected = expected, .got = got, .annotations = labels.annotations};
    for (size_t i = 0; i < expected.size(); ++i)
        if (!scorer_.counts(i) || !got[i].valid() || (judging_.samples.stream && judging_.samples.stream->isState(i)))
            all.expected[i] = all.got[i] = {};
    if (!std::exchange(hasChosen_, true)) chooseMetric(all);
    const int64_t batchSize = !feed.empty() && feed[0].rank() > 1 ? feed[0].dim(0) : 1;
    if (!metric_) {
        samples_ += batchSize;
        return;
    }
    const Tensor& judgedOutput = all.expected[metric_->output];
    const bool isByRow = judgedOutput.rank() > (measure_ == Measure::Boxes ? 2 : 1) &&
                         (measure_ != Measure::Cosine || judgedOutput.dim(0) == batchSize);
    const int64_t rows = isByRow ? judgedOutput.dim(0) : 1;
    if (measure_ != Measure::Classes) labels.classes.clear();
    const std::shared_ptr<const Stream>& stream = judging_.samples.stream;
    const bool areIndependent = judging_.samples.hasSampleInEachRow && rows == batchSize;
    areFeedsPooled_ = areFeedsPooled_ || (rows > 1 && !areIndependent);
    for (int64_t row = 0; row < rows; ++row) {
        if (stream ? row == 0 && stream->stepOf(index) == 0 : row == 0 || areIndependent) ++groups_;
        addSample(index, row,
                  {rowOf(feed, row, rows), rowOf(all.expected, row, rows), rowOf(all.got, row, rows),
                   std::ssize(labels.classes) == rows ? std::optional(labels.classes[row]) : std::nullopt, groups_,
                   labels.annotations.row(row)});
    }
}

void Evaluator::addSample(size_t index, size_t row, const Observation& sample) {
    const std::optional<double> harm = metric_->add(sample);
    ++(harm ? samples_ : skipped_);
    if (measure_ == Measure::Words) {
        const Answers answers = metric_->answersTo(sample);
        const bool hasLabel = !sample.annotations.transcripts.empty();
        transcripts_.push_back({row == 0 ? judging_.samples.describe(index) : sampleAt(index, row).name,
                                hasLabel ? std::optional(labelOf(sample)) : std::nullopt, answers.reference.words,
                                answers.other.words});
    }
    const size_t kept = measure_ == Measure::Words ? kTranscriptsShown : kWorstKept;
    if (!harm || (worst_.size() == kept && *harm <= worst_.back().harm)) return;
    const auto place = std::ranges::find_if(worst_, [&](const Candidate& other) { return other.harm < *harm; });
    worst_.insert(place, {*harm, index, row, labelOf(sample), metric_->answersTo(sample)});
    if (worst_.size() > kept) worst_.pop_back();
}

std::string Evaluator::labelOf(const Observation& sample) const {
    if (!sample.annotations.transcripts.empty()) return sample.annotations.transcripts[0];
    if (!sample.label) return {};
    return classText(std::ssize(classNames_) == metric_->classes ? classNames_ : std::vector<std::string>(),
                     *sample.label);
}

AnsweredSample Evaluator::sampleAt(size_t feed, size_t row) const {
    const Samples& samples = judging_.samples;
    if (!samples.show) return {samples.describe(feed) + (row > 0 ? formatted(", row {}", row + 1) : "")};
    auto [name, view] = samples.show(feed, row);
    return {std::move(name), std::move(view)};
}

void Evaluator::addUserMetric(const Score& score, Evaluation& evaluation) const {
    if (!score.custom || !judging_.metric) return;
    const UserMetric& metric = *judging_.metric;
    evaluation.estimates.insert(evaluation.estimates.begin(), *score.custom);
    if (metric.isBuiltIn()) return;
    evaluation.method =
        formatted("your metric is {}, {} {}{}", metric.title, metric.isOfWholeSet ? "of all" : "as a mean over",
                  countText(score.feeds(), "input"), metric_ ? "; " + evaluation.method : "");
    if (metric.isOfWholeSet) return;
    std::multimap<Rank, std::pair<size_t, Estimate>> feeds;  // the worst first
    for (const FeedScore& feed : score.byFeed) {
        if (!feed.custom) continue;
        const Estimate own{score.custom->name, feed.custom->first, feed.custom->second};
        feeds.emplace(Rank(own, feed.decibels), std::pair(feed.index, own));
        if (feeds.size() > kWorstKept) feeds.erase(std::prev(feeds.end()));
    }
    evaluation.worst.clear();
    for (const auto& [rank, feed] : feeds) {
        const auto& [index, own] = feed;
        evaluation.worst.emplace_back(sampleAt(index, 0)).answers = {
            {own.referenceText()}, {own.valueText()}, formatted("{:+.3g}", own.value - own.reference)};
    }
}

Evaluation Evaluator::result(const Score& score, const Progress& progress) const {
    const Samples& samples = judging_.samples;
    Evaluation evaluation{judging_.isTestSet, samples.source, samples_, measure_,
                          metric_ ? metric_->method : "no measure fits the outputs"};
    if (metric_ && samples_ > 0) evaluation.estimates = metric_->estimates();
    if (measure_ == Measure::Boxes && std::ranges::count(evaluation.estimates, "boxes", &Estimate::name) == 0)
        evaluation.method += "; FP32 finds no box in these samples";
    evaluation.areFeedsPooled = areFeedsPooled_;
    if (areFeedsPooled_)
        evaluation.method += "; the rows of a batch may go together, so the intervals count each batch once";
    if (samples.stream)
        evaluation.method +=
            "; each chunk is a sample, each run keeps its own state, and the intervals count each clip once";
    if (skipped_ > 0)
        evaluation.method += formatted("; {} could not be judged, for NaN in FP32 or outputs of other shapes",
                                       countText(skipped_, "sample"));
    evaluation.transcripts = transcripts_;
    for (const Candidate& each : worst_) {
        AnsweredSample& sample = evaluation.worst.emplace_back(sampleAt(each.feed, each.row));
        sample.label = each.label;
        sample.answers = each.answers;
        for (SampleView* answer : {&sample.answers.reference, &sample.answers.other}) layOn(sample.sample, *answer);
    }
    if (const std::optional<Finding> finding = chanceFinding(evaluation, metric_ ? metric_->classes : 0))
        evaluation.findings.push_back(*finding);
    addUserMetric(score, evaluation);
    if (const std::optional<Finding> finding = blindnessFinding(evaluation)) evaluation.findings.push_back(*finding);
    if (const Overlap shared =
            judging_.calibration ? overlapOf(model_, samples, *judging_.calibration, progress) : Overlap();
        shared.count > 0)
        evaluation.findings.push_back(
            {.kind = "test-overlap",
             .sentence = formatted(
                 "{}{} among the calibration samples too, so the test's figures may be too kind. The first is {}.",
                 countText(shared.count, "test sample"), shared.count == 1 ? " is" : " are", shared.first),
             .remedy = "Choose other samples",
             .wantsOtherSamples = true});
    return evaluation;
}

std::pair<Score, Evaluation> evaluate(const Plan& plan, const Judging& judging, const Engine& engine,
                                      const Progress& progress) {
    Evaluator evaluator(*plan.source, judging);
    const WhatIf::Options options{
        .remembers = false, .observe = std::bind_front(&Evaluator::add, &evaluator), .wantsInterval = true};
    const Score score = WhatIf(plan.source, judging.samples, engine, ActivationCache(0))
                            .judgeBy(judging.metric, judging.isTestSet)
                            .score(plan, firstFeeds(judging.samples.count), options, progress);
    return {score, evaluator.result(score, progress)};
}

}  // namespace ql

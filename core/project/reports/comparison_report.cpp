#include "core/compare/report.h"
#include "core/project/reports/parts.h"
#include "core/project/reports/reports.h"

namespace ql {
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

}  // namespace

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
                                   {"first_parting_layer", comparison.firstDivergentLayer()},
                                   {"steepest_drop", comparison.steepestDrop()},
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
                                       {"The inputs that suffer most", worst}})
        if (!names.empty()) report.text += formatted("{}:\n{}", title, table({{someOf(names)}}));
    for (const std::string& sentence : comparisonSummary(comparison)) report.text += line(sentence);
    return report;
}

}  // namespace ql

#include "core/compare/report.h"

#include "core/support/csv.h"

namespace ql {

std::vector<std::vector<std::string>> comparisonRows(const Comparison& comparison, bool isExact) {
    std::vector<std::vector<std::string>> rows{{"tensor", "operator", "local dB", "accumulated dB", "cosine",
                                                "largest error", "clipped", "JS", "KS", "Wasserstein"}};
    if (isExact) rows[0].insert(rows[0].end(), {"kind", "other name", "matched by"});
    const auto number = [&](double value) { return isExact ? formatted("{}", value) : formatted("{:.3g}", value); };
    const auto decibels = [&](const Difference& difference) {
        return difference.count == 0                          ? ""
               : isExact || !std::isfinite(difference.sqnr()) ? number(difference.sqnr())
                                                              : formatted("{:.1f}", difference.sqnr());
    };
    for (const TensorComparison& row : comparison.tensors) {
        const bool hasValues = row.accumulated.count > 0;
        std::vector<std::string>& cells = rows.emplace_back();
        cells = {row.name,
                 row.isWeight && !isExact ? row.op + " weights" : row.op,
                 decibels(row.local),
                 decibels(row.accumulated),
                 !hasValues ? ""
                 : isExact  ? number(row.accumulated.cosine())
                            : formatted("{:.5f}", row.accumulated.cosine()),
                 hasValues ? number(row.accumulated.largest) : "",
                 !row.clipped ? ""
                 : isExact    ? number(*row.clipped)
                              : number(100 * *row.clipped) + "%"};
        for (double Distances::* distance :
             {&Distances::jensenShannon, &Distances::kolmogorovSmirnov, &Distances::wasserstein})
            cells.push_back(row.distances ? number(*row.distances.*distance) : "");
        if (isExact)
            cells.insert(cells.end(), {row.isWeight ? "weight" : "activation", row.otherName,
                                       std::string(kMatchedByNames[static_cast<size_t>(row.by)])});
    }
    return rows;
}

std::string comparisonCsv(const Comparison& comparison) {
    std::string lines;
    for (const std::vector<std::string>& row : comparisonRows(comparison, true)) lines += csvLine(row);
    return lines;
}

std::string divergenceSentence(const Comparison& comparison) {
    const TensorComparison* widest = comparison.mostDivergentLayer();
    if (comparison.hasSameSamples || comparison.equalFeeds > 0 || widest == nullptr) return {};
    const auto placeOf = [](const TensorComparison& row) {
        return formatted("'{}' (JS {:.2f})", row.name, row.distances.value_or(Distances{}).jensenShannon);
    };
    const TensorComparison* first = comparison.firstDivergentLayer();
    return first == nullptr ? formatted("No layer tells the samples apart; they differ most at {}.", placeOf(*widest))
                            : formatted("The first layer that differs gives {}; the layers differ most at {}.",
                                        placeOf(*first), placeOf(*widest));
}

std::vector<std::string> comparisonSummary(const Comparison& comparison) {
    const auto feeds = [](size_t count) { return countText(count, "input"); };
    const auto namesOf = [&](const TensorComparison& row) {
        const bool isRenamed = row.by == MatchedBy::Module || row.by == MatchedBy::Values;
        return formatted("'{}'{}", row.name,
                         isRenamed ? formatted(", which is '{}' in {}", row.otherName, comparison.secondTitle) : "");
    };
    const std::vector<std::string> figures = scoreFigures(comparison.score);
    std::vector<std::string> sentences{formatted("{} against {}{}{}.", comparison.secondTitle, comparison.firstTitle,
                                                 figures.empty() ? "" : ": ", joinText(figures))};
    if (!comparison.isComplete) {
        sentences.push_back(formatted("So far on {} of {}.", comparison.equalFeeds, feeds(comparison.firstFeeds)));
    } else if (comparison.equalFeeds == comparison.firstFeeds && comparison.equalFeeds == comparison.secondFeeds) {
        sentences.push_back(formatted("On {}.", feeds(comparison.equalFeeds)));
    } else {
        sentences.push_back(formatted(
            "{}; distances rest on {} and {}.",
            comparison.equalFeeds == 0
                ? "No input is the same on both sides and has its values kept, so there is no SQNR"
                : formatted("SQNR rests on the {} that both sides have values for", feeds(comparison.equalFeeds)),
            comparison.firstFeeds, feeds(comparison.secondFeeds)));
    }
    if (!comparison.unmatchedOutputs.empty())
        sentences.push_back(formatted("There is no output SQNR, since not both runs have the output {}.",
                                      joinText(comparison.unmatchedOutputs)));
    if (const TensorComparison* row = comparison.firstDivergence())
        sentences.push_back(formatted("First divergence: {}.", namesOf(*row)));
    if (const TensorComparison* row = comparison.steepestDrop(); row != nullptr && row != comparison.firstDivergence())
        sentences.push_back(
            formatted("The SQNR falls most at {}, to {}.", namesOf(*row), decibelText(row->accumulated.sqnr())));
    if (std::string parting = divergenceSentence(comparison); !parting.empty()) sentences.push_back(std::move(parting));
    if (const TensorComparison* row = comparison.firstNotFinite())
        sentences.push_back(formatted("The first NaN or infinity is in '{}'{}", row->name,
                                      row->breaks() ? "." : ", in the reference too."));
    return sentences;
}

}  // namespace ql

#include "core/project/reports/parts.h"
#include "core/project/reports/reports.h"

namespace ql {
namespace {

/// On one line, with its spaces to be seen.
std::string shown(const std::string& piece) { return Json(piece).dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace

Report reportOf(const Generated& generated) {
    const Generation& result = generated.generation;
    Report report;
    if (generated.planned) reportDecisions(*generated.planned, report);
    const std::optional<size_t> first = result.firstDivergence();
    report.json.update({{"prompt", result.prompt},
                        {"prompt_tokens", result.promptTokens},
                        {"first_divergence", first ? Json(*first) : Json()},
                        {"kl", Json::array()}});
    for (const auto& [key, side] : {std::pair("reference", &result.reference), {"quantized", &result.quantized}})
        report.json[key] = {{"text", side->text()}, {"tokens", side->tokens}};
    for (const double kl : result.divergences) report.json["kl"].push_back(numberJson(kl));
    if (!generated.planned) {
        report.text = result.prompt + result.reference.text() + "\n";
        return report;
    }
    std::vector<std::vector<std::string>> rows{{"token", "source", "KL", "quantized", ""}};
    for (size_t i = 0; i < std::max(result.reference.pieces.size(), result.quantized.pieces.size()); ++i) {
        const auto pieceOf = [&](const Continuation& side) {
            return i < side.pieces.size() ? shown(side.pieces[i]) : "";
        };
        rows.push_back({std::to_string(i + 1), pieceOf(result.reference),
                        i < result.divergences.size() ? divergenceText(result.divergences[i]) : "",
                        pieceOf(result.quantized), i == first ? "<- the first divergence" : ""});
    }
    report.text =
        formatted("{}Source:    {}\nQuantized: {}\n{}\n", table(rows), shown(result.prompt + result.reference.text()),
                  shown(result.prompt + result.quantized.text()), result.sentence());
    return report;
}

}  // namespace ql

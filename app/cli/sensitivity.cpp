#include "core/analysis/sensitivity.h"

#include <numeric>

#include "app/cli/model_command.h"
#include "app/cli/reports.h"
#include "app/cli/terminal.h"
#include "core/model/labels.h"
#include "core/model/modules.h"
#include "core/quant/statistics/work.h"

namespace ql::cli {
namespace {

class RankSensitivity : public ModelCommand {
public:
    RankSensitivity() : ModelCommand("", true) {
        name = "sensitivity";
        help = "Quantize each node alone, and rank them by the error in the outputs";
    }

private:
    void check() const override {
        require(recipeFlags.read().base != Precision::Fp32, "give a --precision below fp32");
    }

    void work(const Job& job, const Progress& progress, Report& report) override {
        const auto records = recordsFor(job, job.recipe, progress);
        Planner planner(job.model, records, job.engine);
        WhatIf whatIf(job.model, *job.samples, job.engine);
        const Sensitivity result =
            rankSensitivity(whatIf, job.recipe, planner, job.recipe.base, firstFeeds(job.samples->count), {}, progress);
        if (result.ranked.empty())
            fail(ErrorKind::Unmet, "no node of this model can be quantized to {}", nameOf(result.precision));
        if (job.samples->isRandom)
            progress.warn("the ranking rests on random noise, which says little about real inputs");

        const auto labels = nodeLabels(*job.model);
        const Titles titles(*job.model);
        const auto macs = macsOf(*job.model, records.get());
        const double total = std::max(std::accumulate(macs.begin(), macs.end(), 0.0), 1.0);
        std::vector<std::vector<std::string>> rows{{"node", "operator", "output", "MACs"}};
        report.json.update({{"precision", nameOf(result.precision)}, {"feeds", result.feeds}});
        for (const LayerSensitivity& layer : result.ranked) {
            const std::string& op = (*job.model)[layer.node].op;
            rows.push_back({titles.nodes[layer.node], op, leadingFigure(layer.score),
                            formatted("{:.1f}", 100 * macs[layer.node] / total) + "%"});
            Json entry{{"node", labels[layer.node]}, {"op", op}, {"macs", macs[layer.node]}};
            if (!titles.modules[layer.node].empty()) entry["module"] = titles.modules[layer.node];
            entry.update(scoreJson(layer.score));
            report.json["nodes"].push_back(entry);
        }
        report.text = formatted("Each node alone in {}, on {}, the most harmful first\n{}", nameOf(result.precision),
                                countText(result.feeds, "feed"), table(rows));
    }
};

}  // namespace

std::unique_ptr<Command> sensitivityCommand() { return std::make_unique<RankSensitivity>(); }

}  // namespace ql::cli

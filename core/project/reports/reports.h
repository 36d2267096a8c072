// The report of each job. docs/commands.md describes their JSON, which is the same from every front.
#pragma once

#include "core/analysis/model_sizes.h"
#include "core/analysis/verify.h"
#include "core/compare/comparison.h"
#include "core/project/extract.h"
#include "core/project/project.h"
#include "core/project/reports/report.h"

namespace ql {

/// With `listsNodes`, it has a row for every node.
Report reportOf(const Model& model, const ModelSizes& sizes, const std::vector<TaskSetting>& task, bool listsNodes);
Report reportOf(const Extracted& extracted);
Report reportOf(const FeedsWritten& written);
Report reportOf(const OutputsWritten& written);
Report reportOf(const Captured& captured);
Report reportOf(const Planned& planned);
Report reportOf(const Judged& judged);
Report reportOf(const Exported& exported);
Report reportOf(const Comparison& comparison);
Report reportOf(const Generated& generated);
Report reportOf(const Sensitivity& ranking, const Project& project);
/// `file` is where the tuned recipe was saved, or is empty.
Report reportOf(const Tuned& tuned, const Path& file);
/// `files` says where the recipes of some attempts were saved.
Report reportOf(const History& explored, const Project& project, const std::map<int, Path>& files);
/// With `listsLayers`, its text has every layer's time, and not only the slowest ones.
Report reportOf(const Verification& result, const Path& exported, bool listsLayers);

/// Marks the report as unmet if the output SQNR is below `least`, which is minus infinity if the user gave no limit.
void failBelow(double least, const Score& score, Report& report);

}  // namespace ql

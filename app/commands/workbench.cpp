#include "app/commands/workbench.h"

namespace ql::cli {

Project Workbench::open(const Recipe& wanted, const Engine& engine, const Progress& progress) const {
    Project project = Project::open(wanted, engine, progress, last ? &*last : nullptr);
    project.scratchFolder = scratchFolder;
    return project;
}

void Workbench::openSamples(Project& project, const SampleOptions& options, const Progress& progress) const {
    if (!isKept) return project.openSamples(options, progress);
    project.resumeSamples(options, last ? &*last : nullptr, progress);
}

}  // namespace ql::cli

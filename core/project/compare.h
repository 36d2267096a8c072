// Comparing two runs of projects, tensor by tensor.
#pragma once

#include "core/compare/comparison.h"
#include "core/project/project.h"

namespace ql {

/// What the open model's FP32 run, or its open capture, is compared with.
struct Counterpart {
    enum class Kind : uint8_t { Recipe, File, Samples, Cpu, Dump, Runtime };

    Kind kind = Kind::Recipe;
    Path path;                                       // of a model, a recipe or a capture; of samples; or of a dump
    ql::Runtime runtime = ql::Runtime::OnnxRuntime;  // that runs the open recipe; `path` is then its library

    bool isRecipeFile() const { return kind == Kind::File && extensionOf(path) == ".json"; }
    /// Whether an edit of the open recipe changes the comparison.
    bool dependsOnRecipe() const {
        return kind == Kind::Recipe || kind == Kind::Samples || kind == Kind::Runtime || isRecipeFile();
    }
    bool operator==(const Counterpart&) const = default;
};

/// The title of the open recipe's run, where it is compared with FP32.
constexpr const char* kThisRecipe = "This recipe";

/// One side of a comparison: a plan that is run on a project's samples, a capture, or a dump.
struct Side {
    /// The project's own recipe, which it calibrates for if need be.
    static Side of(std::string title, Project project, const Progress& progress);

    /// Runs the same plan on other samples, which are read with the same settings.
    void useSamples(const Path& source, const Progress& progress);

    std::string title;
    Project project;  // for a capture, only its model counts, and may be null
    std::shared_ptr<const Plan> plan;
    Path capture;                          // in place of a plan
    Path dump;                             // in place of a plan, for the second side
    std::optional<RuntimeChoice> runtime;  // that runs the plan in place of the engine
    bool hasOtherSamples = false;
};

/// Returns a project for another recipe, perhaps of another model, on the same raw samples. The settings for reading
/// them that `other` leaves open are taken over. So are the model, the feeds and the calibration wherever they are the
/// same.
Project counterpartOf(const Project& project, const Recipe& other, const Progress& progress);

/// The two sides that a counterpart stands for. `plan` is the project's own, or null if that quantizes nothing.
std::pair<Side, Side> sidesOf(const Project& project, const std::shared_ptr<const Plan>& plan,
                              const Counterpart& counterpart, const Progress& progress);

/// `options.haveEqualFeeds` is found from the sides.
Comparison compare(const Side& first, const Side& second, const Engine& engine, CompareOptions options,
                   const Progress& progress);

/// The comparison as an HTML page with the second side's recipe. If the first side is the second's FP32 source, the
/// page also says what the recipe has lost by the task's metric.
std::string comparisonPage(const Comparison& comparison, const Side& first, const Side& second,
                           const Progress& progress);

}  // namespace ql

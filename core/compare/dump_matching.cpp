#include "core/compare/dump_matching.h"

#include <cmath>
#include "core/model/modules.h"
#include "core/model/topology.h"
#include "core/support/names.h"

namespace ql {
namespace {

using Modules = std::map<std::string, std::vector<TensorId>>;

/// Removes up to `count` parts from the front of a dotted path.
std::string withoutLeading(std::string path, int count) {
    for (; count > 0; --count) path.erase(0, std::min(path.find('.'), path.size() - 1) + 1);
    return path;
}

/// Returns the path of the module that gave an array, without the `#2` of a second call or the `:1` of a tuple.
std::string moduleOf(const std::string& name) { return name.substr(0, name.find_first_of("#:")); }

bool namesNorm(const std::string& name) {
    const std::string leaf = lowerCase(name.substr(name.rfind('.') + 1));
    return leaf.find("bn") != std::string::npos || leaf.find("norm") != std::string::npos;
}

/// For each module and each module around it, the tensors that it hands on.
Modules outputsOfModules(const Model& model) {
    IdVector<NodeId, std::string> paths = modulePaths(model);
    for (std::string& path : paths) path = dottedPath(path) + ".";
    const Uses uses(model);
    Modules modules;
    for (const NodeId id : model[kMainGraph].nodes) {
        const std::string& path = paths[id];
        for (size_t end = path.find('.', 1); end != std::string::npos; end = path.find('.', end + 1)) {
            const std::string_view prefix(path.data(), end + 1);
            const auto isOutside = [&](NodeId reader) { return !paths[reader].starts_with(prefix); };
            for (const TensorId output : model[id].outputs)
                if (output.valid() && (uses.isOutput[output] || std::ranges::any_of(uses.readers[output], isOutside)))
                    modules[path.substr(0, end)].push_back(output);
        }
    }
    return modules;
}

class DumpMatcher {
public:
    DumpMatcher(const Model& model, const std::map<TensorId, Appearances>& tensors,
                const std::vector<DumpedArray>& arrays)
        : model_(model), tensors_(tensors), arrays_(arrays), isSettled_(arrays.size()) {}

    void byName() {
        std::unordered_map<std::string, std::vector<TensorId>> named;
        for (const auto& [id, values] : tensors_) {
            named[plainName(model_[id].name)].push_back(id);
            if (const NodeId node = model_[id].producer; node.valid() && !model_[node].name.empty())
                named[plainName(model_[node].name)].push_back(id);
        }
        for (size_t array = 0; array < arrays_.size(); ++array) {
            const std::string& name = arrays_[array].name;
            std::vector<TensorId> offers = name.starts_with(kRecordedInput) ? model_.inputs() : named[plainName(name)];
            if (const auto same = std::ranges::find(offers, name, [&](TensorId id) { return model_[id].name; });
                same != offers.end())
                offers = {*same};
            pairWithBest(array, offers, MatchedBy::Name);
        }
        // If few names fit, they fit by chance: PyTorch's exporter calls a tensor `relu`, and so may a module be.
        trustsNames_ = 2 * matches_.size() >= arrays_.size();
    }

    void byModule() {
        const auto [modules, skipped] = alignedModules();
        std::vector<std::vector<TensorId>> offers(arrays_.size());
        for (size_t array = 0; array < arrays_.size(); ++array)
            if (!isSettled_[array]) offers[array] = offersFor(arrays_[array].name, modules, skipped);
        passOverFoldedNorms(offers);
        for (size_t array = 0; array < arrays_.size(); ++array) pairWithBest(array, offers[array], MatchedBy::Module);
    }

    /// An array goes only to the tensor that it is nearest to. So the copy of an array, which a module gives that only
    /// hands a value on, does not take a tensor that is merely similar.
    void byValues(const Progress& progress) {
        constexpr double kClearlyBetter = 4;
        std::map<int64_t, std::vector<TensorId>> bySize;
        for (const auto& [id, values] : tensors_) bySize[values.own().elements].push_back(id);
        for (size_t array = 0; array < arrays_.size(); ++array) {
            progress.stopIfCancelled();
            if (isSettled_[array]) continue;
            const auto [id, fit] = bestOf(array, bySize[arrays_[array].values.elements]);
            if (!fit.isAlike) continue;
            if (const auto held = matches_.find(id); held != matches_.end()) {
                const DumpMatch& rival = held->second;
                if ((rival.by == MatchedBy::Name && trustsNames_) ||
                    rival.fit.error <= fit.error * (rival.by == MatchedBy::Values ? 1 : kClearlyBetter))
                    continue;
            }
            matches_[id] = {array, MatchedBy::Values, fit};
        }
    }

    void outputsBySize() {
        std::vector<bool> isTaken(arrays_.size());
        for (const auto& [id, match] : matches_) isTaken[match.array] = true;
        for (const TensorId id : model_.outputs()) {
            for (size_t array = arrays_.size(); array-- > 0 && tensors_.contains(id) && !matches_.contains(id);) {
                const Appearances::Fit fit = tensors_.at(id).fitOf(arrays_[array].values);
                // An array that resembles an inner tensor of the output's size is not the output.
                const auto isItsOwn = [&](const auto& other) {
                    return other.second.fitOf(arrays_[array].values).isAlike;
                };
                if (isTaken[array] || !fit.hasSameShape || std::ranges::any_of(tensors_, isItsOwn)) continue;
                matches_[id] = {array, MatchedBy::Structure, fit};
                isTaken[array] = true;
            }
        }
    }

    std::map<TensorId, DumpMatch> finish() { return std::move(matches_); }

private:
    /// Returns the tensors that the module of this array hands on.
    std::vector<TensorId> offersFor(const std::string& name, const Modules& modules, int skipped) const {
        if (name.starts_with(kRecordedOutput)) return model_.outputs();
        std::vector paths{withoutLeading(moduleOf(name), skipped)};
        // The TorchScript exporter calls the second use of the module `relu` `relu_1`.
        if (const size_t mark = name.find('#'); mark != std::string::npos)
            paths.push_back(formatted("{}_{}", paths[0], numberIn<int64_t>(name.substr(mark + 1, 9)).value_or(1) - 1));
        std::vector<TensorId> offers;
        for (const std::string& path : paths)
            if (modules.contains(path)) std::ranges::copy(modules.at(path), std::back_inserter(offers));
        return offers;
    }

    /// An exporter folds a batch normalization into the convolution before it, whose tensor then holds the values
    /// after both. That tensor goes to the normalization's array if it comes next. Otherwise the convolution's array is
    /// set aside if it differs by a scale and a shift, from the first convolution on. If that begins later, it is a
    /// fault.
    void passOverFoldedNorms(std::vector<std::vector<TensorId>>& offers) {
        std::vector<size_t> rescaled;
        TensorId first;  // of the convolutions
        TensorId firstRescaled;
        for (size_t array = 0; array < arrays_.size(); ++array) {
            if (offers[array].size() != 1 || !tensors_.contains(offers[array][0])) continue;
            const TensorId id = offers[array][0];
            if (!model_[id].producer.valid() || !model_[model_[id].producer].isAny({"Conv", "ConvTranspose"})) continue;
            if (namesNorm(arrays_[array].name)) continue;
            if (!first.valid() || id < first) first = id;
            const size_t next = array + 1;
            if (next < arrays_.size() && offers[next].empty() && !isSettled_[next] && namesNorm(arrays_[next].name) &&
                arrays_[next].values.shape == arrays_[array].values.shape) {
                std::swap(offers[array], offers[next]);
                isSettled_[array] = true;
            } else if (tensors_.at(id).own().isNormalizedFrom(arrays_[array].values)) {
                rescaled.push_back(array);
                if (!firstRescaled.valid() || id < firstRescaled) firstRescaled = id;
            }
        }
        if (rescaled.size() < 2 || firstRescaled != first) return;
        for (const size_t array : rescaled) {
            offers[array].clear();
            isSettled_[array] = true;
        }
    }

    /// Returns the model's modules, and the number of leading parts to skip in the dump's paths. Either side may lie
    /// within wrappers that the other lacks.
    std::pair<Modules, int> alignedModules() const {
        constexpr int kMostWrappers = 2;
        const Modules all = outputsOfModules(model_);
        std::pair<Modules, int> best;
        int64_t mostHits = 0;
        for (int mine = 0; mine <= kMostWrappers; ++mine) {
            Modules modules;
            for (const auto& [path, outputs] : all)
                if (const std::string inner = withoutLeading(path, mine); !inner.empty())
                    std::ranges::copy(outputs, std::back_inserter(modules[inner]));
            for (int theirs = 0; theirs <= (mine == 0 ? kMostWrappers : 0); ++theirs) {
                const int64_t hits = std::ranges::count_if(arrays_, [&](const DumpedArray& array) {
                    return modules.contains(withoutLeading(moduleOf(array.name), theirs));
                });
                if (hits <= mostHits) continue;
                mostHits = hits;
                best = {modules, theirs};
            }
        }
        return best;
    }

    /// Among tensors that fit equally well, such as one and its reshaped form, a free one of the same shape wins.
    std::pair<TensorId, Appearances::Fit> bestOf(size_t array, const std::vector<TensorId>& offers) const {
        std::pair<TensorId, Appearances::Fit> best;
        const auto rankOf = [&](TensorId id, const Appearances::Fit& fit) {
            return std::tuple(fit.error, !fit.hasSameShape, matches_.contains(id));
        };
        for (const TensorId id : offers) {
            if (!tensors_.contains(id)) continue;
            const Appearances::Fit fit = tensors_.at(id).fitOf(arrays_[array].values);
            if (std::isfinite(fit.error) && rankOf(id, fit) < rankOf(best.first, best.second)) best = {id, fit};
        }
        return best;
    }

    void pairWithBest(size_t array, const std::vector<TensorId>& offers, MatchedBy by) {
        const auto [id, fit] = bestOf(array, offers);
        if (!id.valid()) return;
        const bool isNew = matches_.try_emplace(id, DumpMatch{array, by, fit}).second;
        isSettled_[array] = isNew || fit.error >= matches_.at(id).fit.error;
    }

    const Model& model_;
    const std::map<TensorId, Appearances>& tensors_;
    const std::vector<DumpedArray>& arrays_;
    std::vector<bool> isSettled_;  // for each array, whether a name or a module has said which tensor it holds
    std::map<TensorId, DumpMatch> matches_;
    bool trustsNames_ = false;
};

}  // namespace

std::string plainName(std::string_view name) {
    if (name.ends_with(":0")) name.remove_suffix(2);
    std::string plain;
    for (const char c : lowerCase(name)) {
        const bool isPunctuation = std::string_view("/\\.:-_ ").find(c) != std::string_view::npos;
        if (!isPunctuation || !(plain.empty() || plain.ends_with('_'))) plain += isPunctuation ? '_' : c;
    }
    return plain;
}

std::map<TensorId, DumpMatch> matchDump(const Model& model, const std::map<TensorId, Appearances>& tensors,
                                        const std::vector<DumpedArray>& arrays, const Progress& progress) {
    DumpMatcher matcher(model, tensors, arrays);
    matcher.byName();
    matcher.byModule();
    matcher.byValues(progress);
    matcher.outputsBySize();
    return matcher.finish();
}

}  // namespace ql

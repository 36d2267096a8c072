#include "core/capture/merge.h"

#include "core/capture/capture_reader.h"
#include "core/capture/capture_writer.h"
#include "core/quant/recipe/recipe.h"

namespace ql {
namespace {

std::vector<std::string> tensorsIn(const CaptureReader& reader, const Records& records) {
    std::vector<std::string> names = groupPaths(*reader.model());
    for (const TensorId id : records.tensors.ids())
        if (records.find(id) == nullptr) names[id.index].clear();
    return names;
}

}  // namespace

size_t mergeCaptures(const std::vector<Path>& shards, const Path& output, const Progress& progress, size_t keep) {
    require(!shards.empty(), "name the captures to merge");
    const CaptureReader first(shards.front());
    const std::vector<std::string> tensors = tensorsIn(first, first.records());
    CaptureHeader header = first.header();
    refuseOverwriting(output, header.model);
    Records records;
    std::map<uint64_t, std::pair<size_t, CapturedFeed>> feeds;  // by feed index, with the shard that holds the feed
    for (size_t i = 0; i < shards.size(); ++i) {
        progress.report("Reading", i, shards.size());
        refuseOverwriting(output, shards[i]);
        const CaptureReader shard(shards[i]);
        const auto refuseUnless = [&](bool holds, std::string_view difference) {
            require(holds, "{}: this capture {} than {}", shards[i], difference, shards.front());
        };
        refuseUnless(shard.header().modelHash == header.modelHash, "is of another model");
        const Recipe own = parseRecipe(shard.header().recipe);
        Recipe wanted = parseRecipe(header.recipe);
        // Recovery changes no value unless the recipe has integer weights, so otherwise its settings may differ.
        if (!wanted.mentions(hasIntegerWeights)) wanted.recovery = own.recovery;
        refuseUnless(own.makesSameChoices(wanted), "was made under another recipe");
        refuseUnless(own.task.preprocessing == wanted.task.preprocessing && own.task.sound == wanted.task.sound,
                     "has other preprocessing");
        const Records part = shard.records();
        refuseUnless(tensorsIn(shard, part) == tensors, "holds other tensors");
        for (const CapturedFeed& feed : shard.header().feeds) {
            const auto [other, isNew] = feeds.try_emplace(feed.index, i, feed);
            require(isNew, "{}: it overlaps {}: both hold feed {}", shards[i], shards[other->second.first], feed.index);
        }
        if (header.device.find(shard.header().device) == std::string::npos)
            header.device += ", " + shard.header().device;
        records.merge(part);
    }
    if (const uint64_t last = feeds.empty() ? 0 : feeds.rbegin()->first; last >= feeds.size())
        progress.warn(formatted("of feeds 0 to {}, {} are in none of the captures; a shard may be missing", last,
                                last + 1 - feeds.size()));
    header.isRandom = records.isRandom;
    header.feeds.clear();

    CaptureWriter writer(output, first.model(), header);
    std::map<size_t, CaptureReader> open;
    for (size_t done = 0; const auto& [index, owned] : feeds) {
        progress.report("Merging", done++, feeds.size());
        constexpr size_t kMostOpen = 256;  // stays below the limit on open files
        if (open.size() >= kMostOpen && !open.contains(owned.first)) open.erase(std::prev(open.end()));
        const CaptureReader& shard = open.try_emplace(owned.first, shards[owned.first]).first->second;
        writer.beginFeed(owned.second);
        for (const TensorId id : records.tensors.ids())
            if (done <= keep && records.find(id) != nullptr)
                for (const Tensor& value : shard.values(id, index)) writer.keep(id, value);
        writer.endFeed();
    }
    writer.commit(records, first.foldedInto());
    return feeds.size();
}

}  // namespace ql

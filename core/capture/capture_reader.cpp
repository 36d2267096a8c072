#include "core/capture/capture_file.h"
#include "core/capture/h5_layout.h"

namespace ql {
namespace {

template <class T, class Object>
T attribute(const Object& object, const std::string& name) {
    require(object.hasAttribute(name), "the capture is damaged: attribute '", name, "' is missing");
    return object.getAttribute(name).template read<T>();
}

template <class T>
std::vector<T> vectorAt(const HighFive::Group& group, const std::string& name) {
    constexpr size_t kLongest = 1 << 26;
    const HighFive::DataSet data = group.getDataSet(name);
    require(data.getElementCount() <= kLongest, "the capture is damaged: '", name, "' is too long");
    return data.read<std::vector<T>>();
}

TensorRecord readRecord(const HighFive::Group& group) {
    TensorRecord record{.isRecorded = true};
    Statistics& statistics = record.statistics;
    statistics.count = attribute<uint64_t>(group, "count");
    statistics.zeros = attribute<uint64_t>(group, "zeros");
    statistics.nans = attribute<uint64_t>(group, "nans");
    statistics.infs = attribute<uint64_t>(group, "infs");
    if (statistics.count == 0) return record;
    statistics.min = attribute<double>(group, "min");
    statistics.max = attribute<double>(group, "max");
    statistics.mean = attribute<double>(group, "mean");
    statistics.squares = std::pow(attribute<double>(group, "std"), 2) * static_cast<double>(statistics.count);
    const auto lower = vectorAt<double>(group, "histogram/lower");
    const auto upper = vectorAt<double>(group, "histogram/upper");
    const auto counts = vectorAt<uint64_t>(group, "histogram/counts");
    require(lower.size() == counts.size() && upper.size() == counts.size() && std::ranges::is_sorted(lower) &&
                statistics.min <= statistics.max,
            "the capture is damaged: a histogram does not hold together");
    for (size_t i = 0; i < counts.size(); ++i)
        statistics.bins.push_back({binKey(static_cast<float>((lower[i] + upper[i]) / 2)), counts[i]});
    if (!group.exist("channels")) return record;
    record.channelAxis = attribute<int>(group.getGroup("channels"), "axis");
    record.channels = {vectorAt<float>(group, "channels/min"), vectorAt<float>(group, "channels/max")};
    require(record.channels.min.size() == record.channels.max.size(),
            "the capture is damaged: its channels differ in number");
    return record;
}

}  // namespace

Records readRecords(const Path& path, const Model& model) {
    Records records;
    withHdf5(path, [&] {
        require(fileSize(path) > 0 && H5Fis_accessible(path.c_str(), H5P_DEFAULT) > 0, "this is not an HDF5 file");
        const HighFive::File file(path.string(), HighFive::File::ReadOnly);
        require(file.hasAttribute("model_hash"), "this HDF5 file is not a capture");
        if (const int version = attribute<int>(file, "format_version"); version > kCaptureVersion)
            unsupported("capture format ", version, " is from a newer Quantlens; this one reads up to ",
                        kCaptureVersion);
        require(attribute<std::string>(file, "model_hash") == model.hash().hex(),
                "this is a capture of another model, ", attribute<std::string>(file, "model"),
                ", or of another version of it");
        require(!parseRecipe(attribute<std::string>(file, "recipe")).lowersAnything(),
                "this capture was made under a recipe; ranges need one made in FP32");
        records.feeds = attribute<uint64_t>(file, "samples");
        records.isRandom = attribute<int>(file, "random") != 0;
        for (const std::string& name : groupPaths(model))
            records.tensors.add(H5Lexists(file.getId(), name.c_str(), H5P_DEFAULT) > 0 ? readRecord(file.getGroup(name))
                                                                                       : TensorRecord());
    });
    return records;
}

}  // namespace ql

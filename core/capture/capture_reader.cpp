#include "core/capture/capture_reader.h"

#include "core/model/onnx_file.h"
#include "core/quant/recipe/recipe.h"
#include "core/support/hdf5.h"
#include "kernels/buffer_pool.h"

namespace ql {
namespace {

/// Reads all elements of an HDF5 attribute or dataset.
template <class T, class Stored>
std::vector<T> elementsOf(const Stored& stored) {
    const size_t count = stored.getSpace().getElementCount();
    requireMemory(count * sizeof(T));
    if constexpr (std::is_same_v<T, std::string>) {  // HighFive would dereference an unwritten string's null pointer
        const HighFive::DataType type = stored.getDataType();
        require(type.isVariableStr(), "the capture is damaged: a name is not text");
        std::vector<char*> strings(count);
        if (count > 0) stored.read_raw(strings.data(), type);
        std::vector<T> names(count);
        for (size_t i = 0; i < count; ++i) {
            if (strings[i] != nullptr) names[i] = strings[i];
            H5free_memory(strings[i]);
        }
        return names;
    } else {
        std::vector<T> numbers(count);
        if (count > 0) stored.read_raw(numbers.data());
        return numbers;
    }
}

template <class T>
T attribute(const HighFive::Group& group, const std::string& name) {
    const std::vector<T> values = group.hasAttribute(name) ? elementsOf<T>(group.getAttribute(name)) : std::vector<T>();
    require(values.size() == 1, "the capture is damaged: attribute '{}' is missing", name);
    return values.front();
}

template <class T>
std::vector<T> vectorAt(const HighFive::Group& group, const std::string& name) {
    return elementsOf<T>(hdf5::dataAt(group, name));
}

ShapeRange readShapes(const HighFive::Group& group) {
    if (!group.hasAttribute("shapes")) return {};
    const Shape sizes = elementsOf<int64_t>(group.getAttribute("shapes"));
    const auto middle = sizes.begin() + std::ssize(sizes) / 2;
    ShapeRange shapes{{sizes.begin(), middle}, {middle, sizes.end()}, true};
    require(std::ranges::equal(shapes.least, shapes.greatest,
                               [](int64_t least, int64_t greatest) { return 0 <= least && least <= greatest; }),
            "the capture is damaged: a tensor has shapes that cannot be");
    return shapes;
}

TensorRecord readRecord(const HighFive::Group& group) {
    TensorRecord record{.isRecorded = true, .shapes = readShapes(group)};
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
                statistics.min <= statistics.max && std::isfinite(statistics.max - statistics.min) &&
                statistics.zeros <= statistics.count,
            "the capture is damaged: a histogram does not hold together");
    for (size_t i = 0; i < counts.size(); ++i)
        statistics.bins.push_back({binKey(static_cast<float>((lower[i] + upper[i]) / 2)), counts[i]});
    uint64_t total = statistics.zeros;
    for (size_t i = 0; i < counts.size(); ++i) {
        const Bin& bin = statistics.bins[i];
        require(bin.count > 0 && bin.count <= statistics.count && bin.lower() == lower[i] &&
                    (i == 0 || lower[i - 1] < lower[i]),
                "the capture is damaged: a histogram has a bin that cannot be");
        total += bin.count;
    }
    require(total == statistics.count, "the capture is damaged: a histogram's counts do not add up");
    if (!hdf5::holds(group, "channels")) return record;
    record.channelAxis = attribute<int>(group.getGroup("channels"), "axis");
    record.channels = {vectorAt<float>(group, "channels/min"), vectorAt<float>(group, "channels/max")};
    require(record.channels.min.size() == record.channels.max.size(),
            "the capture is damaged: its channels differ in number");
    return record;
}

CaptureHeader readHeader(const HighFive::Group& root) {
    require(root.hasAttribute("model_hash"), "this HDF5 file is not a capture");
    if (const int version = attribute<int>(root, "format_version"); version > kCaptureVersion)
        unsupported("capture format {} is from a newer Quantlens; this one reads up to {}", version, kCaptureVersion);
    CaptureHeader header{attribute<std::string>(root, "model"), attribute<std::string>(root, "model_hash"),
                         attribute<std::string>(root, "recipe"), attribute<std::string>(root, "device"),
                         attribute<int>(root, "random") != 0};
    const auto indices = vectorAt<uint64_t>(root, "feeds/index");
    const auto sources = vectorAt<std::string>(root, "feeds/source");
    const auto hashes = vectorAt<std::string>(root, "feeds/hash");
    require(sources.size() == indices.size() && hashes.size() == indices.size(),
            "the capture is damaged: its feeds differ in number");
    for (size_t i = 0; i < indices.size(); ++i) header.feeds.push_back({indices[i], sources[i], hashes[i]});
    return header;
}

/// Builds a placeholder model for a capture that stores no graph. Each captured tensor of the main graph is an input.
ModelPtr modelOfTensors(const HighFive::Group& root) {
    Model model;
    model.graphs.add({});
    require(hdf5::holds(root, "tensors"), "the capture is damaged: it has no tensors");
    const HighFive::Group tensors = root.getGroup("tensors");
    for (const std::string& name : tensors.listObjectNames())
        if (hdf5::holds(tensors, name) && tensors.getGroup(name).hasAttribute("name"))
            model[kMainGraph].inputs.push_back(model.values.add(
                {attribute<std::string>(tensors.getGroup(name), "name"), kMainGraph, {}, {DType::Float32}}));
    return std::make_shared<const Model>(std::move(model));
}

}  // namespace

struct CaptureReader::File {
    HighFive::Group root;
};

CaptureReader::CaptureReader(Path path, ModelPtr model) : path_(std::move(path)), model_(std::move(model)) {
    hdf5::on(path_, [&] {
        file_ = std::make_unique<File>(hdf5::openToRead(path_).getGroup("/"));
        header_ = readHeader(file_->root);
        if (model_) {
            require(isOf(*model_), "this is a capture of another model, {}, or of another version of it",
                    header_.model);
        } else if (hdf5::holds(file_->root, "graph")) {
            const Tensor bytes = hdf5::read(hdf5::dataAt(file_->root, "graph"));
            model_ = parseModel({bytes.data(), bytes.byteSize()}, path_);
        } else if (model_ = findModel(); !model_) {
            model_ = modelOfTensors(file_->root);
        }
    });
    paths_ = groupPaths(*model_);
}

CaptureReader::~CaptureReader() = default;

bool CaptureReader::isOf(const Model& model) const { return header_.modelHash == model.hash().hex(); }

bool CaptureReader::isQuantized() const {
    return concerning(path_, [&] { return parseRecipe(header_.recipe).quantizesAnything(); });
}

ModelPtr CaptureReader::findModel() const {
    const Path named = header_.model;
    for (const Path& place : {named, path_.parent_path() / named, path_.parent_path() / named.filename()}) {
        try {
            if (ModelPtr model = loadModel(std::filesystem::absolute(place)); isOf(*model)) return model;
        } catch (const std::exception&) {
            continue;  // the file has moved, or is no longer a model
        }
    }
    return nullptr;
}

Records CaptureReader::records() const {
    Records records{.feeds = header_.feeds.size(), .isRandom = header_.isRandom};
    hdf5::on(path_, [&] {
        for (const std::string& name : paths_) {
            const bool isThere =
                hdf5::holds(file_->root, name) && !file_->root.getGroup(name).hasAttribute("folded_into");
            records.tensors.add(isThere ? readRecord(file_->root.getGroup(name)) : TensorRecord());
        }
    });
    return records;
}

std::map<TensorId, std::string> CaptureReader::foldedInto() const {
    std::map<TensorId, std::string> folded;
    hdf5::on(path_, [&] {
        for (const TensorId id : paths_.ids())
            if (hdf5::holds(file_->root, paths_[id]) && file_->root.getGroup(paths_[id]).hasAttribute("folded_into"))
                folded[id] = attribute<std::string>(file_->root.getGroup(paths_[id]), "folded_into");
    });
    return folded;
}

bool CaptureReader::keeps(TensorId tensor, uint64_t feed) const {
    return hdf5::on(path_, [&] { return hdf5::holds(file_->root, formatted("{}/samples/{}", paths_[tensor], feed)); });
}

std::vector<Tensor> CaptureReader::values(TensorId tensor, uint64_t feed) const {
    std::vector<Tensor> values;
    hdf5::on(path_, [&] {
        const std::string name = formatted("{}/samples/{}", paths_[tensor], feed);
        const bool iterates = (*model_)[tensor].graph != kMainGraph;
        do {
            const std::string next = iterates ? formatted("{}/{}", name, values.size()) : name;
            if (!hdf5::holds(file_->root, next)) break;
            values.push_back(hdf5::read(hdf5::dataAt(file_->root, next)));
        } while (iterates);
    });
    return values;
}

bool isCapture(const Path& path) {
    return hdf5::on(path, [&] {
        const HighFive::Group root = hdf5::openToRead(path).getGroup("/");
        return root.hasAttribute("model_hash") || (root.hasAttribute("format_version") && hdf5::holds(root, "tensors"));
    });
}

Records readRecords(const Path& path, const ModelPtr& model) {
    const CaptureReader reader(path, model);
    require(!reader.isQuantized(), "{}: this capture was made under a recipe; ranges need one made in FP32", path);
    return reader.records();
}

}  // namespace ql

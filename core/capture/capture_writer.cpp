#include "core/capture/capture_file.h"
#include "core/capture/h5_layout.h"

namespace ql {
namespace {

/// HDF5 has no native half type; h5py reads this one as float16.
class HalfType : public HighFive::DataType {
public:
    HalfType() {
        _hid = H5Tcopy(H5T_IEEE_F32LE);
        H5Tset_fields(_hid, 15, 10, 5, 0, 10);
        H5Tset_size(_hid, 2);
        H5Tset_ebias(_hid, 15);
    }
};

HighFive::DataType fileTypeOf(DType type) {
    using HighFive::create_datatype;
    switch (type) {
        case DType::Float16: return HalfType();
        case DType::Float32: return create_datatype<float>();
        case DType::Float64: return create_datatype<double>();
        case DType::Bool: return create_datatype<bool>();
        case DType::Int16: return create_datatype<int16_t>();
        case DType::Int32: return create_datatype<int32_t>();
        case DType::Int64: return create_datatype<int64_t>();
        case DType::UInt16: return create_datatype<uint16_t>();
        case DType::UInt32: return create_datatype<uint32_t>();
        case DType::UInt64: return create_datatype<uint64_t>();
        default: return integerLimits(type).first < 0 ? create_datatype<int8_t>() : create_datatype<uint8_t>();
    }
}

void writeRecord(HighFive::Group& group, const TensorRecord& record) {
    const Statistics& statistics = record.statistics;
    for (const auto& [key, count] : {std::pair("count", statistics.count),
                                     {"zeros", statistics.zeros},
                                     {"nans", statistics.nans},
                                     {"infs", statistics.infs}})
        group.createAttribute(key, count);
    for (const auto& [key, value] : {std::pair("min", statistics.min),
                                     {"max", statistics.max},
                                     {"mean", statistics.mean},
                                     {"std", statistics.deviation()}})
        group.createAttribute(key, statistics.count > 0 ? value : NAN);
    std::vector<double> lower;
    std::vector<double> upper;
    std::vector<uint64_t> counts;
    for (const Bin& bin : statistics.bins) {
        lower.push_back(bin.lower());
        upper.push_back(bin.upper());
        counts.push_back(bin.count);
    }
    HighFive::Group histogram = group.createGroup("histogram");
    histogram.createDataSet("lower", lower);
    histogram.createDataSet("upper", upper);
    histogram.createDataSet("counts", counts);
    if (record.channelAxis < 0) return;
    HighFive::Group channels = group.createGroup("channels");
    channels.createAttribute("axis", record.channelAxis);
    channels.createDataSet("min", record.channels.min);
    channels.createDataSet("max", record.channels.max);
}

}  // namespace

class CaptureWriter::File {
public:
    File(const Path& destination, const Lowered& lowered, std::vector<TensorId> tensors, const std::string& device)
        : path(destination),
          lowered_(lowered),
          source_(*lowered.source),
          tensors_(std::move(tensors)),
          paths_(groupPaths(source_)),
          output_(destination) {
        require(!std::filesystem::is_directory(destination), "this is a folder; name a file");
        HighFive::FileAccessProps access;
        access.add(HighFive::FileVersionBounds(H5F_LIBVER_V18,
                                               H5F_LIBVER_V18));  // compact groups, long attributes, old readers
        // Buffered values would be written when their dataset closes, and a failure there leaves the library to crash.
        H5Pset_sieve_buf_size(access.getId(), 0);
        file_ = std::make_unique<HighFive::File>(output_.path().string(), HighFive::File::Truncate, access);
        file_->createGroup("tensors");
        file_->createAttribute("device", device);
    }

    void beginFeed(size_t index) { feed_ = index; }

    void keep(TensorId id, const Tensor& given) {
        const Tensor value = given.type() == DType::BFloat16 ? given.plain().to(DType::Float32) : given.plain();
        const int iteration = kept_[id]++;
        const std::string name =
            source_[id].graph == kMainGraph ? samplePath(id) : text(samplePath(id), "/", iteration);
        const HighFive::DataSpace space =
            value.rank() == 0 ? HighFive::DataSpace::Scalar()
                              : HighFive::DataSpace(std::vector<size_t>(value.shape().begin(), value.shape().end()));
        const HighFive::DataType type = fileTypeOf(value.type());
        HighFive::DataSet data = file_->createDataSet(name, space, type);
        if (value.size() > 0) data.write_raw(value.data(), type);
    }

    void endFeed(const std::string& source, const Key& hash) {
        kept_.clear();
        indices_.push_back(feed_);
        sources_.push_back(source);
        hashes_.push_back(hash.hex());
    }

    uint64_t freeBytes() const {
        std::error_code unknown;
        return std::filesystem::space(output_.path(), unknown).available;
    }

    void finish(const Records& records) {
        for (const auto& [id, iterations] : kept_) file_->unlink(samplePath(id));
        writeHeader(records);
        for (const TensorId id : tensors_) {
            HighFive::Group group = exists(paths_[id]) ? file_->getGroup(paths_[id]) : file_->createGroup(paths_[id]);
            if (lowered_.foldedInto[id].valid()) {
                group.createAttribute("folded_into", source_[lowered_.foldedInto[id]].name);
            } else {
                group.createAttribute("name", source_[id].name);
                writeRecord(group, records.tensors[id]);
            }
        }
        file_->flush();
        file_.reset();
    }

    void commit() { output_.commit(); }

    Path path;

private:
    std::string samplePath(TensorId id) const { return text(paths_[id], "/samples/", feed_); }
    bool exists(const std::string& name) const { return H5Lexists(file_->getId(), name.c_str(), H5P_DEFAULT) > 0; }

    void writeHeader(const Records& records) {
        file_->createAttribute("format_version", kCaptureVersion);
        file_->createAttribute("samples", uint64_t{records.feeds});
        file_->createAttribute("model", source_.path);
        file_->createAttribute("model_hash", source_.hash().hex());
        file_->createAttribute("recipe", recipeText(lowered_.recipe));
        file_->createAttribute("random", records.isRandom ? 1 : 0);
        HighFive::Group feeds = file_->createGroup("feeds");
        feeds.createDataSet("index", indices_);
        feeds.createDataSet("source", sources_);
        feeds.createDataSet("hash", hashes_);
    }

    const Lowered& lowered_;
    const Model& source_;
    std::vector<TensorId> tensors_;
    IdVector<TensorId, std::string> paths_;
    StagedOutput output_;
    std::unique_ptr<HighFive::File> file_;
    uint64_t feed_ = 0;
    std::map<TensorId, int> kept_;  // how often, in the current feed
    std::vector<uint64_t> indices_;
    std::vector<std::string> sources_, hashes_;
};

CaptureWriter::CaptureWriter(const Path& path, const Lowered& lowered, const std::vector<TensorId>& tensors,
                             const std::string& device) {
    withHdf5(path, [&] { file_ = std::make_unique<File>(path, lowered, tensors, device); });
}

CaptureWriter::~CaptureWriter() = default;

void CaptureWriter::beginFeed(size_t index) { file_->beginFeed(index); }
void CaptureWriter::keep(TensorId tensor, const Tensor& value) {
    withHdf5(file_->path, [&] { file_->keep(tensor, value); });
}
void CaptureWriter::endFeed(const std::string& source, const Key& hash) { file_->endFeed(source, hash); }
uint64_t CaptureWriter::freeBytes() const { return file_->freeBytes(); }
void CaptureWriter::commit(const Records& records) {
    withHdf5(file_->path, [&] { file_->finish(records); });
    withHdf5(file_->path, [&] { file_->commit(); });
}

}  // namespace ql

#include "core/capture/capture_writer.h"

#include "core/model/onnx_file.h"
#include "core/support/hdf5.h"

namespace ql {
namespace {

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

void writeHeader(HighFive::Group& root, const CaptureHeader& header, uint64_t feeds) {
    root.createAttribute("format_version", kCaptureVersion);
    root.createAttribute("samples", feeds);
    root.createAttribute("model", header.model);
    root.createAttribute("model_hash", header.modelHash);
    root.createAttribute("recipe", header.recipe);
    root.createAttribute("device", header.device);
    root.createAttribute("random", header.isRandom ? 1 : 0);
}

constexpr size_t kFeedsAtOnce = 256;

/// After the `written` ones that the file has.
void appendFeeds(HighFive::File& file, const std::vector<CapturedFeed>& feeds, size_t written) {
    HighFive::Group group = file.exist("feeds") ? file.getGroup("feeds") : file.createGroup("feeds");
    const auto column = [&]<class T>(const char* name, T CapturedFeed::* field) {
        std::vector<T> values(feeds.size());
        std::ranges::transform(feeds, values.begin(), field);
        HighFive::DataSetCreateProps chunked;
        chunked.add(HighFive::Chunking({kFeedsAtOnce}));
        HighFive::DataSet set =
            group.exist(name)
                ? group.getDataSet(name)
                : group.createDataSet<T>(name, HighFive::DataSpace({0}, {HighFive::DataSpace::UNLIMITED}), chunked);
        set.resize({written + values.size()});
        if (!values.empty()) set.select({written}, {values.size()}).write(values);
    };
    column("index", &CapturedFeed::index);
    column("source", &CapturedFeed::source);
    column("hash", &CapturedFeed::hash);
}

}  // namespace

struct CaptureWriter::File {
    explicit File(const Path& destination) : output(destination) {
        require(!std::filesystem::is_directory(destination), "this is a folder; name a file");
        HighFive::FileAccessProps access = hdf5::accessWithoutLocks();
        access.add(HighFive::FileVersionBounds(H5F_LIBVER_V18,
                                               H5F_LIBVER_V18));  // compact groups, long attributes, old readers
        // Buffered values would be written when their dataset closes, and a failure there leaves the library to crash.
        H5Pset_sieve_buf_size(access.getId(), 0);
        file = std::make_unique<HighFive::File>(output.path().string(), HighFive::File::Truncate, access);
        file->createGroup("tensors");
    }

    StagedOutput output;
    std::unique_ptr<HighFive::File> file;
};

CaptureWriter::CaptureWriter(Path path, ModelPtr model, CaptureHeader header)
    : path_(std::move(path)),
      model_(std::move(model)),
      header_(std::move(header)),
      paths_(groupPaths(*model_)),
      file_(hdf5::on(path_, [&] { return std::make_unique<File>(path_); })) {}

CaptureWriter::~CaptureWriter() = default;

std::string CaptureWriter::samplePath(TensorId id) const { return text(paths_[id], "/samples/", feed_.index); }

void CaptureWriter::keep(TensorId tensor, const Tensor& value) {
    const int iteration = kept_[tensor]++;
    hdf5::on(path_, [&] {
        HighFive::Group root = file_->file->getGroup("/");
        hdf5::write(
            root, (*model_)[tensor].graph == kMainGraph ? samplePath(tensor) : text(samplePath(tensor), "/", iteration),
            value);
    });
}

void CaptureWriter::endFeed() {
    if (!kept_.empty()) file_->output.startFlushing();
    kept_.clear();
    header_.feeds.push_back(feed_);
    if (header_.feeds.size() >= kFeedsAtOnce) hdf5::on(path_, [&] { writeFeeds(); });
}

void CaptureWriter::writeFeeds() {
    appendFeeds(*file_->file, header_.feeds, written_);
    written_ += std::exchange(header_.feeds, {}).size();
}

uint64_t CaptureWriter::freeBytes() const {
    std::error_code unknown;
    return std::filesystem::space(file_->output.path(), unknown).available;
}

void CaptureWriter::commit(const Records& records, const std::map<TensorId, std::string>& foldedInto) {
    hdf5::on(path_, [&] {
        {
            HighFive::Group root = file_->file->getGroup("/");
            for (const auto& [id, iterations] : kept_) root.unlink(samplePath(id));
            writeFeeds();
            writeHeader(root, header_, written_);
            const std::string graph = skeletonOf(*model_);
            hdf5::write(root, "graph", Tensor::of(std::vector<uint8_t>(graph.begin(), graph.end())));
            for (const TensorId id : model_->values.ids()) {
                if (records.find(id) == nullptr && !foldedInto.contains(id)) continue;
                HighFive::Group group =
                    hdf5::holds(root, paths_[id]) ? root.getGroup(paths_[id]) : root.createGroup(paths_[id]);
                if (foldedInto.contains(id)) {
                    group.createAttribute("folded_into", foldedInto.at(id));
                } else {
                    group.createAttribute("name", (*model_)[id].name);
                    writeRecord(group, records.tensors[id]);
                }
            }
        }
        file_->file->flush();
        file_->file.reset();
    });
    concerning(path_.string(), [&] { file_->output.commit(); });
}

}  // namespace ql

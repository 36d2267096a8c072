#include "core/capture/capture_writer.h"

#include "core/capture/feed_log.h"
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
    if (!record.shapes.least.empty())
        group.createAttribute("shapes", std::vector{record.shapes.least, record.shapes.greatest});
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

/// Writes the list of feeds at the end of the run. Appending to a chunked dataset during the run is not safe, because
/// HDF5 crashes when it cannot write a cached chunk.
void writeFeeds(HighFive::Group& root, FeedLog& log) {
    constexpr size_t kAtOnce = 256;
    HighFive::Group group = root.createGroup("feeds");
    const HighFive::DataSpace space(log.size());
    HighFive::DataSet indices = group.createDataSet<uint64_t>("index", space);
    HighFive::DataSet sources = group.createDataSet<std::string>("source", space);
    HighFive::DataSet hashes = group.createDataSet<std::string>("hash", space);
    log.rewind();
    for (size_t first = 0; first < log.size(); first += kAtOnce) {
        std::vector<CapturedFeed> feeds(std::min(kAtOnce, log.size() - first));
        for (CapturedFeed& feed : feeds) feed = log.next();
        const auto write = [&]<class T>(const HighFive::DataSet& set, T CapturedFeed::* field) {
            std::vector<T> values(feeds.size());
            std::ranges::transform(feeds, values.begin(), field);
            set.select({first}, {values.size()}).write(values);
        };
        write(indices, &CapturedFeed::index);
        write(sources, &CapturedFeed::source);
        write(hashes, &CapturedFeed::hash);
    }
}

}  // namespace

struct CaptureWriter::File {
    explicit File(const Path& destination) : output(destination) {
        HighFive::FileAccessProps access = hdf5::accessWithoutLocks();
        access.add(HighFive::FileVersionBounds(H5F_LIBVER_V18,
                                               H5F_LIBVER_V18));  // compact groups, long attributes, old readers
        // Disable the sieve buffer. Buffered values are written when their dataset closes, and a failure at that point
        // makes HDF5 crash later.
        H5Pset_sieve_buf_size(access.getId(), 0);
        file = std::make_unique<HighFive::File>(output.path().string(), HighFive::File::Truncate, access);
        file->createGroup("tensors");
    }

    StagedOutput output;
    FeedLog feeds;
    std::unique_ptr<HighFive::File> file;
};

CaptureWriter::CaptureWriter(Path path, ModelPtr model, CaptureHeader header)
    : path_(std::move(path)),
      model_(std::move(model)),
      header_(std::move(header)),
      paths_(groupPaths(*model_)),
      file_(hdf5::on(path_, [&] { return std::make_unique<File>(path_); })) {}

CaptureWriter::~CaptureWriter() = default;

std::string CaptureWriter::samplePath(TensorId id) const { return formatted("{}/samples/{}", paths_[id], feed_.index); }

void CaptureWriter::keep(TensorId tensor, const Tensor& value) {
    const int iteration = kept_[tensor]++;
    hdf5::on(path_, [&] {
        HighFive::Group root = file_->file->getGroup("/");
        hdf5::write(root,
                    (*model_)[tensor].graph == kMainGraph ? samplePath(tensor)
                                                          : formatted("{}/{}", samplePath(tensor), iteration),
                    value);
    });
}

void CaptureWriter::endFeed() {
    if (!kept_.empty()) file_->output.startFlushing();
    kept_.clear();
    concerning(path_, [&] { file_->feeds.add(feed_); });
}

uint64_t CaptureWriter::freeBytes() const {
    std::error_code unknown;
    return std::filesystem::space(file_->output.path(), unknown).available;
}

Path CaptureWriter::commit(const Records& records, const std::map<TensorId, std::string>& foldedInto,
                           bool keepsExistingFile) {
    hdf5::on(path_, [&] {
        {
            HighFive::Group root = file_->file->getGroup("/");
            for (const auto& [id, iterations] : kept_) root.unlink(samplePath(id));
            writeHeader(root, header_, file_->feeds.size());
            writeFeeds(root, file_->feeds);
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
    return concerning(path_, [&] {
        const Path& usual = file_->output.destination();
        std::error_code missing;
        const bool goesBeside = keepsExistingFile && std::filesystem::exists(usual, missing) && fileSize(usual) > 0;
        const Path target =
            goesBeside ? unusedPath(Path(usual).replace_extension(".partial"), usual.extension().string()) : usual;
        file_->output.commitAs(target);
        return goesBeside ? target : path_;
    });
}

}  // namespace ql

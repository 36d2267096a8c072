// Reads a capture file for quantlens.Capture.
#include <nanobind/stl/string.h>

#include "app/python/arrays.h"
#include "app/python/bindings.h"
#include "core/capture/capture_reader.h"
#include "core/model/labels.h"

namespace nb = nanobind;

namespace ql::python {
namespace {

/// Tensors are known by their index in the captured model.
class CaptureFile {
public:
    explicit CaptureFile(const nb::bytes& path) {
        withoutGil([&, file = Path(path.c_str())] {
            reader_ = std::make_unique<CaptureReader>(file);
            records_ = reader_->records();
        });
    }

    nb::dict tensors() const {
        const auto labels = tensorLabels(*reader_->model());
        nb::dict indices;
        for (const TensorId id : labels.ids())
            if (records_.find(id) != nullptr) indices[toText(labels[id])] = id.index;
        return indices;
    }

    /// Returns a dict from each feed's index to its name.
    nb::dict feeds() const {
        nb::dict names;
        for (const CapturedFeed& feed : reader_->header().feeds) names[nb::int_(feed.index)] = toText(feed.source);
        return names;
    }

    nb::dict record(int32_t tensor) const {
        const TensorRecord& record = records_.tensors[TensorId{tensor}];
        const Statistics& statistics = record.statistics;
        std::vector<double> edges;
        std::vector<uint64_t> counts;
        for (const Bin& bin : statistics.bins) {
            edges.insert(edges.end(), {bin.lower(), bin.upper()});
            counts.push_back(bin.count);
        }
        nb::dict fields;
        fields["count"] = statistics.count;
        fields["zeros"] = statistics.zeros;
        fields["nans"] = statistics.nans;
        fields["infs"] = statistics.infs;
        fields["min"] = statistics.min;
        fields["max"] = statistics.max;
        fields["mean"] = statistics.mean;
        fields["std"] = statistics.deviation();
        fields["bin_edges"] = toNumpy(Tensor::of(edges, {std::ssize(counts), 2}));
        fields["bin_counts"] = toNumpy(Tensor::of(counts));
        fields["channel_min"] = toNumpy(Tensor::of(record.channels.min));
        fields["channel_max"] = toNumpy(Tensor::of(record.channels.max));
        return fields;
    }

    bool keeps(int32_t tensor, uint64_t feed) const {
        return withoutGil([&] { return reader_->keeps(TensorId{tensor}, feed); });
    }

    nb::list values(int32_t tensor, uint64_t feed) const {
        nb::list arrays;
        for (const Tensor& value : withoutGil([&] { return reader_->values(TensorId{tensor}, feed); }))
            arrays.append(toNumpy(value));
        return arrays;
    }

private:
    std::unique_ptr<CaptureReader> reader_;
    Records records_;
};

}  // namespace

void bindCapture(nb::module_& module) {
    nb::class_<CaptureFile>(module, "CaptureFile")
        .def(nb::init<const nb::bytes&>())
        .def("tensors", &CaptureFile::tensors)
        .def("feeds", &CaptureFile::feeds)
        .def("record", &CaptureFile::record)
        .def("keeps", &CaptureFile::keeps)
        .def("values", &CaptureFile::values);
}

}  // namespace ql::python

#include "core/samples/given_arrays.h"

namespace ql {
namespace {

/// In the spool, each array is this header, then its name, and then its values as a .npy file.
struct SpooledArray {
    uint64_t nameBytes, npyBytes;
};

}  // namespace

Key keyOf(const std::vector<Array>& arrays, const Progress& progress) {
    constexpr int64_t kValuesAtOnce = 1 << 24;
    Key key;
    for (const Array& array : arrays) {
        key = key.with(array.name);
        const int64_t rows = array.shape.empty() ? 1 : array.shape[0];
        const int64_t step = 1 + kValuesAtOnce / (1 + elementCount(array.shape) / std::max<int64_t>(rows, 1));
        for (int64_t first = 0; first < rows; first += step) {
            progress.stopIfCancelled();
            key = key.with(array.rows(first, std::min(step, rows - first)));
        }
    }
    return key;
}

void FeedSpool::add(const std::vector<Array>& feed) {
    for (const Array& array : feed) {
        const std::string npy = npyBytes(array.whole());
        const SpooledArray header{array.name.size(), npy.size()};
        file_->append(std::string(reinterpret_cast<const char*>(&header), sizeof header) + array.name);
        file_->append(npy);
    }
    starts_.push_back(file_->size());
}

std::vector<Array> FeedSpool::operator[](size_t feed) const {
    std::vector<Array> arrays;
    for (uint64_t at = starts_[feed]; at < starts_[feed + 1];) {
        SpooledArray header{};
        file_->read(at, sizeof header, &header);
        std::string name(header.nameBytes, '\0');
        file_->read(at + sizeof header, name.size(), name.data());
        at += sizeof header + name.size();
        const auto read = [file = file_, at](uint64_t offset, uint64_t size, void* out) {
            file->read(at + offset, size, out);
        };
        arrays.emplace_back(openNpy(read, header.npyBytes)).name = std::move(name);
        at += header.npyBytes;
    }
    return arrays;
}

}  // namespace ql

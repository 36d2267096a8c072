// Samples that a program hands over as arrays, in place of a file.
#pragma once

#include "core/samples/npy.h"
#include "core/support/files.h"
#include "core/support/key.h"
#include "core/support/progress.h"

namespace ql {

struct GivenArrays {
    /// The arrays that stack all the samples on their first axis, as one .npz file does. If there are none, the samples
    /// come feed by feed, as in a folder of such files.
    std::vector<Array> stacked;
    size_t feeds = 0;
    std::function<std::vector<Array>(size_t feed)> arraysOf;  // any thread may call this

    /// Returns a key that differs whenever the values may differ.
    std::function<Key(const Progress&)> key;
};

/// Hashes the arrays' names and values.
Key keyOf(const std::vector<Array>& arrays, const Progress& progress);

/// Gives the samples that a code reference stands for (see code_reference.h).
class ArraySupplier {
public:
    virtual ~ArraySupplier() = default;

    /// If `limit` is positive, no more feeds than that are needed, so a stream is read no further.
    virtual GivenArrays arraysFor(const Path& reference, size_t limit, const Progress& progress) = 0;
};

/// Keeps a stream of feeds in a scratch file. Quantizing reads the samples several times and in any order, but a
/// generator can be read only once, and a shuffling or augmenting loader would give other feeds each time.
class FeedSpool {
public:
    void add(const std::vector<Array>& feed);
    size_t size() const { return starts_.size() - 1; }
    /// The arrays read their values from the file on demand, and keep it open.
    std::vector<Array> operator[](size_t feed) const;

private:
    std::shared_ptr<ScratchFile> file_ = std::make_shared<ScratchFile>();
    std::vector<uint64_t> starts_{0};  // the offset of each feed, and then the end of the last
};

}  // namespace ql

#pragma once

#include <compare>
#include <cstdint>
#include <vector>

namespace ql {

/// A typed index into one of a model's tables. Names in real files can be missing or repeated, so nodes, tensors and
/// graphs are identified by index instead.
template <class Tag>
struct Id {
    int32_t index = -1;

    bool valid() const { return index >= 0; }
    auto operator<=>(const Id&) const = default;
};

using NodeId = Id<struct NodeTag>;
using TensorId = Id<struct TensorTag>;
using GraphId = Id<struct GraphTag>;

/// A vector that only its own kind of id can index.
template <class I, class T>
class IdVector : public std::vector<T> {
    using Base = std::vector<T>;

public:
    using Base::Base;

    Base::reference operator[](I id) { return Base::operator[](id.index); }
    Base::const_reference operator[](I id) const { return Base::operator[](id.index); }
    bool has(I id) const { return id.valid() && id.index < this->size(); }

    I add(T value) {
        this->push_back(std::move(value));
        return {static_cast<int32_t>(this->size()) - 1};
    }

    /// Returns a range over the ids that exist at the time of the call, so adding elements while looping over it is
    /// safe.
    auto ids() const {
        struct Cursor {
            I id;
            I operator*() const { return id; }
            void operator++() { ++id.index; }
            bool operator==(const Cursor&) const = default;
        };
        struct Cursors {
            int32_t count;
            Cursor begin() const { return {{0}}; }
            Cursor end() const { return {{count}}; }
        };
        return Cursors{static_cast<int32_t>(this->size())};
    }
};

}  // namespace ql

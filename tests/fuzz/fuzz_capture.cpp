// Reads a capture, calibrates from it, and compares it with a sound one.
#include <random>

#include "core/capture/capture_reader.h"
#include "core/compare/report.h"
#include "core/support/hdf5.h"
#include "tests/fuzz/harness.h"

namespace ql::fuzz {
namespace {

/// Changes one attribute or dataset through HDF5. Changing the bytes would nearly always fail a checksum.
void mutate(const Path& path, unsigned seed) {
    std::mt19937 dice(seed);
    const auto pick = [&](const auto& list) { return list.at(dice() % list.size()); };
    const auto number = [&] {
        return pick(
            std::to_array<double>({0, 1, -1, 2, 7, 1e-300, 1e-42, 4e9, 9e18, -3e38, 1e39, 1e300, INFINITY, NAN}));
    };
    HighFive::Group group = HighFive::File(path.string(), HighFive::File::ReadWrite).getGroup("/");
    std::string name = pick(group.listObjectNames());
    while (group.getObjectType(name) == HighFive::ObjectType::Group && dice() % 4 != 0) {
        group = group.getGroup(name);
        name = pick(group.listObjectNames());
    }
    if (group.getObjectType(name) == HighFive::ObjectType::Group && group.getNumberAttributes() > 0) {
        const std::string key = pick(group.listAttributeNames());
        group.deleteAttribute(key);
        switch (dice() % 6) {
            case 0: group.createAttribute(key, std::string("words")); return;
            case 1: group.createAttribute(key, std::vector<double>(dice() % 3, number())); return;
            default: group.createAttribute(key, number()); return;
        }
    }
    Tensor values = Tensor::zeros(DType::Float64, {2});
    attempt([&] { values = hdf5::read(hdf5::dataAt(group, name)); });
    group.unlink(name);
    if (dice() % 8 == 0) return;
    if (dice() % 3 == 0) {
        Shape shape = dice() % 2 == 0 ? values.shape() : Shape(dice() % 5, 2);
        if (!shape.empty()) shape[dice() % shape.size()] = dice() % 9;
        values = Tensor::zeros(values.type(), shape);
    }
    const DType type = dice() % 4 == 0 ? pick(std::array{DType::Float64, DType::Int64, DType::Bool}) : values.type();
    values = values.to(DType::Float64);
    if (values.size() > 0) values.data<double>()[dice() % values.size()] = number();
    hdf5::write(group, name, values.to(type));
}

}  // namespace

void tryBytes(std::string_view bytes) {
    static const Samples kSamples = openSamples(seedModel(), {"random:1"});
    const Path path = fileOf(bytes, ".h5");
    attempt([&] {
        const Records records = readRecords(path, seedModel());
        const Recipe recipe{.base = Precision::Int8, .calibration = {static_cast<Method>(bytes.size() % 4)}};
        quantizeAndRun(seedModel(), recipe, &records, kSamples);
    });
    const std::array runs{savedRun(path), savedRun("sound.h5")};
    const size_t first = bytes.size() / 4 % 2;
    comparisonHtml(compareRuns(*runs[first], *runs[1 - first], nativeEngine(), {}, impatient()));
}

}  // namespace ql::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls this
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
    using namespace ql;
    // Only a sound file is edited: a crash in here would be blamed on the wrong input.
    static const std::string kSound = readFile("sound.h5");
    // Changed bytes are seldom tried: they fail a checksum or crash the helper, which is slow to start again.
    if (seed % 50 == 0) return LLVMFuzzerMutate(data, size, size);
    const Path path = fuzz::fileOf(kSound, ".edited.h5");
    for (unsigned i = 0; i <= seed / 3 % 3; ++i)
        fuzz::attempt([&] { hdf5::translateErrors([&] { fuzz::mutate(path, seed + i); }); });
    const std::string edited = readFile(path);
    if (edited.size() > room) return size;
    std::ranges::copy(edited, data);
    return edited.size();
}

// Reads the bytes as each file of the GPU's cache, with and without the digest that a sound file starts with.
#include <fstream>

#include "core/engine/device_cache.h"
#include "core/support/key.h"
#include "tests/fuzz/harness.h"

namespace ql::fuzz {

void tryBytes(std::string_view bytes) {
    static const Path kRoot = std::filesystem::temp_directory_path() / "cache";
    const DeviceCache cache(kRoot, "a device");
    const Path folder = std::filesystem::directory_iterator(kRoot)->path();
    for (const std::string& digest : {std::string(), Key().with(bytes).hex()}) {
        for (const char* name : {"checks", "steps"}) std::ofstream(folder / name, std::ios::binary) << digest << bytes;
        cache.failedChecks();
        cache.agreedSteps();
    }
}

}  // namespace ql::fuzz

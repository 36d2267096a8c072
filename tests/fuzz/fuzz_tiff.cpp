// Decodes the bytes as a 16-bit TIFF. libtiff is not instrumented, so this checks the code that lays its pixels out.
#include "core/samples/deep_tiff.h"
#include "tests/fuzz/harness.h"

namespace ql::fuzz {

void tryBytes(std::string_view bytes) { decodeDeepTiff(bytes, bytes.size() % 2 == 0); }

}  // namespace ql::fuzz

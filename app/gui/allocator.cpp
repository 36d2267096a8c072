// Goes into each program that has oneTBB's allocator in place of glibc's.
#include <QByteArrayView>
#include <QtEnvironmentVariables>

namespace {

// When OpenVINO starts, oneTBB loads hwloc with RTLD_DEEPBIND, so hwloc would hand this allocator's memory to glibc's
// free(), which aborts. This variable is oneTBB's switch for leaving that flag out. It is set before any thread runs.
[[maybe_unused]] const bool kSharesOneAllocator = qputenv("TBB_ENABLE_SANITIZERS", "1");

}  // namespace

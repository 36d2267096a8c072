// What the tests of a device share.
#pragma once

#include "core/model/model.h"
#include "core/samples/samples.h"
#include "kernels/device/device.h"

namespace ql::testing {

/// One BERT layer, with its mask and its shape arithmetic.
ModelPtr transformer();
Feed transformerFeed();

/// A line for each check of the device's kernels that fails.
std::string faultsOf(Device& device, int64_t scale);

}  // namespace ql::testing

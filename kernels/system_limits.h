// How much memory and how many cores the process may take. What depends on the operating system for that is behind this
// header.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace ql {

/// In bytes: QUANTLENS_MEMORY_MB, or else nine tenths of what the machine or the container has. Linux grants more than
/// it can give and then kills the process, so waiting for an allocation to fail is not enough.
uint64_t memoryLimit();

/// The container's CPU quota in cores, rounded up; nothing without one. `root` stands for `/`.
std::optional<int> coreQuota(const std::filesystem::path& root = "/");

}  // namespace ql

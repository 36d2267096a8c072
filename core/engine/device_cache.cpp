#include "core/engine/device_cache.h"

#include <iomanip>
#include <iterator>
#include <sstream>

#include "core/support/key.h"

namespace ql {
namespace {

namespace fs = std::filesystem;

std::string digestOf(std::string_view bytes) { return Key().with(bytes).hex(); }

void removeUnused(const Path& root) {
    const auto oldest = fs::file_time_type::clock::now() - std::chrono::days(30);
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(root, ignored))
        if (entry.last_write_time(ignored) < oldest) fs::remove_all(entry.path(), ignored);
}

}  // namespace

DeviceCache::DeviceCache(const Path& root, std::string_view identity) {
    if (root.empty()) return;
    const Path folder = root / digestOf(identity);
    std::error_code failure;
    fs::create_directories(folder, failure);
    if (!failure) fs::last_write_time(folder, fs::file_time_type::clock::now(), failure);
    if (failure) return;
    folder_ = folder;
    removeUnused(root);
}

// Each file starts with a digest of its content, so that a damaged file is never loaded as a kernel.
std::optional<std::string> DeviceCache::read(const std::string& name) const {
    if (folder_.empty()) return std::nullopt;
    try {
        const std::string bytes = readFile(folder_ / name);
        const std::string content = bytes.substr(std::min(digestOf("").size(), bytes.size()));
        return bytes.starts_with(digestOf(content)) ? std::optional(content) : std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

void DeviceCache::write(const std::string& name, const std::string& bytes) const {
    try {
        if (!folder_.empty()) writeFile(folder_ / name, digestOf(bytes) + bytes);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next command does the work again
    }
}

std::string DeviceCache::binaryOf(const std::string& source, const std::function<std::string()>& compile) const {
    const std::string name = digestOf(source) + ".kernel";
    if (std::optional<std::string> stored = read(name)) return std::move(*stored);
    std::string binary = compile();
    write(name, binary);
    return binary;
}

std::optional<std::vector<KernelCheck>> DeviceCache::failedChecks() const {
    const std::optional<std::string> text = read("checks");
    if (!text) return std::nullopt;
    std::vector<KernelCheck> failures;
    std::istringstream lines(*text);
    std::string name;
    std::string problem;
    for (int kernel = 0, type = 0; lines >> kernel >> type >> std::quoted(name) >> std::quoted(problem);)
        failures.push_back({static_cast<DeviceKernel>(kernel), name, problem, 0, static_cast<DType>(type)});
    return failures;
}

void DeviceCache::storeChecks(const std::vector<KernelCheck>& checks) const {
    if (std::ranges::any_of(checks, &KernelCheck::hasThrown)) return;
    std::ostringstream lines;
    for (const KernelCheck& check : checks)
        if (!check.problem.empty())
            lines << static_cast<int>(check.kernel) << ' ' << static_cast<int>(check.type) << ' '
                  << std::quoted(check.name) << ' ' << std::quoted(check.problem) << '\n';
    write("checks", lines.str());
}

std::set<std::string> DeviceCache::agreedSteps() const {
    std::istringstream lines(read("steps").value_or(""));
    return {std::istream_iterator<std::string>(lines), {}};
}

void DeviceCache::addAgreedSteps(const std::vector<std::string>& keys) const {
    constexpr size_t kMostBytes = 1 << 20;  // about 30,000 steps; the oldest keys are dropped first
    std::string lines = read("steps").value_or("");
    for (const std::string& key : keys) lines += key + '\n';
    if (lines.size() > kMostBytes) lines.erase(0, lines.find('\n', lines.size() - kMostBytes));
    write("steps", lines);
}

}  // namespace ql

// tokenize-lines TOKENIZER_JSON [THREADS] answers each line of its input, a JSON object, with another:
//
//   {"text", and perhaps "pair", "special", "max"}  ->  {"ids", "types", "seconds"}
//   {"bytes": [...]}, for text that JSON cannot hold  ->  the same
//   {"ids"}                                          ->  {"text"}
//   {"token"}                                        ->  {"id", "special", "size", "max"}
//
// A failure gives {"error", "kind"}. "seconds" is the thread's CPU time in the tokenizer.
#include <ctime>
#include <iostream>
#include <nlohmann/json.hpp>
#include <thread>

#include "core/text/tokenizer.h"
#include "kernels/error.h"

namespace ql {
namespace {

using Json = nlohmann::json;

double cpuSeconds() {
    timespec now{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

Json describe(const Error& error) {
    const ErrorKind kind = error.kind();
    return {{"error", error.what()},
            {"kind", kind == ErrorKind::Invalid ? "invalid"
                     : kind == ErrorKind::Io    ? "io"
                                                : "unsupported"}};
}

Json answer(const Tokenizer& tokenizer, const Json& request) try {
    if (request.contains("ids")) return {{"text", tokenizer.decode(request["ids"].get<std::vector<int64_t>>())}};
    if (request.contains("token")) {
        const int64_t id = tokenizer.idOf(request["token"].get<std::string>()).value_or(-1);
        return {{"id", id},
                {"special", tokenizer.isSpecial(id)},
                {"size", tokenizer.size()},
                {"max", tokenizer.saved().maxTokens}};
    }
    std::string first = request.value("text", "");
    for (const Json& byte : request.value("bytes", Json::array())) first += byte.get<char>();
    const EncodeOptions options{request.value("special", true), request.value("max", 0)};
    const double start = cpuSeconds();
    const Encoding encoding = request.contains("pair")
                                  ? tokenizer.encodePair(first, request["pair"].get<std::string>(), options)
                                  : tokenizer.encode(first, options);
    const double seconds = cpuSeconds() - start;
    return {{"ids", encoding.ids}, {"types", encoding.typeIds}, {"seconds", seconds}};
} catch (const Error& error) {
    return describe(error);
}

void answerAll(const Tokenizer& tokenizer, size_t threadCount) {
    std::vector<std::string> lines;
    for (std::string line; std::getline(std::cin, line);) lines.push_back(line);
    std::vector<std::thread> threads;
    threads.reserve(threadCount);
    for (size_t first = 0; first < threadCount; ++first) {
        threads.emplace_back([&, first] {
            for (size_t i = first; i < lines.size(); i += threadCount)
                lines[i] = answer(tokenizer, Json::parse(lines[i])).dump();
        });
    }
    for (std::thread& thread : threads) thread.join();
    for (const std::string& line : lines) std::cout << line << '\n';
}

}  // namespace
}  // namespace ql

int main(int count, char** words) try {
    ql::require(count > 1, "usage: tokenize-lines TOKENIZER_JSON [THREADS]");
    ql::answerAll(ql::Tokenizer::load(words[1]), count > 2 ? std::stoul(words[2]) : 1);
    return 0;
} catch (const ql::Error& error) {
    std::cout << ql::describe(error).dump() << '\n';
    return 1;
}

// Opens N sessions of a model, runs each once, and prints the process's peak memory in bytes.
#include <fstream>
#include <iostream>
#include <list>

#include "core/engine/session.h"
#include "core/model/onnx_file.h"
#include "core/samples/samples.h"

int main(int argc, char** argv) {
    if (argc != 3) {
        std::cerr << "usage: session-memory MODEL N\n";
        return 2;
    }
    const ql::ModelPtr model = ql::loadModel(argv[1]);
    const ql::Feed feed = ql::openSamples(model, {"random"}).read(0);
    const ql::Engine engine;
    std::list<ql::Session> sessions;
    for (int count = std::stoi(argv[2]); count > 0; --count) sessions.emplace_back(*model, engine).run(feed);
    // Not getrusage, whose peak starts at the parent process's.
    std::ifstream status("/proc/self/status");
    for (std::string word; status >> word;)
        if (word == "VmHWM:" && status >> word) std::cout << std::stoll(word) * 1024 << '\n';
}

// A request or a reply is one message of JSON, whose number says how many messages follow it. Each of those is an array
// as a .npy file.
#include "app/user_code/python_process.h"

#include <cstring>

#include "core/support/python_tool.h"
#include "core/user_code/channel.h"
#include "user_code_source.h"

namespace ql {
namespace {

Array arrayIn(std::string npy) {
    const auto bytes = std::make_shared<const std::string>(std::move(npy));
    const auto read = [bytes](uint64_t offset, uint64_t size, void* out) {
        std::memcpy(out, bytes->data() + offset, size);
    };
    return openNpy(read, bytes->size());
}

class PythonProcess final : public Channel {
public:
    explicit PythonProcess(std::string python) : python_(std::move(python)) {}

    Reply call(const std::string& request, const std::vector<Tensor>& arrays, const Progress& progress) override {
        if (!process_) start();
        // A cancelled wait leaves the process running, since starting it again would import the user's code again.
        while (owed_ > 0) receive(progress);
        process_->send(std::ssize(arrays), request);
        for (const Tensor& array : arrays) process_->send(0, npyBytes(array));
        ++owed_;
        Reply reply = receive(progress);
        if (reply.fields.contains("raised")) invalid("{}", reply.fields["raised"].get<std::string>());
        return reply;
    }

    bool sharesMemory() const override { return false; }

private:
    void start() {
        process_ = startPython(python_, kUserCodeSource);
        owed_ = 1;  // the program greets once it has taken over its standard input
    }

    Message nextMessage(const Progress& progress) {
        if (std::optional<Message> message = process_->receive(progress)) return std::move(*message);
        process_.reset();
        fail(ErrorKind::Io,
             "{} has ended, and may have said why on standard error. It must be Python 3.9 or later, with NumPy; "
             "--python names another",
             python_);
    }

    Reply receive(const Progress& progress) {
        const Message first = nextMessage(progress);
        Reply reply{nlohmann::json::parse(first.bytes)};
        while (std::ssize(reply.arrays) < first.number) reply.arrays.push_back(arrayIn(nextMessage({}).bytes));
        --owed_;
        return reply;
    }

    std::string python_;
    std::unique_ptr<ChildProcess> process_;
    int owed_ = 0;  // the replies that the process has still to give
};

}  // namespace

std::shared_ptr<UserCode> userCodeInProcessOf(const std::string& python) {
    return std::make_shared<UserCode>(std::make_shared<PythonProcess>(pythonProgram(python)));
}

}  // namespace ql

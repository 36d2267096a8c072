#include "core/user_code/user_code.h"

#include <mutex>

#include "core/support/code_reference.h"
#include "core/user_code/channel.h"

namespace ql {
namespace {

using Json = nlohmann::json;

Channel::Reply request(Channel& channel, const Json& fields, const std::vector<Tensor>& arrays,
                       const Progress& progress) {
    Channel::Reply reply = channel.call(fields.dump(-1, ' ', false, Json::error_handler_t::replace), arrays, progress);
    if (reply.fields.contains("refusal")) invalid("{}", reply.fields["refusal"].get<std::string>());
    for (size_t i = 0; i < reply.arrays.size(); ++i) reply.arrays[i].name = reply.fields.at("names").at(i);
    return reply;
}

std::string nameOf(const Path& reference) {
    return (isScriptReference(reference) ? std::filesystem::absolute(reference).lexically_normal() : reference)
        .string();
}

/// Figures come as text, since JSON has no infinity or NaN.
double figureIn(const Channel::Reply& reply) {
    return numberIn<double>(reply.fields.at("figure").get<std::string>()).value_or(NAN);
}

class PythonMetric final : public UserMetric {
public:
    PythonMetric(std::shared_ptr<Channel> channel, std::string name, const Progress& progress)
        : channel_(std::move(channel)), name_(std::move(name)) {
        const Json traits = call({{"do", "open metric"}}, {}, progress).fields;
        title = traits.at("title");
        isOfWholeSet = traits.at("of whole set");
        const std::set<std::string> taken = traits.at("takes");
        takesReference = taken.contains("reference");
        takesFeed = taken.contains("feed");
        tellsSetsApart = taken.contains("test");
    }

    Answer ask(const Question& question, const Progress& progress) override {
        Json fields{{"do", "ask"}, {"index", question.index}, {"name", question.name}, {"test", question.isOfTestSet}};
        std::vector<Tensor> arrays;
        for (const auto& [key, group] :
             {std::pair("outputs", &question.outputs), {"reference", &question.reference}, {"feed", &question.feed}}) {
            Json& names = fields[key] = Json::array();
            for (const auto& [name, tensor] : *group) {
                names.push_back(name);
                arrays.push_back(tensor);
            }
        }
        const Channel::Reply reply = call(std::move(fields), arrays, progress);
        if (!isOfWholeSet) return {figureIn(reply)};
        const auto kept = std::make_shared<Kept>(reply.fields.at("kept"), released_);
        return {0, {kept, &kept->number}};
    }

    double scoreOf(const std::vector<Answer>& answers, const Progress& progress) override {
        Json numbers = Json::array();
        for (const Answer& answer : answers) numbers.push_back(*static_cast<const int64_t*>(answer.kept.get()));
        return figureIn(call({{"do", "score"}, {"kept", numbers}}, {}, progress));
    }

private:
    /// The numbers of the collected values that are no longer needed. The next request tells the Python side.
    struct Released {
        std::mutex mutex;
        std::vector<int64_t> numbers;
    };

    struct Kept {
        Kept(int64_t own, std::shared_ptr<Released> list) : number(own), released(std::move(list)) {}
        ~Kept() {
            const std::scoped_lock lock(released->mutex);
            released->numbers.push_back(number);
        }
        Kept(const Kept&) = delete;
        Kept& operator=(const Kept&) = delete;

        int64_t number;
        std::shared_ptr<Released> released;
    };

    Channel::Reply call(Json fields, const std::vector<Tensor>& arrays, const Progress& progress) {
        fields["of"] = name_;
        {
            const std::scoped_lock lock(released_->mutex);
            fields["released"] = std::exchange(released_->numbers, {});
        }
        return request(*channel_, fields, arrays, progress);
    }

    std::shared_ptr<Channel> channel_;
    std::string name_;
    std::shared_ptr<Released> released_ = std::make_shared<Released>();
};

}  // namespace

/// The samples that have been read for one reference. They are in exactly one of the three containers.
struct UserCode::Source {
    size_t feeds() const { return spool ? spool->size() : held.size(); }

    std::vector<Array> stacked;
    std::vector<std::vector<Array>> held;  // feeds that the user's program keeps in memory anyway
    std::optional<FeedSpool> spool;
    bool isBorrowed = false;  // whether the arrays are the user's own, which the user may change between two jobs
    bool isComplete = false;
    size_t number = 0;  // differs for each source that is opened
};

void UserCode::allow(const Path& reference) {
    if (isScriptReference(reference)) allowed_.insert(nameOf(reference));
}

bool UserCode::isAllowed(const Path& reference) const {
    return !isScriptReference(reference) || allowed_.contains(nameOf(reference));
}

std::string UserCode::checkedName(const Path& reference) const {
    require(isAllowed(reference),
            "only the recipe names this Python code, and a recipe never runs code unasked. If you trust it, name it "
            "yourself, as with --metric or --more-data; `--metric auto` judges without it");
    if (isScriptReference(reference)) fileSize(fileOf(reference));  // throws if the file is missing
    return nameOf(reference);
}

void UserCode::forget(const Path& reference) {
    sources_.erase(nameOf(reference));
    metrics_.erase(nameOf(reference));
}

void UserCode::readOn(const std::string& name, Source& source, size_t limit, const Progress& progress) {
    while (!source.isComplete && (limit == 0 || source.feeds() < limit)) {
        progress.report("Reading the samples", source.feeds(), 0);
        Channel::Reply reply = request(*channel_, {{"do", "next feed"}, {"of", name}}, {}, progress);
        source.isComplete = !reply.fields.contains("names");
        if (source.isComplete) break;
        source.spool ? source.spool->add(reply.arrays) : source.held.push_back(std::move(reply.arrays));
    }
}

GivenArrays UserCode::arraysFor(const Path& reference, size_t limit, const Progress& progress) {
    const std::string name = checkedName(reference);
    // The source is out of the map while it is read, so that a stream which fails is never taken for a whole one.
    std::shared_ptr<Source> source = std::move(sources_[name]);
    if (!source || source->isBorrowed) {
        Channel::Reply reply = request(*channel_, {{"do", "open samples"}, {"of", name}}, {}, progress);
        source = std::make_shared<Source>(Source{.stacked = std::move(reply.arrays), .number = ++sourcesOpened_});
        source->isComplete = !source->stacked.empty();
        source->isBorrowed = channel_->sharesMemory() && reply.fields.at("lasts");
        if (!source->isComplete && !source->isBorrowed) source->spool.emplace();
    }
    readOn(name, *source, limit, progress);
    sources_[name] = source;

    GivenArrays given{source->stacked, source->feeds(),
                      [source](size_t feed) { return source->spool ? (*source->spool)[feed] : source->held[feed]; }};
    if (!source->isBorrowed) {
        given.key = [number = source->number](const Progress&) { return Key().with(std::to_string(number)); };
    } else {
        given.key = [source](const Progress& hashing) {
            Key key = keyOf(source->stacked, hashing);
            for (const std::vector<Array>& feed : source->held) key = key.with(keyOf(feed, hashing));
            return key;
        };
    }
    return given;
}

std::shared_ptr<UserMetric> UserCode::metricFor(const Path& reference, const Progress& progress) {
    return concerning(reference, [&] {
        const std::string name = checkedName(reference);
        std::shared_ptr<UserMetric>& metric = metrics_[name];
        if (!metric) metric = std::make_shared<PythonMetric>(channel_, name, progress);
        return metric;
    });
}

}  // namespace ql

#include "core/samples/sample_view.h"

namespace ql {

std::string markedText(const SampleView& view, std::string_view open, std::string_view close,
                       const std::function<std::string(std::string_view)>& escape) {
    const std::string_view words = view.words;
    std::string text;
    size_t done = 0;
    for (const auto& [start, end] : view.marks) {
        text += formatted("{}{}{}{}", escape(words.substr(done, start - done)), open,
                          escape(words.substr(start, end - start)), close);
        done = end;
    }
    return text + escape(words.substr(done));
}

}  // namespace ql

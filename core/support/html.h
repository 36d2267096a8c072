// Parts of a page that is one file, and runs no script.
#pragma once

#include <string>
#include <vector>

namespace ql::html {

/// Its title is `Quantlens` and the subject.
std::string page(std::string_view subject, const std::string& body);
/// Keeps a user's words from being taken for markup.
std::string escaped(std::string_view words);
/// The first row is the header.
std::string tableOf(const std::vector<std::vector<std::string>>& rows);

}  // namespace ql::html

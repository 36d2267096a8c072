// Building blocks for a self-contained HTML page that runs no script.
#pragma once

#include <string>
#include <vector>

namespace ql::html {

/// Wraps `body` in a complete page whose title is `Quantlens` followed by `subject`. Neither argument is escaped.
std::string page(std::string_view subject, const std::string& body);
/// Escapes text so that it cannot be taken for markup. Control characters become spaces.
std::string escaped(std::string_view words);
/// Returns an HTML table of the escaped cells. The first row is the header.
std::string tableOf(const std::vector<std::vector<std::string>>& rows);

}  // namespace ql::html

#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace ql {

using Json = nlohmann::ordered_json;

/// What a job found, as text for people and as JSON for programs.
struct Report {
    std::string text;
    Json json = Json::object();
    bool isUnmet = false;  // the work was done, but did not reach what was asked
};

/// Replaces the control characters, since names come from the model and must not be able to steer a terminal.
std::string printable(std::string words, bool keepsLines = true);

/// One line, whatever the names in it hold.
std::string line(const std::string& words);

/// Rows of cells in aligned columns, indented.
std::string table(const std::vector<std::vector<std::string>>& rows);

/// The first few names, and how many more there are.
std::string someOf(std::vector<std::string> names);

/// JSON has no infinity, so that becomes the text "inf" or "-inf".
Json numberJson(double number);

}  // namespace ql

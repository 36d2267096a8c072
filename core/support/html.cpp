#include "core/support/html.h"

#include "kernels/text.h"

namespace ql::html {
namespace {

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>Quantlens )";

constexpr std::string_view kStyle = R"(</title>
<style>
:root { color-scheme: light dark; --first: #4f8fdb; --second: #d96a00; --line: #8885 }
body { font: 14px/1.45 system-ui, sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: 2px 8px; border-bottom: 1px solid var(--line); text-align: right }
td:nth-child(-n+2), th:nth-child(-n+2) { text-align: left; overflow-wrap: anywhere }
figure { display: inline-block; width: 340px; margin: 0 16px 16px 0; vertical-align: top; overflow-wrap: anywhere }
svg { width: 100% } svg text { font-size: 11px; fill: currentColor } svg line { stroke: var(--line) }
polyline { fill: none; stroke-width: 1.5 } .first { color: var(--first) } .second { color: var(--second) }
polyline, circle { stroke: currentColor } circle { fill: currentColor }
rect { fill: currentColor; opacity: 0.3 } rect:empty { pointer-events: none } .range { color: #1a9a6c } .limit { color: #d33 }
.samples td, .samples th { text-align: left; vertical-align: top } img { display: block; max-width: 160px; min-width: 80px }
.overlay { position: relative; width: fit-content; overflow: hidden } .overlay img { max-width: 320px; min-width: 200px }
.overlay div { position: absolute; box-sizing: border-box; border: 2px solid var(--first); font: 11px/1.2 system-ui, sans-serif }
.overlay span { position: absolute; padding: 0 2px; white-space: nowrap; color: white; background: #000a }
.overlay .changed { border: 2px dashed #ff8c1a }
.samples td { min-width: 7em }
pre { white-space: pre-wrap } small { opacity: 0.7 }
</style>
)";

}  // namespace

std::string page(std::string_view subject, const std::string& body) {
    return formatted("{}{}{}{}</html>\n", kHead, subject, kStyle, body);
}

std::string escaped(std::string_view words) {
    std::string safe;
    for (const char c : words)
        safe += std::string_view("<>&\"'").find(c) != std::string_view::npos
                    ? formatted("&#{};", static_cast<int>(c))
                    : std::string(1, static_cast<unsigned char>(c) < ' ' ? ' ' : c);
    return safe;
}

std::string tableOf(const std::vector<std::vector<std::string>>& rows) {
    std::string html = "<table>\n";
    for (const std::vector<std::string>& row : rows) {
        html += "<tr>";
        for (const std::string& cell : row)
            html += formatted("{}{}", &row == rows.data() ? "<th>" : "<td>", escaped(cell));
        html += "\n";
    }
    return html + "</table>\n";
}

}  // namespace ql::html

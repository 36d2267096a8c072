#include "core/analysis/evaluation_html.h"

#include <ranges>

#include "core/samples/picture.h"
#include "core/support/html.h"
#include "core/text/unicode.h"

namespace ql {
namespace {

using html::escaped;

std::string exhibitHtml(const Exhibit& exhibit) {
    return text(exhibit.picture.valid() ? text("<img alt=\"\" src=\"", pictureAddress(exhibit.picture), "\">") : "",
                escaped(shortened(exhibit.words, 400)));
}

std::string worstHtml(const std::vector<AnsweredSample>& worst) {
    if (worst.empty()) return {};
    const bool hasLabels = !worst.front().label.empty();
    std::string page = text("<h2>The worst samples</h2>\n<table class=samples>\n<tr><th>sample",
                            hasLabels ? "<th>label" : "", "<th>FP32<th>quantized<th>\n");
    for (const auto& [name, sample, label, answers] : worst)
        page += text("<tr><td>", exhibitHtml(sample), " <small>", escaped(fileNameOf(name)), "</small>",
                     hasLabels ? "<td>" + escaped(label) : "", "<td>", exhibitHtml(answers.reference), "<td>",
                     exhibitHtml(answers.other), "<td>", escaped(answers.figure), "\n");
    return page + "</table>\n";
}

std::string recipeHtml(Recipe recipe) {
    for (const auto& [key, path] : recipe.paths()) *path = fileNameOf(*path);
    std::string page = "<h2>The recipe</h2>\n<pre>";
    const std::string json = recipeText(recipe);
    for (const auto line : std::views::split(json, '\n'))
        page += escaped(std::string_view(line.begin(), line.end())) + "\n";
    return page + "</pre>\n";
}

}  // namespace

std::string accuracyHtml(const Evaluation* evaluation, const Recipe* recipe) {
    std::string page;
    if (evaluation != nullptr) {
        page += text("<h2>Accuracy on ", escaped(evaluation->setText()), "</h2>\n",
                     html::tableOf(evaluation->rows("quantized")), "<p>", escaped(evaluation->method),
                     ". An interval that spans 0 means that these samples cannot tell the two apart.</p>\n");
        for (const Finding& finding : evaluation->findings)
            page += text("<p><b>Finding:</b> ", escaped(finding.sentence), "</p>\n");
        page += worstHtml(evaluation->worst);
    }
    return page + (recipe != nullptr ? recipeHtml(*recipe) : "");
}

std::string evaluationPage(const Evaluation& evaluation, const Recipe& recipe) {
    return html::page("accuracy", text("<h1>", escaped(fileNameOf(recipe.model)),
                                       "</h1>\n<p>As Quantlens's preview of the export runs it.</p>\n",
                                       accuracyHtml(&evaluation, &recipe)));
}

std::string verificationPage(const Verification& result, const Path& exported, const Recipe* recipe) {
    std::string page =
        text("<h1>", escaped(fileNameOf(exported)), " in ", titleOf(result.runtime), "</h1>\n<table class=samples>\n");
    for (const auto& [title, figures] : result.summary())
        page += text("<tr><th>", escaped(title), "<td>", escaped(figures), "\n");
    page += "</table>\n";
    for (const std::string& remark : result.remarks()) page += text("<p>", escaped(remark), "</p>\n");
    return html::page("verification", text(page, accuracyHtml(&result.evaluation, recipe),
                                           "<h2>Time for each layer, on the first feed</h2>\n",
                                           html::tableOf(timeTable(result.layers))));
}

}  // namespace ql

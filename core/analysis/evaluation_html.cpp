#include "core/analysis/evaluation_html.h"

#include <ranges>

#include "core/samples/picture.h"
#include "core/support/html.h"
#include "core/text/unicode.h"

namespace ql {
namespace {

using html::escaped;

std::string pictureHtml(const SampleView& exhibit) {
    if (!exhibit.picture.valid()) return {};
    std::string picture = formatted(R"(<img alt="" src="{}">)", pictureAddress(exhibit.picture));
    if (!exhibit.liesOnSample) return picture;
    std::string boxes;
    for (const ShownBox& box : exhibit.boxes | std::views::reverse)  // the likeliest goes on top
        boxes += formatted(
            R"(<div class="{}" style="left:{:.1f}%;top:{:.1f}%;width:{:.1f}%;height:{:.1f}%"><span>{}</span></div>)",
            box.isInBothRuns ? "kept" : "changed", 100 * box.left, 100 * box.top, 100 * (box.right - box.left),
            100 * (box.bottom - box.top), escaped(box.caption));
    return formatted("<div class=overlay>{}{}</div>", picture, boxes);
}

std::string exhibitHtml(const SampleView& exhibit) {
    return pictureHtml(exhibit) + (exhibit.marks.empty() ? escaped(shortened(exhibit.words, 400))
                                                         : markedText(exhibit, "<mark>", "</mark>", escaped));
}

std::string worstHtml(const std::vector<AnsweredSample>& worst) {
    if (worst.empty()) return {};
    const bool hasLabels = !std::ranges::all_of(worst, &std::string::empty, &AnsweredSample::label);
    std::string page =
        formatted("<h2>The worst samples</h2>\n<table class=samples>\n<tr><th>sample{}<th>FP32<th>quantized<th>\n",
                  hasLabels ? "<th>label" : "");
    for (const auto& [name, sample, label, answers] : worst)
        page += formatted("<tr><td>{} <small>{}</small>{}<td>{}<td>{}<td>{}\n", exhibitHtml(sample),
                          escaped(fileNameOf(name)), hasLabels ? "<td>" + escaped(label) : "",
                          exhibitHtml(answers.reference), exhibitHtml(answers.other), escaped(answers.figure));
    page += "</table>\n";
    if (std::ranges::any_of(worst, [](const AnsweredSample& each) {
            return !each.answers.reference.boxes.empty() || !each.answers.other.boxes.empty();
        }))
        page += "<p>A blue box is in both runs. An orange, dashed one is in that run alone.</p>\n";
    return page;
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
        page += formatted(
            "<h2>Accuracy on {}</h2>\n{}<p>{}. An interval that spans 0 means that these samples cannot tell the two "
            "apart.</p>\n",
            escaped(evaluation->setText()), html::tableOf(evaluation->rows("quantized")), escaped(evaluation->method));
        for (const Finding& finding : evaluation->findings)
            page += formatted("<p><b>Finding:</b> {}</p>\n", escaped(finding.sentence));
        page += worstHtml(evaluation->worst);
    }
    return page + (recipe != nullptr ? recipeHtml(*recipe) : "");
}

std::string evaluationPage(const Evaluation& evaluation, const Recipe& recipe) {
    return html::page("accuracy",
                      formatted("<h1>{}</h1>\n<p>As Quantlens's preview of the export runs it.</p>\n{}",
                                escaped(fileNameOf(recipe.data.model)), accuracyHtml(&evaluation, &recipe)));
}

std::string verificationPage(const Verification& result, const Path& exported, const Recipe* recipe) {
    std::string page =
        formatted("<h1>{} in {}</h1>\n<table class=samples>\n", escaped(fileNameOf(exported)), titleOf(result.runtime));
    for (const auto& [title, figures] : result.summary())
        page += formatted("<tr><th>{}<td>{}\n", escaped(title), escaped(figures));
    page += "</table>\n";
    for (const std::string& remark : result.remarks()) page += formatted("<p>{}</p>\n", escaped(remark));
    return html::page("verification",
                      formatted("{}{}<h2>Time for each layer, on the first feed</h2>\n{}", page,
                                accuracyHtml(&result.evaluation, recipe), html::tableOf(timeTable(result.layers))));
}

}  // namespace ql

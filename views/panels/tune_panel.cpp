#include "views/panels/tune_panel.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QDoubleSpinBox>
#include <QLabel>
#include <QToolButton>

#include "views/controls.h"
#include "views/plots/plot.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql {
namespace {

struct GoalForm {
    const char *title, *unit;
    double usual, greatest;
    int decimals = 1;
};
constexpr std::array<GoalForm, 5> kGoals{{{"Output SQNR at least", " dB", 35, 150},
                                          {"Top-1 agrees at least", " %", 99, 100},
                                          {"Accuracy drops at most", " points", 1, 100},
                                          {"KL divergence at most", " nats", 0.02, 10, 4},
                                          {"File size at most", " MB", 100, 1e6, 2}}};

constexpr GoalForm kUserGoal{"Your metric drops at most", "", 0.01, 1e6, 5};

constexpr std::array<const char*, kCostNames.size()> kCostAxes{"estimated time, of FP32's", "size, of FP32's",
                                                               "measured layers' time, of FP32's"};

QString resultOf(const Tuning& tuning) {
    if (!tuning.best) return QString("No result yet, after %1 trials.").arg(tuning.trials);
    const Trial& best = *tuning.best;
    QStringList lines{qt(tuning.verdictSentence() + "."),
                      qt(countText(std::ssize(best.excluded), "node") + " kept in higher precision, and ") +
                          shareText(best.share) + " of the MACs in " + precisionText(best.recipe.base) + ".",
                      "In the search: " + scoreText(best.score)};
    if (tuning.options.cost == Cost::Measured) lines.insert(1, qt(tuning.speedSentence() + "."));
    if (tuning.heldOut) lines << "Held out: " + scoreText(tuning.heldOut->score);
    if (tuning.tested) lines << "On the test set: " + scoreText(tuning.tested->score);
    if (tuning.recoveryBefore) lines << qt(formatted("Recovery is now {}.", nameOf(best.recipe.recovery)));
    if (tuning.methodBefore) lines << qt(formatted("Ranges are now by {}.", nameOf(best.recipe.calibration.method)));
    for (const RangeChange& change : tuning.ranges)
        lines << QString("%1: %2 to %3")
                     .arg(qt("Range of " + change.tensor), numberText(change.after.low), numberText(change.after.high));
    if (tuning.options.cost == Cost::Time && best.cost > 1) lines << "Its conversions may make it slower than FP32.";
    return lines.join('\n');
}

}  // namespace

TunePanel::TunePanel()
    : goal_(new QComboBox),
      cost_(new QComboBox),
      limit_(new QDoubleSpinBox),
      start_(textButton("Search", "tune", this, [this] { start(); })),
      result_(plainLabel({}, true)),
      frontier_(new Plot("frontier")) {
    for (const GoalForm& form : kGoals) goal_->addItem(form.title);
    cost_->addItems({"least time", "least size"});
    for (const std::string_view runtime : kRuntimeTitles) cost_->addItem(qt(formatted("fastest in {}", runtime)));
    cost_->setObjectName("cost");
    cost_->setToolTip("Least time is an estimate. A runtime measures the layers, and then the result against FP32.");
    goal_->setObjectName("goal");
    goal_->setAccessibleName("Goal");
    cost_->setAccessibleName("Cost");
    limit_->setObjectName("limit");
    limit_->setAccessibleName("Limit");
    result_->setObjectName("tuneResult");
    result_->setAlignment(Qt::AlignTop);
    result_->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);

    auto* goal = new QHBoxLayout;
    for (QWidget* widget : std::array<QWidget*, 4>{goal_, limit_, cost_, start_}) goal->addWidget(widget);
    constexpr int kInRow = 5;
    auto* precisions = new QGridLayout;
    for (size_t i = 0; i < allowed_.size(); ++i) {
        const auto precision = static_cast<Precision>(i);
        precisions->addWidget(allowed_[i] = new QCheckBox(precisionText(precision)), static_cast<int>(i) / kInRow,
                              static_cast<int>(i) % kInRow);
        connect(allowed_[i], &QCheckBox::clicked, this, [this] { hasChosenPrecisions_ = true; });
    }
    formGoal(0);
    precisions->addWidget(iconButton(Icon::Save, "saveFrontier", "Save the plot…", this,
                                     [this] { emit fileOffered(frontier_->offer(".frontier")); }),
                          1, kInRow - 1, Qt::AlignRight);
    auto* left = new QVBoxLayout;
    left->addLayout(goal);
    left->addLayout(precisions);
    left->addWidget(result_, 1);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(6, 4, 8, 2);
    row->addLayout(left);
    row->addWidget(frontier_, 1);
    connect(goal_, &QComboBox::currentIndexChanged, this, &TunePanel::formGoal);
    connect(limit_, &QDoubleSpinBox::returnPressed, start_, &QToolButton::click);
    connect(frontier_, &Plot::pointChosen, this, [this](int series, int point) {
        if (series == 0) emit recipeChosen(Recipe(snapshot().tuning->frontier[point].recipe));
    });
}

void TunePanel::formGoal(int index) {
    const bool isSize = static_cast<Goal::Kind>(index) == Goal::Kind::Size;
    cost_->setEnabled(!isSize);
    const bool isDrop = static_cast<Goal::Kind>(index) == Goal::Kind::Drop;
    const GoalForm& form = isDrop && leading_ == kUserGoal.title ? kUserGoal : kGoals[index];
    limit_->setDecimals(form.decimals);
    limit_->setRange(index >= static_cast<int>(Goal::Kind::Divergence) ? std::pow(10, -form.decimals) : 0,
                     form.greatest);
    limit_->setSuffix(form.unit);
    limit_->setValue(form.usual);
    for (size_t i = 0; i < allowed_.size() && !hasChosenPrecisions_; ++i) {
        const auto precision = static_cast<Precision>(i);
        allowed_[i]->setChecked(precision == Precision::Fp32 ||
                                (isSize ? isWeightOnly(precision) : precision == Precision::Int8));
    }
}

void TunePanel::start() {
    constexpr int kFirstRuntime = static_cast<int>(Cost::Measured);
    TuneOptions options{{static_cast<Goal::Kind>(goal_->currentIndex()), limit_->value()},
                        {},
                        static_cast<Cost>(std::min(cost_->currentIndex(), kFirstRuntime))};
    options.runtime.kind = static_cast<Runtime>(std::max(cost_->currentIndex() - kFirstRuntime, 0));
    for (size_t i = 0; i < allowed_.size(); ++i)
        if (allowed_[i]->isChecked() && !allowed_[i]->isHidden()) options.allowed.push_back(static_cast<Precision>(i));
    emit tuningWanted(options);
}

void TunePanel::refresh(Change change) {
    for (size_t i = 0; i < allowed_.size(); ++i) allowed_[i]->setVisible(snapshot().offers(static_cast<Precision>(i)));
    if (!change.snapshot) return;
    QString leading = snapshot().taskMetric.empty() ? "" : "The " + qt(snapshot().taskMetric) + " drops at most";
    if (!snapshot().recipe.task.userMetric.empty()) leading = kUserGoal.title;
    if ((std::exchange(leading_, leading) != leading || change.model) && snapshot().open) {
        constexpr int kDrop = static_cast<int>(Goal::Kind::Drop);
        const Goal::Kind usual = Roles(snapshot().model()).logits ? Goal::Kind::Divergence : Goal::Kind::Sqnr;
        goal_->setItemText(kDrop, leading.isEmpty() ? kGoals[kDrop].title : leading);
        const bool wasDrop = goal_->currentIndex() == kDrop;
        goal_->setCurrentIndex(leading.isEmpty() ? static_cast<int>(usual) : kDrop);
        if (wasDrop && !leading.isEmpty()) formGoal(kDrop);
    }
    const Tuning* tuning = snapshot().tuning.get();
    start_->setEnabled(snapshot().canMeasure());
    result_->setForegroundRole(tuning != nullptr && tuning->best ? QPalette::WindowText : QPalette::PlaceholderText);
    result_->setText(tuning != nullptr         ? resultOf(*tuning)
                     : snapshot().canMeasure() ? "Search for the cheapest recipe that meets the goal. Nodes that you "
                                                 "have set stay as they are. Click a point to apply its recipe."
                                               : "Choose samples and Run first.");
    tuning != nullptr ? plotFrontier(*tuning) : frontier_->setContent({{"cost"}, {"quality"}});
}

void TunePanel::plotFrontier(const Tuning& tuning) {
    using Style = Plot::Series::Style;
    const Goal& goal = tuning.options.goal;
    const bool isSize = goal.kind == Goal::Kind::Size;  // whose points show the leading figure
    const bool isOfTokens = !tuning.frontier.empty() && tuning.frontier[0].score.isOfTokens;
    const Goal::Kind leading = isOfTokens ? Goal::Kind::Divergence : Goal::Kind::Sqnr;
    const QString unit =
        goal.isOfUserMetric ? " drop in your metric" : kGoals[static_cast<size_t>(isSize ? leading : goal.kind)].unit;
    Plot::Content content{
        {kCostAxes[static_cast<size_t>(tuning.options.cost)],
         false,
         {},
         [](double share) { return numberText(100 * share) + "%"; }},
        {unit.trimmed()},
        {{"frontier", theme().baseline,
          tuning.frontier.empty() || tuning.frontier.back().cost > 1 ? Style::Dots : Style::LineAndDots},
         {"applied", theme().text, Style::Rings},
         {"goal", theme().range, Style::Guide}}};
    const auto pointOf = [&](const Trial& trial) {
        return QPointF(trial.cost,
                       std::clamp(goal.figureOf(trial.score), -100.0, isSize ? 80 : std::max(goal.limit + 20, 60.0)));
    };
    const auto isApplied = [&](const Trial& trial) { return trial.recipe.makesSameChoices(snapshot().recipe); };
    for (const Trial& trial : tuning.frontier) {
        content.series[0].points << pointOf(trial);
        if (isApplied(trial)) content.series[1].points = {pointOf(trial)};
    }
    if (tuning.best && isApplied(*tuning.best)) content.series[1].points = {pointOf(*tuning.best)};
    if (!tuning.frontier.empty() && !isSize)
        content.series[2].points = {{tuning.frontier.front().cost, goal.limit},
                                    {tuning.frontier.back().cost, goal.limit}};
    content.title = "Tune's frontier";
    content.describe = [held = snapshot().tuning, unit](int series, int point) {
        if (series > 0) return QString("the recipe now");
        const Trial& trial = held->frontier[point];
        return QString("%1%2 with %3 excluded; click to apply")
            .arg(numberText(held->options.goal.figureOf(trial.score)), unit)
            .arg(trial.excluded.size());
    };
    frontier_->setContent(std::move(content));
}

}  // namespace ql

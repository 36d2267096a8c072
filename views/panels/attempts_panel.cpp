#include "views/panels/attempts_panel.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QHeaderView>
#include <QInputDialog>
#include <QLabel>
#include <QSplitter>
#include <QStackedWidget>
#include <QToolButton>

#include "core/analysis/attempts_report.h"
#include "views/controls.h"
#include "views/picture_file.h"
#include "views/plots/attempts_plot.h"
#include "views/tables/table_parts.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql {
namespace {

constexpr std::array kCosts{Cost::Size, Cost::Time, Cost::Measured};
constexpr int kAccuracyColumn = 5;
constexpr int kUserMetricColumn = 6;
constexpr int kTimeColumn = 9;

std::optional<double> figureOf(const std::optional<Quality>& quality) {
    return quality ? std::optional(quality->figure()) : std::nullopt;
}

std::optional<double> userMetricOf(const Attempt& attempt) {
    const std::optional<Estimate> custom = attempt.quality.value_or(Quality()).custom;
    return custom ? std::optional(custom->value) : std::nullopt;
}

}  // namespace

AttemptsPanel::AttemptsPanel()
    : explore_(textButton("Explore", "explore", this, [this] { emit explorationWanted(); })),
      adopt_(textButton("Go back to it", "adopt", this, [this] { adopt(chosen_.back()); })),
      rename_(textButton("Name…", "rename", this, [this] { rename(); })),
      save_(
          iconButton(Icon::Save, "saveAttempts", "Save the report, the table or the plot…", this, [this] { save(); })),
      grounds_(elidingLabel()),
      cost_(new QComboBox),
      table_(new RowsView("attempts", columns())),
      differences_(new RowsView("differences", changeColumns())),
      plot_(new Plot("attemptsPlot")),
      pages_(new QStackedWidget) {
    explore_->setToolTip(
        "Try the precisions, range methods and recovery that the target allows. Cancel keeps what is done.");
    grounds_->setObjectName("grounds");
    grounds_->setForegroundRole(QPalette::PlaceholderText);
    cost_->setObjectName("attemptsCost");
    cost_->setAccessibleName("Cost");
    cost_->addItems({"against size", "against estimated time", "against measured time"});
    table_->setHint("Each recipe that you measure is kept here. Explore tries the likely ones by itself.");
    table_->horizontalHeader()->setStretchLastSection(false);
    differences_->setSelectionMode(QAbstractItemView::NoSelection);
    differences_->setHint("Their rules differ only in their order.");
    pages_->addWidget(plot_);
    pages_->addWidget(differences_);
    pages_->setContentsMargins(4, 2, 8, 0);
    auto* split = new QSplitter;
    split->addWidget(table_);
    split->addWidget(pages_);
    split->setSizes({790, 220});

    QBoxLayout* column = panelColumn(this, controlRow({explore_, adopt_, rename_, grounds_, cost_, save_}, grounds_));
    column->addWidget(split, 1);
    connect(cost_, &QComboBox::currentIndexChanged, this, &AttemptsPanel::showDetail);
    connect(table_, &RowsView::itemsChosen, this, [this](const std::vector<int>& items) {
        chosen_ = items;
        showDetail();
    });
    connect(table_, &RowsView::activated, this,
            [this](const QModelIndex& index) { adopt(table_->rows().items()[index.row()]); });
    connect(plot_, &Plot::pointChosen, this, [this](int series, int point) { adopt(plotted_[series][point]); });
}

QVariant AttemptsPanel::lookOf(int item, int role) const {
    QFont bold = font();
    bold.setBold(true);
    if (role == Qt::FontRole && item == current_) return bold;
    return role == Qt::ForegroundRole && attemptAt(item).basis != basis_ ? theme().faint : QVariant();
}

std::optional<double> AttemptsPanel::accuracyOf(int item) const {
    const Attempt& each = attemptAt(item);
    return (snapshot().recipe.data.testSamples.empty() ? each.quality : each.unseen).value_or(Quality()).accuracy;
}

std::vector<RowsModel::Column> AttemptsPanel::columns() {
    const auto look = std::bind_front(&AttemptsPanel::lookOf, this);
    const auto format = [this](double value) { return isOfTokens_ ? "KL " + klText(value) : sqnrText(value); };
    const auto changeLook = [=, this](int item, int role) {
        return role == Qt::DecorationRole ? precisionColour(attemptAt(item).recipe.base) : look(item, role);
    };
    return {
        {"",
         6,
         [this](int item) { return QString::number(item + 1) + (best_.contains(item) ? " ★" : ""); },
         {},
         {},
         "A star marks a best trade-off: no other attempt is both better and smaller, or better and faster",
         look},
        {"What changed",
         27,
         [this](int item) { return changeTexts_[item]; },
         {},
         {},
         "Choose two to see all that they differ in",
         changeLook,
         false,
         Qt::ElideMiddle},
        {"Quality",
         9,
         {},
         [=, this](int item) { return figureOf(attemptAt(item).quality); },
         format,
         "Against FP32, on the samples. Grey figures are from other samples, or another file",
         look},
        {"  Change",
         9,
         [this](int item) { return "  " + qt(snapshot().history->gainOf(item)); },
         {},
         {},
         "Against the attempt that it was made from",
         look},
        {"Size",
         10,
         {},
         [this](int item) { return attemptAt(item).costIn(Cost::Size); },
         [](double bytes) { return qt(byteText(std::llround(bytes))); },
         "Of the export",
         look},
        {"Accuracy",
         10,
         {},
         std::bind_front(&AttemptsPanel::accuracyOf, this),
         shareText,
         "Top-1 accuracy on the test set, or without one, on the samples",
         look},
        {"Metric",
         12,
         {},
         [this](int item) { return userMetricOf(attemptAt(item)); },
         numberText,
         "Your own metric, or else a detector's mAP or box agreement, on the samples",
         look},
        {"Unseen", 22, [this](int item) { return qt(attemptAt(item).unseenText()); },
         [=, this](int item) { return attemptAt(item).unseenChange ? std::nullopt : figureOf(attemptAt(item).unseen); },
         format,
         "On the test set. Without one, how the held-out samples change when only the others calibrate, with the 95% "
         "interval",
         look},
        {"MACs",
         8,
         {},
         [this](int item) { return attemptAt(item).share; },
         shareText,
         "The share that is not in FP32",
         look},
        {"Time",
         9,
         {},
         [this](int item) { return attemptAt(item).costIn(Cost::Measured); },
         millisecondsText,
         "For one sample, in the runtime that verified its export",
         look}};
}

std::vector<RowsModel::Column> AttemptsPanel::changeColumns() {
    const auto side = [this](std::string RecipeChange::* which) {
        return [=, this](int item) { return (changes_[item].*which).empty() ? "–" : qt(changes_[item].*which); };
    };
    return {{"They differ in", 22, side(&RecipeChange::subject)},
            {"Earlier", 10, side(&RecipeChange::before)},
            {"Later", 10, side(&RecipeChange::after)}};
}

QString AttemptsPanel::changesOf(int item) const {
    const Attempt& each = attemptAt(item);
    const QString name = each.name.empty() ? "" : "“" + qt(each.name) + "” ";
    if (each.parent < 0) return name + qt(summaryOf(each, naming_));
    return name + (each.parent == item - 1 ? "" : QString("As #%1, but ").arg(each.parent + 1)) +
           qt(changeText(changesBetween(attemptAt(each.parent).recipe, each.recipe, naming_)));
}

void AttemptsPanel::refresh(Change change) {
    if (!change.snapshot) return;
    const History& history = *snapshot().history;
    const int count = static_cast<int>(history.attempts.size());
    if (change.model) naming_ = snapshot().open->naming();
    if (change.model) chosen_.clear();
    if (std::exchange(shown_, snapshot().history) != snapshot().history || change.model) {
        changeTexts_.clear();
        for (int item = 0; item < count; ++item) changeTexts_.push_back(changesOf(item));
    }
    basis_ = snapshot().basis();
    best_ = history.bestTradeOffs(basis_);
    isOfTokens_ = std::ranges::any_of(history.attempts,
                                      [](const Attempt& each) { return each.quality && each.quality->isOfTokens; });
    table_->rows().setCount(count);
    table_->setColumnHidden(kAccuracyColumn, std::ranges::none_of(history.attempts, [](const Attempt& each) {
                                return each.quality.value_or(Quality()).accuracy ||
                                       each.unseen.value_or(Quality()).accuracy;
                            }));
    table_->setColumnHidden(kUserMetricColumn, std::ranges::none_of(history.attempts, [](const Attempt& each) {
                                return userMetricOf(each).has_value();
                            }));
    table_->setColumnHidden(kTimeColumn, std::ranges::none_of(history.attempts, [](const Attempt& each) {
                                return each.timing.has_value();
                            }));
    if (const int now = history.find(snapshot().recipe); std::exchange(current_, now) != now && now >= 0)
        chosen_ = {now};
    table_->markItems(chosen_);
    explore_->setEnabled(snapshot().canMeasure());
    save_->setEnabled(count > 0);
    grounds_->setText(snapshot().canMeasure() ? qt(describeEvidence(snapshot().recipe, snapshot().run->records->feeds))
                      : snapshot().isRunning  ? ""
                                              : "Choose samples and Run first.");
    grounds_->setToolTip(plainTooltip(grounds_->text()));
    showDetail();
}

void AttemptsPanel::showDetail() {
    if (!snapshot().open) return;
    adopt_->setEnabled(chosen_.size() == 1 && chosen_[0] != current_);
    rename_->setEnabled(chosen_.size() == 1);
    pages_->setCurrentIndex(chosen_.size() == 2 ? 1 : 0);
    if (chosen_.size() == 2) {
        differences_->rows().setCount(0);
        changes_ = changesBetween(attemptAt(std::ranges::min(chosen_)).recipe,
                                  attemptAt(std::ranges::max(chosen_)).recipe, naming_);
        differences_->rows().setCount(static_cast<int>(changes_.size()));
    }
    AttemptsPlot plot(snapshot(), kCosts[cost_->currentIndex()], naming_);
    plotted_ = std::move(plot.attempts);
    plot_->setContent(std::move(plot.content));
}

void AttemptsPanel::adopt(int item) { emit recipeChosen(Recipe(attemptAt(item).recipe)); }

void AttemptsPanel::rename() {
    const int item = chosen_.back();
    auto* dialog = new QInputDialog(this);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle("Name the Attempt");
    dialog->setLabelText(QString("A name for attempt %1").arg(item + 1));
    dialog->setTextValue(qt(attemptAt(item).name));
    connect(dialog, &QInputDialog::textValueSelected, this,
            [this, item](const QString& name) { emit nameChosen(item, name.simplified()); });
    dialog->open();
}

void AttemptsPanel::save() {
    const auto prepare = [this](const QString& path) -> std::function<std::string()> {
        if (path.endsWith(".csv", Qt::CaseInsensitive)) return [bytes = table_->rows().csv()] { return bytes; };
        if (isPicture(path)) return plot_->offer({}).prepare(path);
        return [history = snapshot().history, basis = basis_, model = snapshot().recipe.data.model,
                grounds = grounds_->text().toStdString()] { return historyPage(*history, basis, model, grounds); };
    };
    emit fileOffered({"Save Attempts", ".attempts.html",
                      "The report (*.html);;The table (*.csv);;The plot's picture (*.png);;The plot's drawing (*.svg)",
                      prepare});
}

}  // namespace ql

// Times the real window at 1920×1080, and prints JSON.
//
//     window-bench graph MODEL            opening, flattening, frames, and the longest stall of the window's thread
//     window-bench edits MODEL SAMPLES    from an edit to its first figure, and a change of method
//     window-bench session RECIPE         the same for a language model, and the longest stall in any panel
#include <QAbstractButton>
#include <QAction>
#include <QApplication>
#include <QComboBox>
#include <QElapsedTimer>
#include <QJsonDocument>
#include <QJsonObject>
#include <QKeyEvent>
#include <QLineEdit>
#include <QTabBar>
#include <QTableView>
#include <QTemporaryDir>
#include <QThread>
#include <iostream>

#include "app/gui/main_window.h"
#include "core/model/operators.h"
#include "core/quant/recipe/edits.h"
#include "views/graph/graph_view.h"

namespace ql {
namespace {

double millisecondsOf(const std::function<void()>& work) {
    QElapsedTimer timer;
    timer.start();
    work();
    return static_cast<double>(timer.nsecsElapsed()) / 1e6;
}

double quantile(std::vector<double> values, double share) {
    std::ranges::sort(values);
    return values[static_cast<size_t>(share * static_cast<double>(values.size() - 1))];
}

class Driver {
public:
    Driver() {
        window_.resize(1920, 1080);
        window_.show();
        QApplication::processEvents();
        QObject::connect(&window_.document(), &Document::failed,
                         [](const QString& message) { qFatal("%s", qPrintable(message)); });
    }

    QJsonObject graph(const QString& model) {
        const auto isDrawn = [&] { return view().scene() != nullptr; };
        QJsonObject result{{"open_ms", perform("open", [&] { window_.document().open(model); }, isDrawn)}};
        perform("open", [] {});
        auto* blocks = window_.findChild<QAction*>("Fold Scopes into Blocks");
        result["flatten_ms"] = blocks->isChecked() ? perform("flatten", [&] { blocks->trigger(); }) : 0;
        result["layout_ms"] = millisecondsOf([&] { Scene(view().scene()->open, {}, view().font()); });
        result["boxes"] = view().scene()->boxCount();
        result["frame_ms"] = worstFrames();
        act();
        perform("run", [&] { window_.document().chooseSamples("random:2", true); });
        result["overview_frame_ms"] = browseDistributions();
        result["stall_ms"] = stall_;
        result["stall_in"] = stallIn_;
        return result;
    }

    QJsonObject edits(const QString& model, const QString& samples) {
        Document& document = window_.document();
        const Snapshot& now = document.snapshot();
        perform("open", [&] { document.open(model, samples); });
        const auto hasFigure = [&] { return now.score && !now.isScoreStale; };
        const auto isQuantized = [&] { return now.plan()->recipe == now.recipe; };
        perform("INT8", [&] { document.setFormat(Precision::Int8); }, hasFigure);
        std::vector<double> times;
        for (size_t i = 0; const NodeId id : now.open->layers) {
            if (!isConvOrMatMul(now.model()[id]) || i++ % 4 != 0) continue;
            document.select(Selection::of({id}, *now.open));
            times.push_back(perform("edit", [&] { document.setFormat(Precision::Fp32); }, hasFigure));
        }
        perform("INT8", [&] { document.edit("INT8", {Precision::Int8}); }, hasFigure);
        double slowest = 0;
        for (const Method method : {Method::Percentile, Method::Entropy, Method::MinMax, Method::Mse})
            slowest = std::max(
                slowest,
                perform(
                    "method", [&] { document.edit("Change Method", withMethod(document.snapshot().recipe, method)); },
                    isQuantized));
        return {{"edit_ms", quantile(times, 0.5)}, {"slowest_edit_ms", quantile(times, 1)}, {"method_ms", slowest}};
    }

    /// The recipe names the model and its samples, and leaves it in FP32.
    QJsonObject session(const QString& recipe) {
        Document& document = window_.document();
        const Snapshot& now = document.snapshot();
        const auto hasFigure = [&] { return now.score && !now.isScoreStale; };
        const auto isSettled = [&] { return hasFigure() && !now.plan()->isPending; };
        perform("open", [&] { document.open(recipe); });
        perform("run", [&] { document.run(); });
        QJsonObject result;
        for (const Precision base : {Precision::W4, Precision::W8, Precision::Int8}) {
            const QString name = qt(nameOf(base));
            document.select({});
            result[name + "_ms"] = perform(name, [&] { document.setFormat(base); }, hasFigure);
            perform(name, [] {}, isSettled);
            std::vector<double> times;
            for (size_t i = 0; const NodeId id : now.open->layers) {
                if (now.open->leafOf(id).empty() || !isConvOrMatMul(now.model()[id]) || i++ % 50 != 0) continue;
                perform("select", [&] { document.select(Selection::of({id}, *now.open)); }, [] { return true; });
                times.push_back(perform("edit", [&] { document.setFormat(Precision::Fp32); }, hasFigure));
            }
            result[name + "_edit_ms"] = quantile(times, 0.5);
            result[name + "_slowest_edit_ms"] = quantile(times, 1);
        }
        perform("settle", [] {});
        for (QAbstractButton* button : window_.findChildren<QAbstractButton*>(QRegularExpression("^show[A-Z]")))
            if (button->isVisible()) perform(button->objectName(), [&] { button->click(); });
        browseDistributions();
        auto* tabs = window_.findChild<QTabBar*>("tensorTabs");
        const NodeId last = now.open->layers.back();
        for (const TensorId tensor : {now.model()[last].output(), now.model()[last].input(1)})  // the largest two
            for (int page = 0; page < tabs->count(); ++page)
                perform(tabs->tabText(page), [&] {
                    document.select({{last}, tensor});
                    tabs->setCurrentIndex(page);
                });
        perform("flatten", [&] { window_.findChild<QAction*>("Fold Scopes into Blocks")->trigger(); });
        result["stall_ms"] = stall_;
        result["stall_in"] = stallIn_;
        return result;
    }

private:
    GraphView& view() const { return *window_.findChild<GraphView*>(); }

    /// The time until it is done and painted. By default, done is when no work is left.
    double perform(const QString& title, const std::function<void()>& action,
                   const std::function<bool()>& isDone = {}) {
        const auto watch = [&](const std::function<void()>& work) {
            if (const double time = millisecondsOf(work); time > stall_)
                std::tie(stall_, stallIn_) = std::pair(time, title);
        };
        return millisecondsOf([&] {
            watch(action);
            for (bool wasDone = false; !wasDone; QThread::usleep(wasDone ? 0 : 500)) {
                wasDone = isDone ? isDone() : !window_.isBusy();
                watch([] { QApplication::processEvents(); });
            }
        });
    }

    /// Goes through the pages of Distributions, and returns the time of painting the overview of all activations.
    double browseDistributions() {
        if (auto* button = window_.findChild<QAbstractButton*>("showDistributions"); !button->isChecked())
            perform("overview", [&] { button->click(); });
        const double frame = millisecondsOf([&] { window_.findChild<QWidget*>("overview")->repaint(); });
        perform("overview", [&] { window_.findChild<QAbstractButton*>("overviewLog")->click(); });
        for (const int kind : {1, 0})
            perform("weights", [&] { window_.findChild<QComboBox*>("overviewKind")->setCurrentIndex(kind); });
        const OpenModel& open = *window_.document().snapshot().open;
        perform("select",
                [&] { window_.document().select(Selection::of({open.layers[open.layers.size() / 2]}, open)); });
        for (const int page : {1, 2, 0})
            perform("by sample", [&] { window_.findChild<QTabBar*>("distributionTabs")->setCurrentIndex(page); });
        return frame;
    }

    /// At each zoom level, the 95th percentile of frames that pan through the graph and zoom; then the worst level.
    double worstFrames() {
        constexpr int kFrames = 40;
        const Scene& scene = *view().scene();
        view().fit();
        double worst = 0;
        for (double zoom = view().camera().zoom; zoom < 4;) {
            std::vector<double> times;
            for (int frame = 0; frame < kFrames; ++frame) {
                view().setCamera({scene.rects[(scene.boxCount() - 1) * frame / (kFrames - 1)].center(),
                                  zoom * (1 + 0.4 * frame / kFrames)});
                times.push_back(millisecondsOf([&] { view().repaint(); }));
            }
            worst = std::max(worst, quantile(times, 0.95));
            zoom *= zoom < 0.05 ? 3 : 1.4;
        }
        return worst;
    }

    void act() {
        const auto trigger = [&](const QString& title) {
            const QList<QAction*> actions = window_.findChildren<QAction*>();
            perform(title, [&] {
                (*std::ranges::find_if(actions, [&](QAction* each) {
                    return QString(each->text()).remove('&') == title;
                }))->trigger();
            });
        };
        const auto type = [&](const char* field, const QString& words) {
            perform(words, [&] { window_.findChild<QLineEdit*>(field)->setText(words); });
        };
        const auto press = [&](QWidget* widget, Qt::Key key) {
            perform("key", [&] {
                QKeyEvent event(QEvent::KeyPress, key, {});
                QApplication::sendEvent(widget, &event);
            });
        };
        for (const Qt::Key key : {Qt::Key_Down, Qt::Key_Down, Qt::Key_Right}) press(&view(), key);
        for (const char* title : {"Select the Same Operator", "FP16", "Select Everything Downstream", "Select All",
                                  "BF16", "Fit", "Left to Right", "Back", "Select None", "Dark Theme"})
            trigger(title);
        auto* colouring = window_.findChild<QComboBox*>("colouring");
        for (int index = 0; index < colouring->count(); ++index)
            perform("colour", [&] { colouring->setCurrentIndex(index); });
        for (const char* panel : {"showLayers", "showOutline"})
            if (auto* button = window_.findChild<QAbstractButton*>(panel); !button->isChecked())
                perform(panel, [&] { button->click(); });
        auto* layers = window_.findChild<QTableView*>("layers");
        for (int column = layers->model()->columnCount(); column-- > 0;)
            perform("sort", [&] { layers->sortByColumn(column, Qt::DescendingOrder); });
        for (const char* words : {"u", "nothing", "re:[0-9]+7$", "1"}) type("search", words);
        press(window_.findChild<QLineEdit*>("search"), Qt::Key_Return);
        type("filter", "2");
    }

    MainWindow window_;
    double stall_ = 0;
    QString stallIn_;
};

}  // namespace
}  // namespace ql

int main(int argc, char** argv) {
    const QTemporaryDir settings;
    qputenv("XDG_CONFIG_HOME", settings.path().toLocal8Bit());
    const QApplication app(argc, argv);
    const QStringList words = QApplication::arguments();
    ql::Driver driver;
    std::cout << QJsonDocument(words.value(1) == "graph"     ? driver.graph(words.value(2))
                               : words.value(1) == "session" ? driver.session(words.value(2))
                                                             : driver.edits(words.value(2), words.value(3)))
                     .toJson()
                     .toStdString();
}

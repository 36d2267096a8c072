// The real main window under abuse: a crash, a file that changes, and a seeded random user.
#include <QAbstractButton>
#include <QAbstractItemView>
#include <QComboBox>
#include <QDialog>
#include <QMenu>
#include <QProcess>
#include <QTabBar>
#include <csignal>
#include <random>

#include "app/gui/places.h"
#include "core/model/onnx_file.h"
#include "core/quant/recipe/edits.h"
#include "core/samples/npz.h"
#include "tests/app/window_driver.h"

namespace ql::testing {

class TestFaults : public WindowDriver {
    Q_OBJECT

    std::mt19937 dice_;

    template <class List>
    List::value_type pick(const List& list) {
        return list[dice_() % list.size()];
    }

    void openSample() {
        document().open(pathOf("model.onnx"), pathOf("images.npy"));
        settle();
    }

    template <class T>
    T* anyVisible() {
        QList<T*> found = window_->findChildren<T*>();
        found.removeIf([](const T* each) { return !each->isVisible() || !each->isEnabled(); });
        return found.isEmpty() ? nullptr : pick(found);
    }

    void clickInside(QWidget* widget) {
        if (widget == nullptr || widget->size().isEmpty()) return;
        const auto anywhere = [&] { return QPoint(dice_() % widget->width(), dice_() % widget->height()); };
        if (dice_() % 4 == 0) return QTest::mouseDClick(widget, Qt::LeftButton, {}, anywhere());
        const QPoint from = anywhere();
        const QPoint to = dice_() % 3 == 0 ? anywhere() : from;
        const auto held = pick(std::array{Qt::NoModifier, Qt::NoModifier, Qt::ShiftModifier, Qt::ControlModifier});
        const QPointer<QWidget> alive = widget;
        QTest::mousePress(widget, Qt::LeftButton, held, from);
        if (alive) QTest::mouseMove(widget, to);
        if (alive) QTest::mouseRelease(widget, Qt::LeftButton, held, to);
    }

    void triggerAnAction() {
        QList<QAction*> actions;
        for (const QMenu* menu : window_->findChildren<QMenu*>()) actions << menu->actions();
        // The whole sample would take most of the time.
        actions.removeIf([](const QAction* each) { return !each->isEnabled() || each->text().contains("Sa&mple"); });
        pick(actions)->trigger();
    }

    void actAtRandom() {
        const bool isOpen = snapshot().open != nullptr;
        switch (dice_() % (isOpen ? 24 : 2)) {
            case 0:
                if (dice_() % 4 == 0 && isOpen) return start();
                return document().open(pathOf(pick(std::array{"model.onnx", "model.onnx", "int8.onnx", "run.h5"})),
                                       dice_() % 4 == 0 ? "" : pathOf("images.npy"));
            case 1: return document().jobs().cancel();
            case 2:
            case 3:
            case 4: return document().setFormat(static_cast<Precision>(dice_() % kPrecisionNames.size()));
            case 5:
                return document().compareWith(
                    {Counterpart::Kind::File, nativePath(pathOf(pick(std::array{"int8.onnx", "run.h5"})))});
            case 6:
                return document().exportModel(pathOf("out.onnx"),
                                              dice_() % 2 == 0 ? std::optional(RuntimeChoice()) : std::nullopt);
            case 7: return pick(window_->findChildren<QAbstractButton*>(QRegularExpression("^show[A-Z]")))->click();
            case 8: return clickInside(anyVisible<QTabBar>());
            case 9:
                if (auto* box = anyVisible<QComboBox>())
                    QTest::keyClick(box, dice_() % 2 == 0 ? Qt::Key_Down : Qt::Key_Up);
                return;
            case 10:
            case 11:
                if (auto* view = anyVisible<QAbstractItemView>()) clickInside(view->viewport());
                return;
            case 12:
                if (auto* plot = anyVisible<QwtPlot>()) clickInside(plot->canvas());
                return;
            case 13:
            case 14:
                if (auto* button = anyVisible<QAbstractButton>()) button->click();
                return;
            case 18:
                return document().edit("Change Recovery",
                                       withRecovery(document().snapshot().recipe, static_cast<Recovery>(dice_() % 2)));
            case 15:
                return QTest::keyClick(&graph(),
                                       pick(std::array{Qt::Key_Up, Qt::Key_Down, Qt::Key_Left, Qt::Key_Return}));
            case 16:
            case 17: return clickInside(&graph());
            default: return triggerAnAction();
        }
    }

    /// Edits, and dies at once. Run in a process of its own, which shares the first one's folders.
    void crash(const QString& home) {
        for (const char* variable : {"XDG_CACHE_HOME", "XDG_DATA_HOME"}) qputenv(variable, home.toLocal8Bit());
        start();
        document().open(home + "/model.onnx", home + "/images.npy");
        settle();
        click(nodeOf("Conv"));
        press(Qt::Key_3);
        settle();
        std::raise(SIGKILL);
    }

private slots:
    void initTestCase() {
        if (const QString home = qEnvironmentVariable("QUANTLENS_CRASH_IN"); !home.isEmpty()) crash(home);
        QVERIFY(QFile::copy(sample_ + "model.onnx", pathOf("model.onnx")));
        writeFile(nativePath(pathOf("images.npy")),
                  npyBytes(openArrays(nativePath(sample_ + "images.npz"))[0].rows(0, 4)));
        start();
        openSample();
        document().saveCapture(pathOf("run.h5"));
        document().setFormat(Precision::Int8);
        document().exportModel(pathOf("int8.onnx"));
        settle();
    }
    void init() { start(); }
    void cleanup() { window_.reset(); }

    void anUnsavedRecipeSurvivesACrash() {
        const auto workspaces = [] { return QDir(cacheFolder()).entryList({"run-*"}).size(); };
        QProcess other;
        other.setEnvironment(QProcess::systemEnvironment() << "QUANTLENS_CRASH_IN=" + home_.path());
        other.start(QApplication::applicationFilePath(), {});
        QVERIFY(other.waitForFinished(120000) && other.exitStatus() == QProcess::CrashExit);
        QCOMPARE(workspaces(), 2);
        start();
        QCOMPARE(workspaces(), 1);
        push("offer");
        settle();
        QCOMPARE(snapshot().decisionOf(nodeOf("Conv")).precision, Precision::Bf16);
        QCOMPARE(snapshot().feeds, 4U);

        press(Qt::Key_2);
        settle();
        QVERIFY(Workspace::salvage().isEmpty());  // a living window keeps its own
        start();
        QCOMPARE(textOf("message"), "");  // and one that closed leaves nothing
    }

    void aModelThatChangesOnDiskDoesNoHarm() {
        const Path path = nativePath(pathOf("changing.onnx"));
        writeModel(*loadModel(nativePath(pathOf("model.onnx"))), path, 0);
        document().open(qt(path.string()));
        settle();
        for (const Path& file : {path, Path(path.string() + ".data")}) std::filesystem::resize_file(file, 100);
        QTRY_VERIFY(textOf("message").contains("changed on disk"));
        document().chooseSamples(pathOf("images.npy"), true);
        settle();
        QVERIFY2(textOf("message").contains("changed after the model was opened"), qPrintable(textOf("message")));
        press(Qt::Key_F5);
        settle();
        QVERIFY(textOf("message").contains("truncated") && graph().scene()->boxCount() > 10);
        copyFile(nativePath(pathOf("model.onnx")), path);
        press(Qt::Key_F5);
        settle();
        press(Qt::Key_2);
        settle();
        QVERIFY2(figures().contains("on 4 samples"), qPrintable(figures()));
    }

    void aRandomUserLeavesTheNumbersRight_data() {
        QTest::addColumn<int>("seed");
        const int seeds = qEnvironmentVariableIntegerValue("QUANTLENS_SEEDS").value_or(3);
        for (int seed = 0; seed < seeds; ++seed) QTest::addRow("%d", seed) << seed;
    }
    void aRandomUserLeavesTheNumbersRight() {
        QFETCH(int, seed);
        dice_.seed(seed);
        QTimer dismisser;
        connect(&dismisser, &QTimer::timeout, [] {
            if (QWidget* popup = QApplication::activePopupWidget()) popup->close();
            if (auto* dialog = qobject_cast<QDialog*>(QApplication::activeModalWidget())) dialog->reject();
        });
        dismisser.start(5);
        openSample();
        for (int step = 0; step < 250; ++step) {
            actAtRandom();
            QTest::qWait(pick(std::array{0, 0, 0, 1, 5, 30}));
        }
        settle();
        if (!snapshot().open || snapshot().model().path != nativePath(pathOf("model.onnx"))) openSample();
        document().chooseSamples(pathOf("images.npy"), true);
        document().edit("Change Method", withMethod(document().snapshot().recipe, Method::Entropy));
        document().select({});
        document().setFormat(Precision::Int8);
        settle();
        QVERIFY(snapshot().score && document().saveRecipe(pathOf("recipe.json")));
        const std::optional<double> sqnr = snapshot().score->outputSqnr();
        start();
        document().open(pathOf("recipe.json"));
        settle();
        QCOMPARE(snapshot().score->outputSqnr(), sqnr);
    }
};

}  // namespace ql::testing

QTEST_MAIN(ql::testing::TestFaults)
#include "test_faults.moc"

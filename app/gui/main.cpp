#include <QApplication>
#include <QCommandLineParser>
#include <QTimer>
#include <iostream>

#include "app/gui/main_window.h"
#include "app/gui/places.h"
#include "core/support/code_reference.h"
#include "core/support/process.h"

namespace {

constexpr int kBadInput = 2;

void saveScreenshot(ql::MainWindow& window, const QString& path) {
    ql::StagedOutput output(ql::nativePath(path));
    ql::require(window.grab().save(QFile::decodeName(output.path().c_str())), "the picture could not be saved");
    output.commit();
}

/// Saves the window once all work has ended, then quits.
void scheduleScreenshot(ql::MainWindow& window, const QString& path) {
    constexpr int kPollMilliseconds = 100;
    auto* timer = new QTimer(&window);
    QObject::connect(&window.document(), &ql::Document::failed, timer, [timer](const QString& message) {
        std::cerr << "error: " << message.toStdString() << '\n';
        timer->setProperty("status", kBadInput);
    });
    QObject::connect(timer, &QTimer::timeout, &window, [&window, timer, path] {
        if (window.isBusy()) return;
        try {
            saveScreenshot(window, path);
            QApplication::exit(timer->property("status").toInt());
        } catch (const ql::Error& error) {
            std::cerr << "error: cannot write " << path.toStdString() << ": " << error.what() << '\n';
            QApplication::exit(kBadInput);
        }
    });
    timer->start(kPollMilliseconds);
}

}  // namespace

int main(int argc, char** argv) {
    ql::surviveFileSizeLimit();
    QApplication app(argc, argv);
    QApplication::setDesktopFileName("quantlens");
    QApplication::setOrganizationName("quantlens");
    QApplication::setApplicationName("window");
    QApplication::setApplicationDisplayName("Quantlens");
    QApplication::setApplicationVersion(QUANTLENS_VERSION);
    QCommandLineParser parser;
    parser.setApplicationDescription("Inspect, calibrate and quantize ONNX models.");
    parser.addHelpOption();
    parser.addVersionOption();
    parser.addPositionalArgument("FILE", "A model (.onnx) or its folder, a recipe (.json) or a capture (.h5).",
                                 "[FILE]");
    parser.addOptions(
        {{"data", "Samples to run at once: a file of arrays, text or rows, a folder, random[:N], or FILE.py:NAME.",
          "D"},
         {"dim", "The size of an open dimension, for shapes and MACs; repeatable.", "NAME=SIZE"},
         {"metric", "Judge by your own function.", "FILE.py:NAME"},
         {"python", "The Python for a FILE.py:NAME, a chat template or onnxruntime-genai.", "PROGRAM"},
         {"screenshot", "Save the window once it is drawn, then quit.", "OUT.png"}});
    if (!parser.parse(QApplication::arguments()) || parser.positionalArguments().size() > 1 ||
        ((parser.isSet("data") || parser.isSet("metric")) && parser.positionalArguments().isEmpty())) {
        std::cerr << "error: "
                  << (parser.errorText().isEmpty() ? "name one model, recipe or capture"
                                                   : parser.errorText().toStdString())
                  << '\n';
        return kBadInput;
    }
    parser.process(app);
    const ql::PythonCode asked{.metric = ql::absolutePath(parser.value("metric")),
                               .python = parser.isSet("python") ? parser.value("python") : ql::chosenPython()};
    if (parser.isSet("metric") && !ql::isScriptReference(asked.metric)) {
        std::cerr << "error: --metric takes FILE.py:NAME\n";
        return kBadInput;
    }
    if (parser.isSet("python")) qputenv("QUANTLENS_PYTHON", QFile::encodeName(asked.python));

    ql::MainWindow window;
    try {
        std::vector<std::string> dims;
        for (const QString& word : parser.values("dim")) dims.push_back(word.toStdString());
        window.document().startWithInputSizes(ql::parseDimensions(dims));
    } catch (const ql::Error& error) {
        std::cerr << "error: " << error.what() << '\n';
        return kBadInput;
    }
    window.show();
    if (!parser.positionalArguments().isEmpty())
        window.document().open(parser.positionalArguments().first(), parser.value("data"), {}, asked);
    if (parser.isSet("screenshot")) scheduleScreenshot(window, parser.value("screenshot"));
    return QApplication::exec();
}

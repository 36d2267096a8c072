// The settings of each kind of samples, as fields.
#pragma once

#include <QWidget>

#include "core/samples/samples.h"

class QFormLayout;

namespace ql {

class SampleForm : public QWidget {
    Q_OBJECT

public:
    static SampleForm* of(const Model& model, SampleKind kind, const SampleOptions& options);

    /// Refuses a field that holds no number.
    virtual void writeTo(SampleOptions& options) const = 0;
    /// Shows the settings that the model settled while these samples were opened.
    virtual void adopt(const Samples& /*samples*/) {}
    /// Its changes count as the form's.
    void addField(const QString& title, QWidget* field);

signals:
    void changed();

protected:
    SampleForm();

    QFormLayout* form;
};

}  // namespace ql

#pragma once

#include <QDialog>

#include "core/analysis/verify.h"

namespace ql {

/// What ONNX Runtime made of an export.
class VerifyDialog : public QDialog {
public:
    VerifyDialog(const QString& path, const Verification& result, const std::function<void()>& saveReport,
                 QWidget* parent);
};

}  // namespace ql

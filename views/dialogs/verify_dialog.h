#pragma once

#include <QDialog>

#include "core/analysis/verify.h"
#include "core/quant/recipe/changes.h"

namespace ql {

/// What a runtime made of an export.
class VerifyDialog : public QDialog {
public:
    VerifyDialog(const QString& path, const Verification& result, const Naming& naming,
                 const std::function<void()>& saveReport, const std::function<void()>& colourGraph, QWidget* parent);
};

}  // namespace ql

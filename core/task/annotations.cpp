#include "core/task/annotations.h"

#include "kernels/movement.h"

namespace ql {

Annotations Annotations::row(size_t index) const {
    Annotations one{.categories = categories};
    if (const auto row = static_cast<int64_t>(index); predictsReply.valid() && row < predictsReply.dim(0))
        one.predictsReply = narrow(predictsReply, 0, row, 1);
    if (index < transcripts.size()) one.transcripts = {transcripts[index]};
    if (index < boxes.size()) one.boxes = {boxes[index]};
    return one;
}

}  // namespace ql

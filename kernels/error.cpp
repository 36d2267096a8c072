#include "kernels/error.h"

namespace ql {

void throwError(ErrorKind kind, std::string_view message, std::format_args values) {
    throw Error(kind, formattedFrom(message, values));
}

}  // namespace ql

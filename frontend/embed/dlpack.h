#ifndef TARRY_FRONTEND_EMBED_DLPACK_H_
#define TARRY_FRONTEND_EMBED_DLPACK_H_

#include "tarry/embed.h"

namespace tarry::frontend {

// As `to_dlpack`, but it never waits. An index error is reported only to
// whoever later reads `x` or waits for it.
DLManagedTensorVersioned* ToDlpackUnchecked(const Array& x);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_EMBED_DLPACK_H_

#ifndef TARRY_FRONTEND_EMBED_SOURCE_FUNCTIONS_H_
#define TARRY_FRONTEND_EMBED_SOURCE_FUNCTIONS_H_

#include "ir/user_code.h"

namespace tarry::frontend {

// Equal functions get one address, for good, so that they share their plans.
const ir::SourceFunction* InternFunction(ir::SourceFunction function);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_EMBED_SOURCE_FUNCTIONS_H_

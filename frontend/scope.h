#ifndef TARRY_FRONTEND_SCOPE_H_
#define TARRY_FRONTEND_SCOPE_H_

namespace tarry::frontend {

// Whether a Scope of this thread names a device.
bool ScopeHasDevice();

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_SCOPE_H_

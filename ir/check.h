#ifndef TARRY_IR_CHECK_H_
#define TARRY_IR_CHECK_H_

namespace tarry::ir {

[[noreturn]] void FailCheck(const char* condition, const char* file, int line);

}  // namespace tarry::ir

// Guards Tarry's own invariants by throwing InternalError. Never for user
// input.
#define TARRY_CHECK(condition) \
  ((condition) ? void()        \
               : ::tarry::ir::FailCheck(#condition, __FILE__, __LINE__))

#define TARRY_UNREACHABLE() \
  ::tarry::ir::FailCheck("unreachable code", __FILE__, __LINE__)

#endif  // TARRY_IR_CHECK_H_

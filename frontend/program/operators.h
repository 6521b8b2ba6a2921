// What Python's operators do to the values of a program.

#ifndef TARRY_FRONTEND_PROGRAM_OPERATORS_H_
#define TARRY_FRONTEND_PROGRAM_OPERATORS_H_

#include <string_view>

#include "frontend/registry/value.h"

namespace tarry::frontend {

// `op` is the operator as it is written.
Value ApplyUnary(std::string_view op, const Value& x);
Value ApplyBinary(std::string_view op, const Value& a, const Value& b);

// The new value of `a` after `a op= b`.
Value ApplyUpdate(std::string_view op, const Value& a, const Value& b);

// An array has no truth value, since a program never waits for one.
bool IsTrue(const Value& value);

Value Attribute(const Value& value, std::string_view attribute);

// `base[index]`, and the new value of `base` after `base[index] = value`.
Value Subscript(const Value& base, const Value& index);
Value WithItem(const Value& base, const Value& index, const Value& value);

// The new value of `base` after `base[index] op= value`. As in NumPy, a place
// that the index repeats is updated once.
Value UpdatedItem(std::string_view op, const Value& base, const Value& index,
                  const Value& value);

// JAX's `base.at[index].method(value)`, in which repeats accumulate.
Value ApplyAt(std::string_view method, const Value& base, const Value& index,
              const Value& value);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_PROGRAM_OPERATORS_H_

// Outside C++, a random key is an integer.

#ifndef TARRY_FRONTEND_REGISTRY_KEYS_H_
#define TARRY_FRONTEND_REGISTRY_KEYS_H_

#include <cstdint>
#include <optional>

#include "frontend/registry/registry.h"
#include "tarry/random.h"

namespace tarry::frontend {

inline uint64_t Bits(Scalar integer) {
  if (integer.held_as() > u64) FailExpected("an integer", integer);
  return integer.bits();
}

inline random::Key KeyOf(std::optional<Scalar> bits) {
  return bits ? random::key(Bits(*bits)) : random::next_key();
}

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_REGISTRY_KEYS_H_

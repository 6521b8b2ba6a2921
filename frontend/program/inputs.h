// Where a program's inputs come from.

#ifndef TARRY_FRONTEND_PROGRAM_INPUTS_H_
#define TARRY_FRONTEND_PROGRAM_INPUTS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "tarry/array.h"

namespace tarry::frontend {

// The message for a word that names no dtype.
std::string UnknownDTypeText(std::string_view word);

struct ArrayType {
  DType dtype = f32;
  Shape shape;
};

struct Distribution {
  enum Kind : uint8_t {
    // Normal for floats, [0, 100) for integers, and a fair coin for bool.
    kDefault,
    kNormal,    // Mean `a` and standard deviation `b`.
    kUniform,   // In [a, b).
    kIntegers,  // In [a, b).
  };

  Kind kind = kDefault;
  Scalar a = 0;
  Scalar b = 1;
};

// Pending random data that depends only on the arguments, and on how the device
// rounds a logarithm and a cosine.
Array SeededData(std::string_view name, const ArrayType& type,
                 Distribution distribution);

// Each NAME=INPUT of a command line: a file, FILE:ARRAY, or a type such as
// f32[3, 4]. An archive alone gives its array NAME, or its only one.
using GivenInputs = std::map<std::string, std::string, std::less<>>;

// Whether an INPUT is meant as a type, and not as a file.
bool NamesType(std::string_view text);

// Makes each input once, on the thread's device, and keeps it.
class Inputs {
 public:
  enum Mode : uint8_t {
    kData,
    kPlaceholders,  // Reads only a file's header, and allocates nothing.
  };

  Inputs(GivenInputs given, Mode mode)
      : given_(std::move(given)), mode_(mode) {}

  bool IsGiven(std::string_view name) const { return given_.contains(name); }

  // What was given overrides `declared`, which only a given input may lack.
  Array Get(std::string_view name, const std::optional<ArrayType>& declared,
            const Distribution& distribution);

  // The inputs made so far.
  std::map<std::string, Array, std::less<>>& arrays() { return arrays_; }

 private:
  Array Load(std::string_view name, const std::string& text) const;
  Array Generate(std::string_view name, const ArrayType& type,
                 const Distribution& distribution) const;

  GivenInputs given_;
  Mode mode_;
  std::map<std::string, Array, std::less<>> arrays_;
};

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_PROGRAM_INPUTS_H_

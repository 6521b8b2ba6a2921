// The body emitter that every schedule of both back ends shares: it turns
// values and indices into C++ expressions, and collects the arguments that they
// need. Sizes, strides and scalars become arguments, so that one text serves
// many shapes.

#ifndef TARRY_CODEGEN_TEXT_BODY_TEXT_H_
#define TARRY_CODEGEN_TEXT_BODY_TEXT_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "codegen/kernel/kernel.h"
#include "codegen/plan/plan.h"
#include "ir/user_code.h"

namespace tarry::codegen {

// The type of an element in memory: "float", "i32", "bf16". Bool is "u8".
std::string_view StorageType(DType dtype);
// The type of a value in a register: "float" for f16 and bf16, "bool" for bool.
std::string_view RegisterType(DType dtype);
// The same, or for a kSolved a struct of them.
std::string RegisterType(const Value& value);
// From an element to a register, and back with rounding.
std::string FromStorage(DType dtype, std::string_view element);
std::string ToStorage(DType dtype, std::string_view value);
std::string LiteralText(ir::Literal literal, DType dtype);
// "i0" for variable 0. It never hides a type, as "i8" would.
std::string VarName(VarId var);
// " + 3" or " - 3", and nothing for 0.
std::string Plus(int64_t n);

// The fields of `struct Params`, which kernel code reads through a variable
// `p`. Each field is one argument word. Each method returns an expression:
// "p.in0".
class Parameters {
 public:
  // `wide` makes `idx`, the type of every index and size, 64 bits and not 32.
  // A `small` kernel is over too soon to gain from compiled-in strides.
  Parameters(bool wide, bool small) : wide_(wide), small_(small) {}

  std::string Input(const Memory& memory, DType dtype);
  std::string Output(const Memory& memory, DType dtype);
  std::string Scalar(int64_t position, DType dtype);
  // A new `idx` field, named after `hint`.
  std::string Size(std::string_view hint, int64_t value);
  // A stride or an offset: a literal if it is tiny, else a shared field.
  std::string Number(int64_t value);
  // Where a pad or a concat changes operand, which is worth no kernel of its
  // own.
  std::string Edge(int64_t value);
  // numerator / divisor, for a numerator in [0, max_numerator].
  std::string Quotient(std::string_view numerator, int64_t max_numerator,
                       int64_t divisor);
  // A pointer to `type`, `offset` bytes into the kernel's scratch space.
  std::string Scratch(std::string_view type, int64_t offset);
  // A field of `type` that takes all of these words.
  std::string Struct(std::string_view type, absl::Span<const Argument> words);
  std::string Counters();
  std::string Interrupted();
  std::string IndexError(int32_t flag);
  // The name by which to call a user's function on registers of `dtype`.
  std::string Function(const ir::SourceFunction& function, DType dtype);

  // Whether a stride or an offset of this size is compiled in.
  bool IsLiteral(int64_t number) const;

  // Defines those functions, `idx` and `struct Params`.
  std::string Declaration() const;
  const std::vector<Argument>& arguments() const { return arguments_; }

 private:
  std::string Field(std::string_view type, std::string_view hint,
                    Argument argument);
  std::string SharedField(std::string_view type, std::string_view hint,
                          Argument argument);

  bool wide_;
  bool small_;
  std::string functions_;
  std::string fields_;
  std::vector<Argument> arguments_;
  absl::flat_hash_map<std::string, int> hint_counts_;
  absl::flat_hash_map<std::string, std::string> shared_;
};

// Whether an index or a count of points, with room for a ragged last tile, may
// not fit 32 bits.
bool NeedsWideIndex(const Kernel& kernel);

class BodyText {
 public:
  // The schedule decides where things live, so it names them. It may change the
  // two functions between calls.
  std::function<std::string(VarId)> var_name;
  std::function<std::string(ValueId)> value_name;

  // Starts with "i0" for variable 0 and "v0" for value 0.
  BodyText(const Kernel& kernel, Parameters& parameters);

  // An `idx` expression, safe as an operand of + and of comparisons.
  std::string IndexText(Index index);
  // The address of an element of `pointer`'s array. One that lies close to an
  // earlier one is a literal distance from it, which takes no instruction.
  std::string Address(std::string_view pointer, Index index);
  // "p.in0[i0 + 1]": the element that a kLoad reads or a store writes.
  std::string Element(const Value& load);
  std::string Element(const Store& store);
  // The value as its RegisterType. Not for reductions and scans.
  std::string Expression(ValueId id);
  // The same before rounding to f16 or bf16, for a value that is only stored.
  std::string Unrounded(ValueId id);

 private:
  using NumberText = std::string (Parameters::*)(int64_t);

  std::string SumText(Index index, NumberText constant);
  std::string AtomText(const ir::Atom& atom);
  std::string ApplyText(const Value& value);

  const Kernel& kernel_;
  Parameters& parameters_;
  absl::flat_hash_map<std::string, std::vector<Index>> addresses_;
};

// `op` of register values whose dtype is `dtype`, without rounding to a half.
std::string OperationText(Op op, DType dtype,
                          absl::Span<const std::string> operands);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_TEXT_BODY_TEXT_H_

#include "codegen/cuda/tiles/instruction.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "codegen/cuda/tiles/layout.h"

namespace tarry::codegen::cuda {
namespace {

using absl::StrCat;

std::string_view PtxType(DType dtype) {
  return dtype == f32 ? "tf32" : dtype == i8 ? "s8" : name(dtype);
}

// `count` copies of `form`, in which $0 counts from `first`.
std::string List(std::string_view form, int first, int count) {
  std::string text;
  for (int i = 0; i < count; ++i)
    absl::StrAppend(&text, i == 0 ? "" : ", ",
                    absl::Substitute(form, first + i));
  return text;
}

// The high word of a descriptor: 1,024 bytes between groups of eight lines, and
// the swizzle for lines of 128 bytes.
constexpr std::string_view kHighWord = "0x40000040";

std::string Wgmma(const Instruction& op, std::string_view types,
                  std::string_view sums) {
  const int count = op.columns / 2;
  const int right = count + (op.left_in_registers ? 4 : 1);
  std::string options = ir::IsInteger(op.right) ? "" : ", 1, 1";
  if (ir::IsHalf(op.right)) {
    if (!op.left_in_registers)
      absl::StrAppend(&options, ", ", int{!op.left_deep});
    absl::StrAppend(&options, ", ", int{!op.right_deep});
  }
  return StrCat(
      "\"{.reg .pred adds; .reg .b64 a, b; setp.ne.b32 adds, %", right + 1,
      ", 0;\"\n        \"",
      op.left_in_registers
          ? ""
          : StrCat("mov.b64 a, {%", count, ", ", kHighWord, "}; "),
      "mov.b64 b, {%", right, ", ", kHighWord,
      "};\"\n        \"wgmma.mma_async.sync.aligned.m64n", op.columns, "k",
      kStepBytes / itemsize(op.right), ".", types, " {", List("%$0", 0, count),
      "}, ",
      op.left_in_registers ? StrCat("{", List("%$0", count, 4), "}") : "a",
      ", b, adds", options, ";}\"\n        : ", List(sums, 0, count),
      "\n        : ",
      op.left_in_registers ? List("\"r\"(a[$0])", 0, 4) : "\"r\"(a)",
      ", \"r\"(b), \"r\"((u32)adds)");
}

std::string MmaSync(const Instruction& op, std::string_view types,
                    std::string_view sums) {
  const bool rounds = op.right == f32;
  std::string text = rounds ? "\"{.reg .b32 t<10>;" : "\"{";
  for (int i = 4; rounds && i < 10; ++i)
    absl::StrAppend(&text, " cvt.rna.tf32.f32 t", i, ", %", i, ";");
  const std::string_view factor = rounds ? "t$0" : "%$0";
  return StrCat(
      text, "mma.sync.aligned.m16n8k", kStepBytes / itemsize(op.right),
      ".row.col.", types, ".", types.substr(0, 3), " {%0, %1, %2, %3}, {",
      List(factor, 4, 4), "}, {", List(factor, 8, 2),
      "}, {%0, %1, %2, %3};}\"\n        : ", List(sums, 0, 4),
      "\n        : ", List("\"r\"(a[$0])", 0, 4), ", \"r\"(b[0]), \"r\"(b[1])");
}

}  // namespace

std::string Instruction::Definition(std::string_view name, bool wgmma) const {
  const bool integers = ir::IsInteger(right);
  const std::string types =
      StrCat(integers ? "s32." : "f32.", PtxType(left), ".", PtxType(right));
  const std::string_view sums = integers ? "\"+r\"(d[$0])" : "\"+f\"(d[$0])";
  const std::string kinds =
      StrCat("\"", PtxType(left), "\", \"", PtxType(right), "\"");
  return StrCat(
      "struct ", name, " {\n  static constexpr int kColumns = ", columns,
      ";\n  static TA_FN void run(", integers ? "i32" : "float", "* d, ",
      !wgmma              ? "const u32* a, const u32* b"
      : left_in_registers ? "const u32* a, u32 b, bool adds"
                          : "u32 a, u32 b, bool adds",
      ") {\n#ifdef TARRY_EMULATOR\n    ",
      wgmma ? StrCat("emulated_wgmma({", kinds, ", kColumns, ", int{left_deep},
                     ", ", int{right_deep}, "}, d, ",
                     left_in_registers ? "a, 0" : "nullptr, a", ", b, adds)")
            : StrCat("emulated_mma({", kinds, "}, d, a, b)"),
      ";\n#else\n    asm volatile(\n        ",
      (wgmma ? Wgmma : MmaSync)(*this, types, sums), ");\n#endif\n  }\n};\n\n");
}

}  // namespace tarry::codegen::cuda

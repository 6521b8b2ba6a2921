#ifndef TARRY_CODEGEN_CHAINS_DRAFT_H_
#define TARRY_CODEGEN_CHAINS_DRAFT_H_

#include <array>
#include <deque>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "codegen/chains/editor.h"
#include "codegen/cuda/tiles/tile_kernel.h"
#include "codegen/fusion/lower.h"

namespace tarry::codegen {

// A TileKernel while it is drawn up, with the nodes that it reads.
class Draft {
 public:
  // `shape` is [batch..., rows, columns].
  Draft(Editor& editor, ir::Shape shape);

  // Has the kernel compute `x` itself, as far back as that is simple and takes
  // at most so many nodes. Otherwise it loads all but views.
  void Inline(const ir::Expression& x, int most_nodes);
  // Writes the body, and returns whether it could.
  bool Lower(absl::FunctionRef<void(Kernel&, ElementLowering)> write);

  // The position in an array [batch..., a, b], whose axes may also have size 1.
  Index Position(ir::IndexPool& pool, const ir::Shape& shape, Index a,
                 Index b) const;

  // These come after `Lower`. `x` is [batch..., rows or columns, other], and is
  // copied unless the tensor cores can read it where it is.
  int AddFactor(const ir::Expression& x, bool on_rows);
  int AddOperand(ir::NodeId id);

  // Adds the kTiles node, which has its results made by `Result`.
  void Commit(std::deque<TileKernel>& kernels);
  // [batch..., rows] + `tail`.
  ir::Expression Result(int result, DType dtype, const ir::Shape& tail) const;

  TileKernel kernel;
  double copied_bytes = 0;

 private:
  std::optional<TileKernel::Factor> InPlace(const ir::Expression& x,
                                            bool on_rows, ir::NodeId& stored);

  Editor& editor_;
  ir::Shape shape_;
  ir::Indices batch_;
  absl::flat_hash_set<ir::NodeId> inlined_;
  std::vector<ir::NodeId> operands_;
  ir::Expression node_;
};

// The factors of a product in the narrowest types that hold them and that the
// tensor cores multiply. Nothing if there are none. fp8 needs `coarse_sums`.
std::optional<std::array<ir::Expression, 2>> ForTensorCores(
    const Editor& editor, std::array<ir::Expression, 2> factors, Math math,
    bool coarse_sums, const Target& target);

// The estimate for a product with a library call, or for integers, with a sum.
double UnfusedSeconds(double batches, double m, double n, double k,
                      DType factors, DType result, const Target& target);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_CHAINS_DRAFT_H_

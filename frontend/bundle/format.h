// What a bundle holds. It is a zip archive of these entries:
//
//   constants/N        The elements of a captured array, row-major.
//   pages/N            A CBOR list of byte strings, each a Variant in CBOR.
//   kernels/N          A cubin, or a shared library.
//   tarry-bundle.json  The Manifest.
//   checksum           XXH3-128 of all the file before this entry, in hex.
//
// Every later release must run a bundle of format 1, which tests/bundle/ keeps.
// Operations and dtypes are stored by name. Attributes, the kinds of buffer and
// argument, and how kernels are called are stored as ir/ and
// codegen/plan/plan.h have them. To change those, raise kFormat, and translate
// the older ones as they are read.

#ifndef TARRY_FRONTEND_BUNDLE_FORMAT_H_
#define TARRY_FRONTEND_BUNDLE_FORMAT_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/plan/plan.h"
#include "frontend/bundle/signature.h"
#include "frontend/ops/random_key.h"
#include "runtime/cache/digest.h"

namespace tarry::frontend::bundle {

inline constexpr int kFormat = 1;

struct Manifest {
  struct Helper {  // See runtime/cuda/helpers.h.
    runtime::Digest text;
    int64_t kernel = 0;
  };
  struct Target {
    std::string name;
    int arch = 0;  // Of a GPU.
    int processors = 0;
    std::vector<Helper> helpers = {};
  };
  struct Page {
    int64_t first_variant = 0;
    int64_t entry = 0;
  };
  struct Function {
    std::string name;
    Signature signature;
    std::vector<std::string> results = {};
    std::vector<Page> pages = {};
  };

  std::vector<Target> targets;
  std::vector<Function> functions;
};

// A function at one combination of sizes.
struct Variant {
  struct Input {
    bool is_constant = false;
    int64_t number = 0;  // Of the constant or the parameter.
  };
  struct Scalar {
    bool is_key = false;
    uint64_t value = 0;  // Literal::bits, or a position in `keys`.
  };

  ir::Graph graph;
  std::vector<Input> inputs;
  std::vector<Scalar> scalars;
  std::vector<KeyTrace::Step> keys;
  // For each target, the best plan, and perhaps one that asks less of the card
  // and its libraries. A source's text is the number of its kernel.
  std::vector<std::vector<codegen::Plan>> plans;
};

// The first that a reader checks is the manifest's format. Readers throw
// std::exception, with the cause, for anything that a writer could not have
// written, as far as running it would read out of bounds.
std::string Encode(const Manifest& manifest);
int64_t FormatOf(std::string_view manifest);
Manifest DecodeManifest(std::string_view text);

// Throws ValueError for a graph that cannot leave its process.
std::string Encode(const Variant& variant);
Variant DecodeVariant(std::string_view bytes);

std::string EncodePage(const std::vector<std::string>& variants);
std::string VariantInPage(std::string_view page, size_t position);

// Calls `visit` on the plan, and on those of its loops.
void ForEachPlan(codegen::Plan& plan,
                 const std::function<void(codegen::Plan&)>& visit);

}  // namespace tarry::frontend::bundle

#endif  // TARRY_FRONTEND_BUNDLE_FORMAT_H_

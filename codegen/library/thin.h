// Widens a strided convolution with very few channels, such as a network's
// first.
//
// Tensor cores take channels eight at a time, so three leave most of their work
// wasted. Each block of stride x stride pixels becomes one pixel with all their
// channels, and the filter likewise, which gives a convolution of stride 1. The
// filter is first padded to whole blocks with zeros, through which a NaN
// reaches one more output; so Math::strict keeps the convolution as it is.

#ifndef TARRY_CODEGEN_LIBRARY_THIN_H_
#define TARRY_CODEGEN_LIBRARY_THIN_H_

#include "ir/graph.h"

namespace tarry::codegen {

// For a GPU, after ChooseLayouts. The result needs simplifying again.
ir::Graph WidenThinConvolutions(const ir::Graph& graph);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_LIBRARY_THIN_H_

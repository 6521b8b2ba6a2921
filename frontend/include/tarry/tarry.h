// All of Tarry's C++ interface. Include this and not its parts, which may be
// rearranged. Nothing in `tarry::detail`, `tarry::runtime` or `tarry::ir` is
// public.

#ifndef TARRY_TARRY_H_
#define TARRY_TARRY_H_

#include "tarry/array.h"
#include "tarry/bench.h"
#include "tarry/bundle.h"
#include "tarry/check_gradients.h"
#include "tarry/compile.h"
#include "tarry/control.h"
#include "tarry/counting.h"
#include "tarry/creation.h"
#include "tarry/device.h"
#include "tarry/dist.h"
#include "tarry/dtype.h"
#include "tarry/dtype_info.h"
#include "tarry/elementwise.h"
#include "tarry/embed.h"
#include "tarry/error.h"
#include "tarry/eval.h"
#include "tarry/fft.h"
#include "tarry/grad.h"
#include "tarry/indexing.h"
#include "tarry/io.h"
#include "tarry/linalg.h"
#include "tarry/manipulation.h"
#include "tarry/math_mode.h"
#include "tarry/memory.h"
#include "tarry/nest.h"
#include "tarry/nn.h"
#include "tarry/numeric.h"
#include "tarry/operators.h"
#include "tarry/random.h"
#include "tarry/reduction.h"
#include "tarry/scalar.h"
#include "tarry/shape.h"
#include "tarry/snapshot.h"
#include "tarry/solvers.h"
#include "tarry/sorting.h"
#include "tarry/source.h"
#include "tarry/sparse.h"
#include "tarry/special.h"
#include "tarry/transforms.h"
#include "tarry/version.h"

#endif  // TARRY_TARRY_H_

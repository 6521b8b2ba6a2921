// A few backward passes as compiled kernels, against finite differences.

#include "tests/frontend/fixture.h"
#include "tests/grad/cases.h"

namespace tarry::test {
namespace {

class Compiled : public OnEachDevice {};
TARRY_TEST_ON_EACH_DEVICE(Compiled);

TEST_P(Compiled, DerivativesAgreeWithFiniteDifferences) {
  for (const char* text :
       {"t = exp(a - max(a, 1, keepdims=True)); t / sum(t, 1, keepdims=True)",
        "sliding_window_view(ravel(a), 11)[::-2]", "a[labels] @ a.T"}) {
    const Case c(text);
    EXPECT_EQ(
        CheckDerivatives([&](const Named& x) { return c.Score(x); }, c.floats),
        "")
        << text;
  }
}

}  // namespace
}  // namespace tarry::test

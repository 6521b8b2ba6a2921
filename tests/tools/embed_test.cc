#include <gtest/gtest.h>

#include "tests/tools/awkward_text.h"

namespace tarry::test {
namespace {

TEST(EmbedText, KeepsEveryByteOfTheFile) {
  EXPECT_EQ(kAwkwardText, "a )\" \\n \"q\" $x %s é1\n\n\tend");
}

}  // namespace
}  // namespace tarry::test

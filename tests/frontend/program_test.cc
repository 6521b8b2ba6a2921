#include "frontend/program/program.h"

#include <cmath>
#include <random>

#include "frontend/registry/registry.h"
#include "tests/frontend/fixture.h"

namespace tarry::test {
namespace {

using frontend::ProgramError;

std::string Repeat(const std::string& text, int times) {
  std::string repeated;
  for (int i = 0; i < times; ++i) repeated += text;
  return repeated;
}

// The names of the results, each followed by a space.
std::string Names(const std::string& text) {
  frontend::Inputs inputs({}, frontend::Inputs::kPlaceholders);
  std::string names;
  for (const frontend::Result& result :
       frontend::Program(frontend::Source("test", text)).Build(inputs)) {
    names += result.name + " ";
  }
  return names;
}

TEST(ProgramText, ResultsAreNamedAsTheyWereReturned) {
  EXPECT_EQ(Names("a = 1; b = 2; return b, a + 1, a"), "b out1 a ");
  EXPECT_EQ(Names("a = 1\na + 1"), "out0 ");
  EXPECT_EQ(Names("a, b = 1, 2"), "a b ");
  EXPECT_EQ(Names("a = zeros(2); a[0] = 1"), "a ");
  EXPECT_EQ(Names("x: f32[2]"), "x ");
  EXPECT_EQ(Names("t = (1, 2); return t"), "out0 out1 ");
  EXPECT_EQ(Names("for i in range(3):\n  return i\nreturn 1, 2"), "i ");
}

TEST(ProgramText, IsReadAsEditorsSaveIt) {
  const std::string variants[] = {
      "s = 0\nfor i in range(4):\n    s += i\ns\n",
      "\xef\xbb\xbfs = 0\r\nfor i in range(4):\r\n\ts += i\r\n\r\ns",
      "s = 0\rfor i in range(4): s += i;\rs\r",
      "  s = 0  # caf\xc3\xa9\n  for i in range(\n4):\n#\n   s += \\\n i\n  "
      "s\n \t"};
  for (const std::string& text : variants) {
    EXPECT_TRUE(Holds(RunText(text)[0], i64, {}, {6})) << text;
  }
}

// Whether the first result of a program waits on a loop node.
bool HasLoop(const std::string& text) {
  return explain(ExplainOptions{.target = "sm_90"}, RunText(text)[0])
             .find(" loop") != std::string::npos;
}

TEST(ProgramText, AForMeansTheSameAsANodeAndUnrolled) {
  const std::tuple<const char*, bool, Doubles> rows[] = {
      {"for i in range(10 ** 5): x = x + 2", true, {200000, 200001}},
      {"for i in range(38, 0, -2): x += arange(50)[i + 1]", true, {399, 400}},
      {"s = 0\nfor i in range(50): s += x\ns", true, {0, 50}},
      {"for i in range(20):\n t = x * 2\n x += 1\nt + i", true, {57, 59}},
      {"for i in range(20):\n for j in range(30): x += 1", true, {600, 601}},
      {"for i in range(16): x += 1", false, {16, 17}},
      {"for i in range(20): x += i", false, {190, 191}},
      {"for i in range(20): x = concat([x, x[:1]])\nsum(x)", false, {1}},
      {"n = 0\nfor i in range(20):\n n += 1\n x += n", false, {210, 211}},
      {"for i in range(20): x += random.integers(2, 0, 999, key=7)\nx % 20",
       false,
       {0, 1}},
      {"for i in range(20):\n random.seed(1)\n x += random.integers(2, 0, "
       "999)\nx % 20",
       false,
       {0, 1}}};
  for (const auto& [loop, is_node, values] : rows) {
    const std::string text = std::string("x = arange(2)\n") + loop;
    EXPECT_EQ(HasLoop(text), is_node) << loop;
    EXPECT_TRUE(Holds(RunText(text)[0], values)) << loop;
  }
}

TEST(ProgramText, AWhileRunsOnTheHostOrTheDevice) {
  const std::string collatz =
      "\nsteps = 0\nwhile n != 1:\n n = NEXT\n steps += 1\nsteps";
  const auto with = [&](const std::string& start, const std::string& next) {
    std::string text = start + collatz;
    return text.replace(text.find("NEXT"), 4, next);
  };
  const std::string host = with("n = 27", "3 * n + 1 if n % 2 else n // 2");
  const std::string device =
      with("n = full((), 27)", "where(n % 2 == 1, 3 * n + 1, n // 2)");
  EXPECT_FALSE(HasLoop(host));
  EXPECT_TRUE(HasLoop(device));
  EXPECT_TRUE(Holds(RunText(host)[0], {111}));
  EXPECT_TRUE(Holds(RunText(device)[0], {111}));
}

TEST(ProgramText, ErrorsGiveTheLineTheColumnAndTheCause) {
  const std::pair<const char*, const char*> rows[] = {
      {"", "1:1: the program is empty"},
      {"x = 1\r\ny = (x +\r\n 2", "2:5: this '(' is never closed"},
      {"(1]", "1:3: this ']' closes no '['"},
      {"1 +", "1:4: expected an expression, but found the end of the line"},
      {"1 2", "1:3: expected an operator"},
      {"1.5f", "1:1: '1.5f' is not a number"},
      {"010", "1:1: '010' is not a number"},
      {"1 \xe2\x88\x92 2", "1:3: unexpected byte 0xe2"},
      {"'a", "1:1: a string is plain ASCII"},
      {"import numpy", "1:1: programs have no 'import'"},
      {"1\n  2", "2:3: unexpected indentation"},
      {"for i in range(2):\n    1\n  2", "3:3: the indentation matches no"},
      {"for i in range(2):\n1", "2:1: expected the indented body"},
      {"for i in range(0): 1", "the program has no result"},
      {"x = ones(2)\nwhile x[0] < 9: x = sum(x)",
       "2:1: 'x' starts the loop as f32[2], but a turn leaves it f32[]"},
      {"x = ones(())\nwhile x < 9: return x", "2:1: a loop whose condition"},
      {"x = ones(())\nwhile x < 9: x += random.uniform((), key=1)",
       "leave out the key"},
      {"1 = 2", "1:1: only a name"},
      {"a, b = 1, 2, 3", "1:1: expected 2 values to unpack"},
      {"total = 1\ntotl", "2:1: unknown name 'totl'; did you mean 'total'?"},
      {"np.sum(1)", "1:1: unknown name 'np'; functions are called with no"},
      {"concatt([])", "did you mean 'concat'?"},
      {"sum(ones(2), axes=0)", "1:1: sum: has no argument 'axes'"},
      {"sum(ones(2), 0, axis=0)", "got two values for 'axis'"},
      {"sum(axis=0, ones(2))", "1:13: a positional argument follows"},
      {"astype(ones(2))", "needs the argument 'dtype'"},
      {"zeros(2.5)", "for 'shape', expected an integer, but got the float 2.5"},
      {"max(ones(2), ones(2))", "write maximum()"},
      {"ones(2) and 1", "1:9: an array has no truth value"},
      {"0 < ones(2) < 1", "1:13: an array has no truth value"},
      {"x = ones(2)\nx + x + ones(3)", "2:7: add: shapes (2,) and (3,)"},
      {"ones(2)[2]", "1:8: index 2 is out of range for axis 0 with size 2"},
      {"asarray([[1], [2, 3]])", "ragged"},
      {"asarray([300], dtype=u8)", "300 does not fit in u8"},
      {"1 // 0", "1:3: division by zero"},
      {"2 ** 64", "1:3: the integer does not fit in 64 bits"},
      {"x: f33[2]", "1:4: unknown dtype 'f33'"},
      {"x: f32[2]\nx: f32[2]", "2:1: the input 'x' is declared twice"},
      {"x: f32[-2]", "input x: shape (-2,) has a negative size"},
      {"x: i32[2] = normal()", "gives floats, but the input is i32"},
      {"x: u8[2] = randint(0, 300)", "299 does not fit in u8"},
      {"x: f32[2] = uniform(1, 1)", "must be below high"},
      {"f32", "1:1: expected an array, but got the dtype f32"}};
  for (const auto& row : rows) {
    EXPECT_ERROR(ProgramError, RunText(row.first), row.second) << row.first;
  }
}

TEST(ProgramText, LimitsAreErrorsAndNotCrashes) {
  for (const char* open : {"-", "not ", "2 ** ", "1 if 1 else "}) {
    EXPECT_ERROR(ProgramError, RunText(Repeat(open, 50000) + "1"), "100 deep");
  }
  EXPECT_ERROR(ProgramError, RunText(Repeat("(", 50000) + Repeat(")", 50000)),
               "100 deep");
  EXPECT_ERROR(ProgramError, RunText("x" + Repeat(".T", 50000)), "100 deep");
  EXPECT_ERROR(ProgramError, RunText(std::string(5 << 20, ' ')), "4 MiB");
  EXPECT_ERROR(ProgramError, RunText("for i in range(10 ** 18): 1"), "steps");
  EXPECT_ERROR(ProgramError, RunText("while True: 1"), "steps");
  EXPECT_ERROR(ProgramError,
               RunText("t = []\nfor i in range(100000): t = t + [1]"), "steps");
  EXPECT_ERROR(ProgramError, RunText("t = 1\nfor i in range(99): t = t, t"),
               "at most 1000000 items");
  EXPECT_ERROR(ProgramError, RunText("t = 1\nfor i in range(99): t = t,"),
               "nested 40 deep");
  EXPECT_ERROR(ProgramError, RunText("[0] * 10 ** 18"),
               "at most 1000000 items");
  EXPECT_TRUE(Holds(RunText("0" + Repeat(" + 1", 50000))[0], {50000}));
}

TEST(ProgramText, RandomTokensGiveAResultOrAProgramError) {
  const std::vector<std::string> tokens = {
      "x",      "x", "1",  "-2", "0.5",  "(",    ")",
      "[",      "]", ",",  ":",  "=",    "+",    "**",
      "@",      "<", "+=", ".T", "...",  "None", "f32",
      "\n",     ";", " ",  "if", "else", "not",  "for x in range(2):",
      "sum(x,", "x["};
  const Array x = zeros({2, 2});
  std::mt19937 random(1);
  int accepted = 0;
  for (int i = 0; i < 20000; ++i) {
    std::string text;
    for (int n = 1 + random() % 8; n > 0; --n) {
      text += tokens[random() % tokens.size()] + " ";
    }
    try {
      accepted += RunText(text, {{"x", x}}).empty() ? 0 : 1;
    } catch (const ProgramError& error) {
      ASSERT_FALSE(std::string(error.what()).find("internal") !=
                   std::string::npos)
          << text;
    }
  }
  EXPECT_GT(accepted, 100);
}

TEST(Registry, RandomArgumentsGiveAValidGraphOrAProgramError) {
  const std::vector<std::string> arguments = {"zeros((2, 3))",
                                              "zeros((3, 0, 1), dtype=i8)",
                                              "zeros((), dtype=bool)",
                                              "ones(3, dtype=u64)",
                                              "ones((3, 3), dtype=bf16)",
                                              "0",
                                              "1",
                                              "-1",
                                              "2.5",
                                              "2 ** 63",
                                              "-2 ** 63",
                                              "nan",
                                              "None",
                                              "True",
                                              "()",
                                              "(1, 0)",
                                              "[[1, 2], [0, 1]]",
                                              "i32",
                                              "bool",
                                              "f32",
                                              "1j",
                                              "ones((2, 2), dtype=c64)",
                                              "'bool'",
                                              "'ij'"};
  const Scope scope{"cpu"};
  std::mt19937 random(2);
  int accepted = 0;
  for (const frontend::Function& function : frontend::AllFunctions()) {
    for (int i = 0; i < 500; ++i) {
      std::string text = std::string(function.name) + "(";
      for (int n = 1 + random() % 3; n > 0; --n) {
        text += arguments[random() % arguments.size()] + ", ";
      }
      try {
        const Array result = RunText(text + ")")[0];
        ++accepted;
        if (result.size() < 1000) {
          ASSERT_NO_THROW(
              try { wait(result); } catch (const IndexError&) {
              } catch (const LinAlgError&){})
              << text;
        }
      } catch (const ProgramError& error) {
        ASSERT_EQ(std::string(error.what()).find("internal"), std::string::npos)
            << text;
      }
    }
  }
  EXPECT_GT(accepted, 5000);
}

using SeededInputs = OnEachDevice;
TARRY_TEST_ON_EACH_DEVICE(SeededInputs);

TEST_P(SeededInputs, FollowTheirDistributions) {
  const std::vector<Array> stats = RunText(R"(
      x: f32[40000]
      y: f32[40000]
      u: bf16[40000] = uniform(-3, -1)
      k: i8[40000] = randint(-128, 128)
      return (mean(x), var(x), mean(x ** 4), mean(x * y), mean(x[1:] * x[:-1]),
              min(u), max(u), mean(u), min(k), max(k)))");
  // Each bound is five standard errors.
  EXPECT_NEAR(item<double>(stats[0]), 0, 0.025);
  EXPECT_NEAR(item<double>(stats[1]), 1, 0.036);
  EXPECT_NEAR(item<double>(stats[2]), 3, 0.25);
  EXPECT_NEAR(item<double>(stats[3]), 0, 0.025);
  EXPECT_NEAR(item<double>(stats[4]), 0, 0.025);
  EXPECT_EQ(item<double>(stats[5]), -3);
  EXPECT_LT(item<double>(stats[6]), -1);
  EXPECT_NEAR(item<double>(stats[7]), -2, 0.016);
  EXPECT_EQ(item<int>(stats[8]), -128);
  EXPECT_EQ(item<int>(stats[9]), 127);
}

TEST_P(SeededInputs, DependOnTheNameAndNotOnTheRestOfTheProgram) {
  EXPECT_EQ(RunText("x: f32[9]")[0].to_vector<float>(),
            RunText("w: i8[2]; x: f32[3, 3]")[0].to_vector<float>());
}

}  // namespace
}  // namespace tarry::test

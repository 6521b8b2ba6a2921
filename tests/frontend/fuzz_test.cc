// Damaged files and programs give an error of the documented type, and nothing
// worse. TARRY_FUZZ_ROUNDS makes the runs longer.

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <random>

#include "frontend/program/program.h"
#include "tests/frontend/fixture.h"

namespace tarry::test {
namespace {

int Rounds() {
  const char* text = std::getenv("TARRY_FUZZ_ROUNDS");
  return text == nullptr ? 3000 : std::atoi(text);
}

class Mutator {
 public:
  explicit Mutator(std::vector<std::string> words) : words_(std::move(words)) {}

  std::string operator()(std::string text) {
    for (size_t edits = 1 + Below(3); edits > 0 && !text.empty(); --edits) {
      const size_t at = Below(text.size());
      const std::string& word = words_[Below(words_.size())];
      const size_t kind = Below(20);
      if (kind < 4) {
        text[at] = static_cast<char>(text[at] ^ 1 << Below(8));
      } else if (kind < 12) {
        text.replace(at, word.size(), word);
      } else if (kind < 15) {
        text.insert(at, word);
      } else if (kind < 17) {
        text.erase(at, 1 + Below(8));
      } else if (kind < 19) {
        text.insert(at, text.substr(Below(text.size()), Below(40)));
      } else {
        text.resize(at);
      }
    }
    return text;
  }

 private:
  size_t Below(size_t count) { return random_() % count; }

  std::vector<std::string> words_;
  std::mt19937 random_{4};
};

class FileFuzz : public testing::Test {
 protected:
  ~FileFuzz() override { unlink(path_.c_str()); }

  // `read` loads the file at `path_`, which has just been saved.
  void Fuzz(const std::function<void()>& read) {
    std::ifstream file(path_);
    const std::string whole(std::istreambuf_iterator<char>(file), {});
    const auto write = [&](const std::string& contents) {
      unlink(path_.c_str());  // Truncating would make some file systems flush.
      std::ofstream(path_) << contents;
    };
    for (size_t size = 0; size < whole.size(); ++size) {
      write(whole.substr(0, size));
      ASSERT_THROW(read(), IoError) << "cut to " << size;
    }
    Mutator mutate({std::string(1, '\0'),
                    std::string(8, '\0'),
                    "\xff\xff",
                    "\xff\xff\xff\xff",
                    "\xff\xff\xff\xff\xff\xff\xff\x7f",
                    "\1",
                    "\x08",
                    "0",
                    "9",
                    "-1",
                    "99999999999",
                    "1e9",
                    ",",
                    ":",
                    "(",
                    ")",
                    "[",
                    "]",
                    "{",
                    "}",
                    "'",
                    "\"",
                    "null",
                    "True ",
                    ">",
                    "PK\5\6",
                    "PK\6\7",
                    "\\u"});
    int accepted = 0;
    for (int round = 0; round < Rounds(); ++round) {
      write(mutate(whole));
      try {
        read();
        ++accepted;
      } catch (const IoError& error) {
        ASSERT_NE(std::string(error.what()).find(path_), std::string::npos);
      }
    }
    EXPECT_GT(accepted, 0);
  }

  const Scope scope_{"cpu"};
  const std::string path_ =
      testing::TempDir() + "fuzz-" + std::to_string(getpid());
  const std::map<std::string, Array> arrays_ = {
      {"a", asarray({1.5, 2.5, 3.5, 4.5, 5.5, 6.5}, {2, 3})},
      {"b", asarray({true, false})}};
};

TEST_F(FileFuzz, ADamagedNpyLoadsOrIsAnIoError) {
  save(path_, arrays_.at("a"));
  Fuzz([&] { load(path_); });
}

TEST_F(FileFuzz, ADamagedNpzGivesTheSavedValuesOrIsAnIoError) {
  for (const auto write : {savez, savez_compressed}) {
    write(path_, arrays_);
    Fuzz([&] {
      ASSERT_TRUE(Holds(load(path_, "a"), {1.5, 2.5, 3.5, 4.5, 5.5, 6.5}));
      load_all(path_);
    });
  }
}

TEST_F(FileFuzz, ADamagedSafetensorsLoadsOrIsAnIoError) {
  save_safetensors(path_, arrays_, {{"format", "pt"}});
  Fuzz([&] { load_all(path_); });
}

TEST_F(FileFuzz, ANameThatOtherReadersWouldRefuseIsNotSaved) {
  const Array& x = arrays_.at("a");
  for (const char* name : {"\xff", "\xc3", "\xc0\x80", "\xed\xa0\x80"}) {
    EXPECT_ERROR(ValueError, savez(path_, {{name, x}}), "UTF-8");
    EXPECT_ERROR(ValueError, save_safetensors(path_, {{name, x}}), "UTF-8");
  }
  EXPECT_ERROR(ValueError, save_safetensors(path_, {{"__metadata__", x}}),
               "reserved");
  EXPECT_NE(access(path_.c_str(), F_OK), 0);
}

// Placeholders stand for the inputs, so that a changed size allocates nothing.
TEST(ProgramFuzz, DamagedTextBuildsOrIsAProgramError) {
  const std::string programs[] = {
      "\xef\xbb\xbfx: bf16[4, 6]\r\nw: f32[6] = uniform(0.5, 1.5)  # "
      "\xc3\xa9\r\n"
      "f = astype(x, f32)\r\nreturn f * rsqrt(mean(f * f, axis=-1, "
      "keepdims=True) + 1e-6) * w, f.T[::-2, None, ...]",
      "u: f32[5, 5]\nfor i in range(1, 4):\n\tfor s in [1, -1]:\n\t\tu[i, "
      "1:-1] "
      "+= s * u[i - 1, :-2] ** 2\na, b = u.shape; u @ eye(a) if a < b <= 0x10 "
      "or not 1_0 else -u // 3 % 2",
      "k, j = random.split(random.key(7))\nn = random.integers((2, 3), -4, 9, "
      "key=k)\nconcat([n << 1, ~n]).reshape(3, 4)[[0, 2]] * "
      "random.normal(4, f64, key=j), pad(n, ((1, 0), (0, 2)))"};
  Mutator mutate({"(",
                  ")",
                  "[",
                  "]",
                  ",",
                  ":",
                  ".",
                  "=",
                  "-",
                  "**",
                  "\n",
                  "\t",
                  " ",
                  "\r",
                  "\\\n",
                  "#",
                  "'",
                  "\"",
                  "0",
                  "1",
                  "e",
                  "j",
                  "_",
                  "x",
                  "None",
                  "...",
                  "2**63",
                  "nan",
                  " for ",
                  " if ",
                  "return ",
                  "\xff",
                  std::string(1, '\0'),
                  std::string(150, '(')});
  const Scope scope{"cpu"};
  int accepted = 0;
  for (int round = 0; round < Rounds() + 3; ++round) {
    const std::string text =
        round < 3 ? programs[round] : mutate(programs[round % 3]);
    frontend::Inputs inputs({}, frontend::Inputs::kPlaceholders);
    try {
      frontend::Program(frontend::Source("p", text)).Build(inputs);
      ++accepted;
    } catch (const frontend::ProgramError& error) {
      ASSERT_GE(round, 3) << error.what();
      ASSERT_EQ(std::string(error.what()).find("internal"), std::string::npos)
          << text;
    }
  }
  EXPECT_GT(accepted, Rounds() / 100);
}

}  // namespace
}  // namespace tarry::test

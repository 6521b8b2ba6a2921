// Seeded fuzzing of all that reads a bundle, and bundles from C++.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <random>
#include <sstream>
#include <string>

#include "frontend/bundle/archive.h"
#include "tarry/tarry.h"

namespace tarry::frontend::bundle {
namespace {

using nlohmann::json;

constexpr const char* kStored = "tests/bundle/format_1.tarry";

std::string Scratch() { return testing::TempDir() + "/scratch.tarry"; }

TEST(Bundle, CppExportsNestsAndNamesTheirArrays) {
  const Scope cpu{"cpu"};
  const Array offset = asarray({10.0f, 20.0f});
  const auto function = [&](const Array& x, const Array& y) {
    return std::map<std::string, Array>{{"sum", x + y + offset}, {"x", x}};
  };
  export_bundle(Scratch(),
                {{"f", {{"x", "f32[n, 2]"}, {"y", "f32[]"}}, function}},
                {"cpu"}, {{"n", 1, 2}});
  const BundledFunction stored = Bundle(Scratch()).function();
  EXPECT_THAT(stored.results(), testing::ElementsAre("sum", "x"));
  EXPECT_THAT(stored(ones({2, 2}), full({}, 3.0))[0].to_vector<float>(),
              testing::ElementsAre(14, 24, 14, 24));
}

TEST(Bundle, AFunctionMayNotAssignToWhatItCaptures) {
  Array total = zeros(2);
  const auto function = [&](const Array& x) { return total += x; };
  EXPECT_THROW(
      export_bundle(Scratch(), {{"f", {{"x", "f32[2]"}}, function}}, {"cpu"}),
      ValueError);
  EXPECT_THAT(total.to_vector<float>(), testing::ElementsAre(0, 0));
}

// The directory's dates and attributes mean nothing, so some changes pass.
TEST(Reader, AChangedFileIsRefusedOrGivesTheSameEntries) {
  std::stringstream text;
  text << std::ifstream(kStored).rdbuf();
  const std::string whole = text.str();
  const std::string page = Archive(kStored).Read(Folder::kPages, 0);
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 1500; ++trial) {
    std::string bytes = whole;
    const size_t from_end = random() % (trial % 2 == 0 ? bytes.size() : 6000);
    const size_t at = bytes.size() - 1 - from_end;
    if (trial % 5 == 0) {
      bytes.erase(at, trial % 10 == 0 ? from_end + 1 : 1);
    } else {
      bytes[at] = static_cast<char>(bytes[at] ^ (1 + random() % 255));
    }
    std::ofstream(Scratch()) << bytes;
    try {
      EXPECT_EQ(Archive(Scratch()).Read(Folder::kPages, 0), page);
    } catch (const IoError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 750);
}

// Replaces or removes one value, at any depth.
void Mutate(json& value, std::mt19937& random) {
  if (value.is_structured() && !value.empty() && random() % 16 != 0) {
    const auto part =
        std::next(value.begin(), static_cast<int>(random() % value.size()));
    if (random() % 24 != 0) return Mutate(*part, random);
    value.erase(part);
    return;
  }
  const json others[] = {0,
                         1,
                         -1,
                         7,
                         1 << 20,
                         INT64_MAX,
                         INT64_MIN,
                         0.5,
                         nullptr,
                         "",
                         "loop",
                         "source",
                         "f32[n]",
                         json::array(),
                         json::object()};
  value = others[random() % std::size(others)];
}

// As if the checksum had been repaired.
TEST(Reader, ChangedContentsAreRefusedOrHaveNoNumberOutOfRange) {
  const Archive archive(kStored);
  const json manifest = json::parse(Encode(archive.manifest()));
  const json variant =
      json::from_cbor(VariantInPage(archive.Read(Folder::kPages, 0), 0));
  std::mt19937 random(2);
  int refused = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    json changed = trial % 2 == 0 ? manifest : variant;
    Mutate(changed, random);
    try {
      archive.Decode([&] {
        if (trial % 2 == 0) return void(DecodeManifest(changed.dump()));
        std::string bytes;
        json::to_cbor(changed, bytes);
        for (const auto& plans : DecodeVariant(bytes).plans) {
          for (const codegen::Plan& plan : plans) {
            for (const codegen::Step& step : plan.steps)
              ForEachBuffer(
                  step, [&](size_t id) { EXPECT_LT(id, plan.buffers.size()); });
          }
        }
      });
    } catch (const IoError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 400);
}

}  // namespace
}  // namespace tarry::frontend::bundle

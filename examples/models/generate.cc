// Continues a text with GPT-2, always by the likeliest token. FOLDER has
// config.json, model.safetensors, vocab.json and merges.txt.

#include <tarry/tarry.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "examples/models/arguments.h"
#include "examples/models/gpt2.h"
#include "examples/models/tokenizer.h"

namespace ta = tarry;
using Clock = std::chrono::steady_clock;

std::ifstream open(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw ta::IoError(path + ": cannot be opened");
  return file;
}

std::int64_t token_count(const std::string& text) {
  if (text.empty() || text.size() > 9 ||
      text.find_first_not_of("0123456789") != std::string::npos ||
      std::stol(text) == 0) {
    throw ta::ValueError("'" + text + "' is not a number of tokens");
  }
  return std::stol(text);
}

// Whether they were compiled now or by an earlier run.
std::int64_t kernels_so_far() {
  const ta::Stats stats = ta::stats();
  return stats.compiles + stats.disk_cache_hits;
}

void continue_text(const std::string& folder, const std::string& prompt,
                   const examples::Options& options) {
  const std::int64_t count = token_count(options.at("--tokens"));
  const auto config = nlohmann::json::parse(open(folder + "/config.json"));
  std::ifstream merges = open(folder + "/merges.txt");
  const examples::Tokenizer tokenizer(
      nlohmann::json::parse(open(folder + "/vocab.json")), merges);
  const examples::Gpt2 model(ta::load_all(folder + "/model.safetensors"),
                             config.at("n_head"),
                             config.at("layer_norm_epsilon"),
                             examples::float_type(options.at("--dtype")));
  std::vector<std::int64_t> tokens = tokenizer.encode(prompt);
  const auto given = static_cast<std::int64_t>(tokens.size());
  if (given == 0) throw ta::ValueError("the prompt is empty");
  if (given + count > model.context()) {
    throw ta::ValueError("the prompt's " + std::to_string(given) +
                         " tokens and " + std::to_string(count) +
                         " more exceed the model's " +
                         std::to_string(model.context()));
  }

  std::cout << prompt << std::flush;
  examples::Gpt2::Cache cache;
  ta::Array next = ta::asarray(tokens);
  std::vector<ta::Array> all_logits;
  std::vector<std::int64_t> new_kernels;
  std::vector<double> milliseconds;
  for (std::int64_t i = 0; i < count; ++i) {
    const Clock::time_point start = Clock::now();
    const std::int64_t kernels = kernels_so_far();
    const ta::Array logits = model(next, cache);
    next = argmax(logits, 0, ta::keepdims);
    ta::eval(logits, next, cache.layers);
    tokens.push_back(ta::item<std::int64_t>(next));
    new_kernels.push_back(kernels_so_far() - kernels);
    milliseconds.push_back(
        std::chrono::duration<double, std::milli>(Clock::now() - start)
            .count());
    if (!options.at("--out").empty()) all_logits.push_back(logits);
    if (tokens.back() == config.at("eos_token_id")) break;
    std::cout << tokenizer.decode(tokens.back()) << std::flush;
  }
  std::cout << std::endl;

  std::sort(milliseconds.begin(), milliseconds.end());
  const auto last = std::find_if(new_kernels.rbegin(), new_kernels.rend(),
                                 [](std::int64_t n) { return n > 0; });
  std::fprintf(
      stderr,
      "%zu tokens, median %.2f ms each; no new kernel after token %td\n",
      milliseconds.size(), milliseconds[milliseconds.size() / 2],
      new_kernels.rend() - last);
  if (options.at("--out").empty()) return;
  ta::savez(options.at("--out"),
            {{"tokens", ta::asarray(tokens)},
             {"logits", astype(stack(all_logits), ta::f32)},
             {"new_kernels", ta::asarray(new_kernels)}});
}

int main(int argc, char** argv) {
  examples::Options options = {
      {"--tokens", "40"}, {"--dtype", "f32"}, {"--out", ""}};
  if (!examples::parse_options(argc, argv, 3, options)) {
    std::cerr << "usage: generate FOLDER PROMPT [--tokens 40] [--dtype f32] "
                 "[--out STEPS.npz]\n";
    return 2;
  }
  try {
    continue_text(argv[1], argv[2], options);
  } catch (const std::exception& error) {
    std::cerr << "generate: " << error.what() << "\n";
    return 1;
  }
}

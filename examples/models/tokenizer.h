// GPT-2's byte-pair encoding.

#ifndef TARRY_EXAMPLES_MODELS_TOKENIZER_H_
#define TARRY_EXAMPLES_MODELS_TOKENIZER_H_

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace examples {

class Tokenizer {
 public:
  // `merges` is the text of merges.txt: a pair to a line, best first.
  Tokenizer(const std::map<std::string, std::int64_t>& vocabulary,
            std::istream& merges);

  // Throws tarry::ValueError unless the text is UTF-8.
  std::vector<std::int64_t> encode(std::string_view text) const;

  // A token's bytes, which may be only part of a character.
  const std::string& decode(std::int64_t token) const;

 private:
  void encode_word(std::string_view word,
                   std::vector<std::int64_t>& tokens) const;

  // The files spell each byte as one printable character.
  std::array<std::string, 256> spelling_;
  std::unordered_map<std::string, std::int64_t> tokens_;  // By spelling.
  std::unordered_map<std::string, size_t> ranks_;         // By "left right".
  std::unordered_map<std::int64_t, std::string> bytes_;
};

}  // namespace examples

#endif  // TARRY_EXAMPLES_MODELS_TOKENIZER_H_

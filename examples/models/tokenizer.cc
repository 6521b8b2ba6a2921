#include "examples/models/tokenizer.h"

#include <pcre2.h>
#include <tarry/error.h>

#include <istream>
#include <memory>

namespace examples {
namespace {

constexpr std::string_view kEndOfText = "<|endoftext|>";

// The words within which bytes merge, as the model was trained with.
constexpr std::string_view kWord =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

std::vector<std::string_view> split_words(std::string_view text) {
  const auto units = [](std::string_view s) {
    return reinterpret_cast<PCRE2_SPTR>(s.data());
  };
  int error = 0;
  size_t offset = 0;
  const std::unique_ptr<pcre2_code, void (*)(pcre2_code*)> pattern(
      pcre2_compile(units(kWord), kWord.size(), PCRE2_UTF | PCRE2_UCP, &error,
                    &offset, nullptr),
      pcre2_code_free);
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  std::vector<std::string_view> words;
  for (size_t start = 0; start < text.size(); start += words.back().size()) {
    // Any character begins a word, and the first call checks the whole text.
    if (pcre2_match(pattern.get(), units(text), text.size(), start,
                    start == 0 ? 0 : PCRE2_NO_UTF_CHECK, match.get(),
                    nullptr) < 0) {
      throw tarry::ValueError("the text is not UTF-8");
    }
    const size_t end = pcre2_get_ovector_pointer(match.get())[1];
    words.push_back(text.substr(start, end - start));
  }
  return words;
}

// For a code point below 0x800.
std::string utf8(int code) {
  if (code < 0x80) return {static_cast<char>(code)};
  return {static_cast<char>(0xc0 | code >> 6),
          static_cast<char>(0x80 | (code & 0x3f))};
}

}  // namespace

Tokenizer::Tokenizer(const std::map<std::string, std::int64_t>& vocabulary,
                     std::istream& merges)
    : tokens_(vocabulary.begin(), vocabulary.end()) {
  // Visible Latin-1 characters spell themselves. The rest count on from 256.
  std::unordered_map<std::string, char> byte_of;
  for (int byte = 0, spare = 256; byte < 256; ++byte) {
    const bool visible =
        (byte > ' ' && byte <= '~') || (byte > 0xa0 && byte != 0xad);
    spelling_[byte] = utf8(visible ? byte : spare++);
    byte_of[spelling_[byte]] = static_cast<char>(byte);
  }
  for (const auto& [spelt, token] : vocabulary) {
    std::string& bytes = bytes_[token];
    std::string character;
    for (const char unit : spelt) {
      const auto found = byte_of.find(character += unit);
      if (found == byte_of.end()) continue;
      bytes += found->second;
      character.clear();
    }
  }
  for (std::string line; std::getline(merges, line);) {
    ranks_.emplace(line, ranks_.size());
  }
}

std::vector<std::int64_t> Tokenizer::encode(std::string_view text) const {
  std::vector<std::int64_t> tokens;
  const auto special = tokens_.find(std::string(kEndOfText));
  while (true) {
    const size_t end = special == tokens_.end() ? std::string_view::npos
                                                : text.find(kEndOfText);
    for (std::string_view word : split_words(text.substr(0, end))) {
      encode_word(word, tokens);
    }
    if (end == std::string_view::npos) return tokens;
    tokens.push_back(special->second);
    text.remove_prefix(end + kEndOfText.size());
  }
}

void Tokenizer::encode_word(std::string_view word,
                            std::vector<std::int64_t>& tokens) const {
  std::vector<std::string> parts;
  for (const char byte : word) {
    parts.push_back(spelling_[static_cast<unsigned char>(byte)]);
  }
  while (true) {
    auto best = parts.end();
    size_t best_rank = ranks_.size();
    for (auto left = parts.begin(); left + 1 < parts.end(); ++left) {
      const auto found = ranks_.find(left[0] + " " + left[1]);
      if (found == ranks_.end() || found->second >= best_rank) continue;
      best = left;
      best_rank = found->second;
    }
    if (best == parts.end()) break;
    best[0] += best[1];
    parts.erase(best + 1);
  }
  for (const std::string& part : parts) {
    const auto found = tokens_.find(part);
    if (found == tokens_.end()) {
      throw tarry::ValueError("the vocabulary has no token '" + part + "'");
    }
    tokens.push_back(found->second);
  }
}

const std::string& Tokenizer::decode(std::int64_t token) const {
  const auto found = bytes_.find(token);
  if (found == bytes_.end()) {
    throw tarry::ValueError("the vocabulary has no token number " +
                            std::to_string(token));
  }
  return found->second;
}

}  // namespace examples

// Reading and replacing files. Failures throw IoError with the path and cause.

#ifndef TARRY_FRONTEND_IO_FILE_H_
#define TARRY_FRONTEND_IO_FILE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"

namespace tarry::frontend {

// Bytes read in order: a file, or a part of one.
class Reader {
 public:
  Reader() = default;
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  virtual ~Reader() = default;

  // The bytes not yet read. Unknown for a pipe.
  virtual std::optional<int64_t> Remaining() const = 0;

  // These read less than was asked for only at the end.
  virtual int64_t ReadInto(char* out, int64_t bytes) = 0;
  std::string Read(int64_t bytes);

  // Throws if what was read turns out to be damaged.
  virtual void Finish() {}
};

class InputFile final : public Reader {
 public:
  explicit InputFile(std::string path);
  ~InputFile() override;

  std::optional<int64_t> Remaining() const override;
  int64_t ReadInto(char* out, int64_t bytes) override;

 private:
  friend class FileRange;

  std::string path_;
  int descriptor_;
};

// Part of a regular file. Reading it leaves the file's own position alone.
class FileRange final : public Reader {
 public:
  FileRange(const InputFile& file, int64_t start, int64_t bytes)
      : file_(file), next_(start), end_(start + bytes) {}

  std::optional<int64_t> Remaining() const override { return end_ - next_; }
  int64_t ReadInto(char* out, int64_t bytes) override;

 private:
  const InputFile& file_;
  int64_t next_;
  const int64_t end_;
};

using Append = absl::FunctionRef<void(std::string_view bytes)>;

// Lets `fill` write a new file, and only then gives it the name `path`.
void ReplaceFile(const std::string& path, absl::FunctionRef<void(Append)> fill);

// Throws "cannot load LABEL: CAUSE". A label is "'x.npy'" or "'w' from
// 'a.npz'".
[[noreturn]] void FailLoad(std::string_view label, std::string_view cause);

template <typename... Parts>
[[noreturn]] void Refuse(std::string_view label, const Parts&... cause) {
  FailLoad(label, absl::StrCat(cause...));
}

// In quotes, with control characters escaped, and cut short if it is long.
std::string Quoted(std::string_view text);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_IO_FILE_H_

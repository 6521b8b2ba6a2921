// Reading and replacing files. Failures throw IoError with the path and cause.

#ifndef TARRY_FRONTEND_IO_FILE_H_
#define TARRY_FRONTEND_IO_FILE_H_

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace tarry::frontend {

class InputFile {
 public:
  explicit InputFile(std::string path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  // The bytes not yet read. Unknown for a pipe.
  std::optional<int64_t> Remaining() const;

  // These read less than was asked for only at the end of the file.
  int64_t Read(char* out, int64_t bytes);
  std::string Read(int64_t bytes);

 private:
  std::string path_;
  int descriptor_;
};

// Writes the parts to a new file, and only then gives it the name `path`.
void ReplaceFile(const std::string& path,
                 std::initializer_list<std::string_view> parts);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_IO_FILE_H_

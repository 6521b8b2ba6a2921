// The zip format, with its 64-bit extension, as far as .npz files and bundles
// use it.

#ifndef TARRY_FRONTEND_IO_ZIP_H_
#define TARRY_FRONTEND_IO_ZIP_H_

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/io/file.h"

namespace tarry::frontend {

enum class ZipMethod : uint16_t { kStored = 0, kDeflated = 8 };

namespace zip {

// The first four bytes of each kind of record.
inline constexpr std::string_view kLocalHeader = "PK\3\4";
inline constexpr std::string_view kDirectoryEntry = "PK\1\2";
inline constexpr std::string_view kEnd = "PK\5\6";
inline constexpr std::string_view kEnd64 = "PK\6\6";
inline constexpr std::string_view kEnd64Locator = "PK\6\7";

// In a 32-bit field: the value is in the extra field that has this tag.
inline constexpr uint64_t kSeeZip64 = 0xffffffff;
inline constexpr uint64_t kZip64Tag = 1;

}  // namespace zip

// As the directory has it: nothing is checked until it is opened.
struct ZipEntry {
  std::string name;
  ZipMethod method = ZipMethod::kStored;
  bool encrypted = false;
  uint32_t checksum = 0;
  uint64_t bytes = 0;
  uint64_t packed_bytes = 0;
  uint64_t header_offset = 0;
};

// `size` is the file's. These throw IoError about `label`.
std::vector<ZipEntry> ReadZipDirectory(const InputFile& file, int64_t size,
                                       std::string_view label);
std::unique_ptr<Reader> OpenZipEntry(const InputFile& file, int64_t size,
                                     const ZipEntry& entry,
                                     std::string_view label);

// Always writes 64-bit sizes, so that a large archive takes no other path.
// Every entry has the same date, so that equal contents give equal files.
class ZipWriter {
 public:
  explicit ZipWriter(Append append) : append_(append) {}

  // Throws ValueError for a name that the format cannot hold.
  void Add(const std::string& name,
           std::initializer_list<std::string_view> parts, ZipMethod method);
  void Finish();

 private:
  void Write(std::string_view bytes);

  const Append append_;
  uint64_t offset_ = 0;
  uint64_t entries_ = 0;
  std::string directory_;
};

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_IO_ZIP_H_

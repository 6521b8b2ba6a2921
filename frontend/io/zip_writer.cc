#include <zlib.h>

#include <algorithm>
#include <bit>

#include "absl/cleanup/cleanup.h"
#include "frontend/io/zip.h"
#include "tarry/error.h"

namespace tarry::frontend {
namespace {

constexpr uint64_t kVersion = 45;  // 4.5, which has 64-bit sizes.
constexpr uint64_t kMadeOnUnix = 3 << 8;
constexpr uint64_t kFileMode = 0100644;
constexpr uint64_t kUtf8Name = 1 << 11;
constexpr uint64_t kFirstOf1980 = 0x21;
constexpr size_t kLongestName = 0xffff;
constexpr size_t kPieceBytes = 1 << 18;

template <int kBytes>
std::string Field(uint64_t value) {
  return {reinterpret_cast<const char*>(&value), kBytes};
}

// Python refuses a whole archive if one name is not.
bool IsUtf8(std::string_view text) {
  constexpr uint32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};
  for (size_t i = 0; i < text.size();) {
    const auto lead = static_cast<uint8_t>(text[i++]);
    const int length = std::countl_one(lead);
    if (length == 0) continue;
    if (length == 1 || length > 4) return false;
    uint32_t code = lead & (0x7f >> length);
    for (int more = 1; more < length; ++more, ++i) {
      if (i == text.size() || (text[i] & 0xc0) != 0x80) return false;
      code = code << 6 | (text[i] & 0x3f);
    }
    if (code < kLeast[length] || code > 0x10ffff || code >> 11 == 0x1b) {
      return false;
    }
  }
  return true;
}

std::string Deflate(std::initializer_list<std::string_view> parts) {
  constexpr int kDefaultMemoryLevel = 8;
  z_stream stream = {};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS,
                   kDefaultMemoryLevel, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw OutOfMemoryError("cannot allocate memory for compressing");
  }
  const absl::Cleanup end = [&] { deflateEnd(&stream); };
  std::string packed;
  const auto feed = [&](std::string_view piece, int flush) {
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(piece.data()));
    stream.avail_in = piece.size();
    do {
      char out[1 << 14];
      stream.next_out = reinterpret_cast<Bytef*>(out);
      stream.avail_out = sizeof out;
      deflate(&stream, flush);
      packed.append(out, sizeof out - stream.avail_out);
    } while (stream.avail_out == 0);
  };
  for (const std::string_view part : parts) {
    for (size_t at = 0; at < part.size(); at += kPieceBytes) {
      feed(part.substr(at, kPieceBytes), Z_NO_FLUSH);
    }
  }
  feed("", Z_FINISH);
  return packed;
}

}  // namespace

void ZipWriter::Write(std::string_view bytes) {
  append_(bytes);
  offset_ += bytes.size();
}

void ZipWriter::Add(const std::string& name,
                    std::initializer_list<std::string_view> parts,
                    ZipMethod method) {
  if (name.size() > kLongestName || name.find('\0') != std::string::npos ||
      !IsUtf8(name)) {
    throw ValueError(
        absl::StrCat("savez: the name ", Quoted(name),
                     " must be UTF-8 text of under 64 KiB, with no zero byte"));
  }
  uint64_t bytes = 0;
  uint64_t checksum = 0;
  for (const std::string_view part : parts) {
    if (part.empty()) continue;
    bytes += part.size();
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(part.data()),
                       part.size());
  }
  const bool stored = method == ZipMethod::kStored;
  const std::string packed = stored ? "" : Deflate(parts);

  const std::string common = absl::StrCat(
      Field<2>(kVersion), Field<2>(kUtf8Name),
      Field<2>(static_cast<uint64_t>(method)), Field<2>(0),
      Field<2>(kFirstOf1980), Field<4>(checksum), Field<4>(zip::kSeeZip64),
      Field<4>(zip::kSeeZip64), Field<2>(name.size()));
  const auto extra = [](const std::string& values) {
    return Field<2>(zip::kZip64Tag) + Field<2>(values.size()) + values;
  };
  const std::string sizes =
      Field<8>(bytes) + Field<8>(stored ? bytes : packed.size());
  const std::string listed = extra(sizes + Field<8>(offset_));
  absl::StrAppend(
      &directory_, zip::kDirectoryEntry, Field<2>(kMadeOnUnix | kVersion),
      common, Field<2>(listed.size()),
      Field<6>(0),  // The comment's length, disk and attributes.
      Field<4>(kFileMode << 16), Field<4>(zip::kSeeZip64), name, listed);
  ++entries_;

  const std::string local = extra(sizes);
  Write(absl::StrCat(zip::kLocalHeader, common, Field<2>(local.size()), name,
                     local));
  if (stored) {
    for (const std::string_view part : parts) Write(part);
  } else {
    Write(packed);
  }
}

void ZipWriter::Finish() {
  const uint64_t start = offset_;
  Write(directory_);
  // NumPy knows an empty archive by its starting with the plain end record.
  if (entries_ > 0) {
    const std::string end =
        absl::StrCat(Field<2>(kMadeOnUnix | kVersion), Field<2>(kVersion),
                     Field<8>(0),  // The disks.
                     Field<8>(entries_), Field<8>(entries_),
                     Field<8>(directory_.size()), Field<8>(start));
    Write(absl::StrCat(zip::kEnd64, Field<8>(end.size()), end,
                       zip::kEnd64Locator, Field<4>(0), Field<8>(offset_),
                       Field<4>(1)));
  }
  const std::string count = Field<2>(std::min<uint64_t>(entries_, 0xffff));
  Write(absl::StrCat(
      zip::kEnd, Field<4>(0), count, count,
      Field<4>(std::min<uint64_t>(directory_.size(), zip::kSeeZip64)),
      Field<4>(std::min(start, zip::kSeeZip64)), Field<2>(0)));
}

}  // namespace tarry::frontend

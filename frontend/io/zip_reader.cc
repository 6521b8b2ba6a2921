#include <zlib.h>

#include <algorithm>
#include <cstring>

#include "frontend/io/zip.h"
#include "tarry/error.h"

namespace tarry::frontend {
namespace {

constexpr int64_t kEndBytes = 22;
constexpr int64_t kLocatorBytes = 20;
constexpr int64_t kEnd64Bytes = 56;
constexpr int64_t kLocalHeaderBytes = 30;
constexpr int64_t kLongestComment = 0xffff;

// Room for a million entries.
constexpr uint64_t kMaxDirectoryBytes = 256 << 20;

// Deflate cannot expand data further.
constexpr uint64_t kGreatestRatio = 1032;

// zlib counts in 32 bits, and a piece this long is checksummed from the cache.
constexpr int64_t kPieceBytes = 1 << 18;

[[noreturn]] void Damaged(std::string_view label, std::string_view how) {
  Refuse(label, "the zip archive is damaged: ", how);
}

// Reads little-endian fields in turn.
class Fields {
 public:
  Fields(std::string_view bytes, std::string_view label)
      : rest_(bytes), label_(label) {}

  size_t left() const { return rest_.size(); }

  std::string_view Take(size_t bytes) {
    if (bytes > rest_.size()) Damaged(label_, "a record is cut off");
    const std::string_view taken = rest_.substr(0, bytes);
    rest_.remove_prefix(bytes);
    return taken;
  }

  uint64_t Number(size_t bytes) {
    uint64_t value = 0;
    std::memcpy(&value, Take(bytes).data(), bytes);
    return value;
  }

  void Expect(std::string_view signature) {
    if (Take(4) != signature) Damaged(label_, "a record is not in its place");
  }

 private:
  std::string_view rest_;
  std::string_view label_;
};

void CheckInside(uint64_t start, uint64_t bytes, uint64_t size,
                 std::string_view label) {
  if (start > size || bytes > size - start) {
    Damaged(label, "it claims more than the file holds");
  }
}

std::string ReadInside(const InputFile& file, int64_t size, uint64_t start,
                       uint64_t bytes, std::string_view label) {
  CheckInside(start, bytes, size, label);
  return FileRange(file, start, bytes).Read(bytes);
}

std::string FindDirectory(const InputFile& file, int64_t size,
                          std::string_view label) {
  const int64_t tail_bytes =
      std::min(size, kLocatorBytes + kEndBytes + kLongestComment);
  const std::string tail =
      ReadInside(file, size, size - tail_bytes, tail_bytes, label);
  const size_t end = tail_bytes < kEndBytes
                         ? std::string::npos
                         : tail.rfind(zip::kEnd, tail_bytes - kEndBytes);
  if (end == std::string::npos) {
    Refuse(label, "it is a zip archive that is cut off before its directory");
  }
  Fields record(std::string_view(tail).substr(end), label);
  record.Take(12);  // The signature, disks and counts.
  uint64_t bytes = record.Number(4);
  uint64_t start = record.Number(4);
  if (end >= kLocatorBytes) {
    Fields locator(std::string_view(tail).substr(end - kLocatorBytes), label);
    if (locator.Take(4) == zip::kEnd64Locator) {
      locator.Take(4);  // The disk.
      const std::string text =
          ReadInside(file, size, locator.Number(8), kEnd64Bytes, label);
      Fields wide(text, label);
      wide.Expect(zip::kEnd64);
      wide.Take(36);  // Its own size, versions, disks and counts.
      bytes = wide.Number(8);
      start = wide.Number(8);
    }
  }
  if (bytes > kMaxDirectoryBytes) {
    Damaged(label, absl::StrCat("its directory claims ", bytes, " bytes"));
  }
  return ReadInside(file, size, start, bytes, label);
}

ZipEntry ReadEntry(Fields& directory, std::string_view label) {
  ZipEntry entry;
  directory.Expect(zip::kDirectoryEntry);
  directory.Take(4);  // Versions.
  entry.encrypted = (directory.Number(2) & 1) != 0;
  entry.method = static_cast<ZipMethod>(directory.Number(2));
  directory.Take(4);  // The time and date.
  entry.checksum = directory.Number(4);
  entry.packed_bytes = directory.Number(4);
  entry.bytes = directory.Number(4);
  const uint64_t name_bytes = directory.Number(2);
  const uint64_t extra_bytes = directory.Number(2);
  const uint64_t comment_bytes = directory.Number(2);
  directory.Take(8);  // The disk and attributes.
  entry.header_offset = directory.Number(4);
  entry.name = directory.Take(name_bytes);
  for (Fields extras(directory.Take(extra_bytes), label); extras.left() >= 4;) {
    const uint64_t tag = extras.Number(2);
    Fields extra(extras.Take(extras.Number(2)), label);
    if (tag != zip::kZip64Tag) continue;
    for (uint64_t* field :
         {&entry.bytes, &entry.packed_bytes, &entry.header_offset}) {
      if (*field == zip::kSeeZip64) *field = extra.Number(8);
    }
  }
  directory.Take(comment_bytes);
  return entry;
}

class EntryReader final : public Reader {
 public:
  EntryReader(const InputFile& file, int64_t start, const ZipEntry& entry,
              std::string_view label)
      : packed_(file, start, entry.packed_bytes),
        deflated_(entry.method == ZipMethod::kDeflated),
        expected_checksum_(entry.checksum),
        label_(label),
        remaining_(entry.bytes) {
    if (deflated_ && inflateInit2(&stream_, -MAX_WBITS) != Z_OK) {
      throw OutOfMemoryError("cannot allocate memory for decompressing");
    }
  }

  ~EntryReader() override {
    if (deflated_) inflateEnd(&stream_);
  }

  std::optional<int64_t> Remaining() const override { return remaining_; }

  int64_t ReadInto(char* out, int64_t bytes) override {
    bytes = std::min(bytes, remaining_);
    for (int64_t done = 0; done < bytes;) {
      const int64_t wanted = std::min(bytes - done, kPieceBytes);
      if ((deflated_ ? Inflate(out + done, wanted)
                     : packed_.ReadInto(out + done, wanted)) < wanted) {
        Damaged(label_, "the data ends early");
      }
      checksum_ =
          crc32(checksum_, reinterpret_cast<Bytef*>(out + done), wanted);
      done += wanted;
    }
    remaining_ -= bytes;
    return bytes;
  }

  void Finish() override {
    while (remaining_ > 0) Read(std::min(remaining_, kPieceBytes));
    if (checksum_ != expected_checksum_) {
      Damaged(label_, "the data does not match its checksum");
    }
  }

 private:
  int64_t Inflate(char* out, int64_t bytes) {
    stream_.next_out = reinterpret_cast<Bytef*>(out);
    stream_.avail_out = bytes;
    while (stream_.avail_out > 0) {
      if (stream_.avail_in == 0) {
        input_ = packed_.Read(std::min(*packed_.Remaining(), kPieceBytes));
        stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
        stream_.avail_in = input_.size();
      }
      const int status = inflate(&stream_, Z_NO_FLUSH);
      if (status == Z_STREAM_END || status == Z_BUF_ERROR) break;
      if (status != Z_OK) Damaged(label_, "the data does not decompress");
    }
    return bytes - stream_.avail_out;
  }

  FileRange packed_;
  const bool deflated_;
  const uint32_t expected_checksum_;
  const std::string label_;
  int64_t remaining_;
  uint32_t checksum_ = 0;
  std::string input_;
  z_stream stream_ = {};
};

}  // namespace

std::vector<ZipEntry> ReadZipDirectory(const InputFile& file, int64_t size,
                                       std::string_view label) {
  const std::string text = FindDirectory(file, size, label);
  std::vector<ZipEntry> entries;
  // Entries that share their data could expand a small file without limit.
  uint64_t claimed = 0;
  for (Fields directory(text, label); directory.left() > 0;) {
    entries.push_back(ReadEntry(directory, label));
    CheckInside(claimed, entries.back().packed_bytes, size, label);
    claimed += entries.back().packed_bytes;
  }
  return entries;
}

std::unique_ptr<Reader> OpenZipEntry(const InputFile& file, int64_t size,
                                     const ZipEntry& entry,
                                     std::string_view label) {
  if (entry.encrypted) Refuse(label, "it is encrypted");
  const bool stored = entry.method == ZipMethod::kStored;
  if (!stored && entry.method != ZipMethod::kDeflated) {
    Refuse(label, "it is compressed by zip method ",
           static_cast<int>(entry.method), ", and only deflate is read");
  }
  if (entry.bytes / (stored ? 1 : kGreatestRatio) > entry.packed_bytes) {
    Damaged(label, absl::StrCat("it claims ", entry.bytes, " bytes from ",
                                entry.packed_bytes));
  }
  const std::string text =
      ReadInside(file, size, entry.header_offset, kLocalHeaderBytes, label);
  Fields header(text, label);
  header.Expect(zip::kLocalHeader);
  header.Take(22);  // What the directory has too.
  uint64_t start = entry.header_offset + kLocalHeaderBytes;
  start += header.Number(2);  // The name.
  start += header.Number(2);  // The extra fields.
  CheckInside(start, entry.packed_bytes, size, label);
  return std::make_unique<EntryReader>(file, start, entry, label);
}

}  // namespace tarry::frontend

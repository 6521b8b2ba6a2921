#include "frontend/bundle/archive.h"

#include <xxhash.h>

#include <algorithm>
#include <new>
#include <utility>

#include "frontend/io/array_file.h"
#include "tarry/error.h"
#include "tarry/version.h"

namespace tarry::frontend::bundle {
namespace {

constexpr std::string_view kChecksum = "checksum";

std::string NameOf(Folder folder, int64_t number) {
  constexpr const char* kFolders[] = {"constants/", "pages/", "kernels/"};
  return absl::StrCat(kFolders[static_cast<int>(folder)], number);
}

class Checksum {
 public:
  Checksum() { XXH3_128bits_reset(&state_); }

  void Add(std::string_view bytes) {
    XXH3_128bits_update(&state_, bytes.data(), bytes.size());
  }
  runtime::Digest Value() const {
    const XXH128_hash_t hash = XXH3_128bits_digest(&state_);
    return {hash.low64, hash.high64};
  }

 private:
  XXH3_state_t state_ = {};
};

}  // namespace

void WriteArchive(const std::string& path,
                  absl::FunctionRef<Manifest(AddEntry)> fill) {
  ReplaceFile(path, [&](Append append) {
    Checksum checksum;
    const auto write = [&](std::string_view bytes) {
      checksum.Add(bytes);
      append(bytes);
    };
    ZipWriter zip(write);
    const Manifest manifest =
        fill([&](Folder folder, int64_t number, std::string_view bytes) {
          // Weights hardly shrink, and would take longer to load.
          zip.Add(NameOf(folder, number), {bytes},
                  folder == Folder::kConstants ? ZipMethod::kStored
                                               : ZipMethod::kDeflated);
        });
    zip.Add(std::string(kBundleManifest), {Encode(manifest)},
            ZipMethod::kDeflated);
    zip.Add(std::string(kChecksum), {checksum.Value().Hex()},
            ZipMethod::kStored);
    zip.Finish();
  });
}

Archive::Archive(const std::string& path)
    : label_(absl::StrCat("'", path, "'")),
      file_(path),
      size_(file_.Remaining().value_or(0)) {
  const auto refuse_other = [&] { Refuse(label_, "it is not a bundle"); };
  if (FileRange(file_, 0, size_).Read(4) != zip::kLocalHeader) refuse_other();
  for (ZipEntry& entry : ReadZipDirectory(file_, size_, label_))
    entries_.try_emplace(std::string(entry.name), std::move(entry));
  if (!entries_.contains(kBundleManifest)) refuse_other();
  const std::string text = Read(Find(kBundleManifest));
  int64_t format = 0;
  Decode([&] { format = FormatOf(text); });
  if (format != kFormat) {
    Refuse(label_, "it is a bundle of format ", format,
           ", but Tarry " TARRY_VERSION " reads only format ", kFormat,
           ". Upgrade Tarry, or export it again with this version");
  }

  constexpr int64_t kPieceBytes = 1 << 18;
  const ZipEntry& last = Find(kChecksum);
  const std::string expected = Read(last);
  FileRange rest(file_, 0, static_cast<int64_t>(last.header_offset));
  std::string piece(std::min(kPieceBytes, size_), 0);
  Checksum checksum;
  while (const int64_t bytes = rest.ReadInto(piece.data(), std::ssize(piece)))
    checksum.Add({piece.data(), static_cast<size_t>(bytes)});
  if (checksum.Value().Hex() != expected)
    Refuse(label_, "the bundle is damaged: it does not match its checksum");
  Decode([&] { manifest_ = DecodeManifest(text); });
}

const ZipEntry& Archive::Find(std::string_view name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end())
    Refuse(label_, "the bundle is damaged: it lacks ", Quoted(name));
  return found->second;
}

std::string Archive::Read(const ZipEntry& entry) const {
  const std::unique_ptr<Reader> reader =
      OpenZipEntry(file_, size_, entry, label_);
  std::string bytes = reader->Read(static_cast<int64_t>(entry.bytes));
  reader->Finish();
  return bytes;
}

std::string Archive::Read(Folder folder, int64_t number) const {
  return Read(Find(NameOf(folder, number)));
}

void Archive::Decode(absl::FunctionRef<void()> decode) const {
  try {
    decode();
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    Refuse(label_, "the bundle is damaged: ", Quoted(error.what()));
  }
}

}  // namespace tarry::frontend::bundle

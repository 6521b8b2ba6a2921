#include "frontend/io/array_file.h"

#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/strip.h"
#include "frontend/io/npy_header.h"
#include "frontend/io/safetensors.h"
#include "frontend/io/zip.h"
#include "tarry/error.h"

namespace tarry::frontend {

namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

// NumPy goes by a member's contents. One that cannot be read says why when it
// is opened.
bool MayHoldArray(const InputFile& file, int64_t size, const ZipEntry& entry) {
  if (entry.bytes < kNpyMagic.size()) return false;
  try {
    return OpenZipEntry(file, size, entry, "")->Read(kNpyMagic.size()) ==
           kNpyMagic;
  } catch (const IoError&) {
    return true;
  }
}

}  // namespace

ArrayFile::ArrayFile(const std::string& path)
    : label_(absl::StrCat("'", path, "'")),
      file_(std::make_shared<InputFile>(path)) {
  const int64_t size = file_->Remaining().value_or(0);
  const std::string start = FileRange(*file_, 0, size).Read(9);
  if (start.empty() || start.starts_with(kNpyMagic)) return;
  if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6")) {
    ReadNpz(size);
  } else if (path.ends_with(".safetensors") ||
             (start.size() == 9 && start[7] == 0 && start[8] == '{')) {
    ReadSafetensors(size);
  }
}

void ArrayFile::ReadNpz(int64_t size) {
  is_archive_ = true;
  const std::vector<ZipEntry> entries = ReadZipDirectory(*file_, size, label_);
  // With both "x" and "x.npy", each goes by its whole name.
  absl::flat_hash_set<std::string_view> whole_names;
  for (const ZipEntry& entry : entries) {
    if (entry.name == kBundleManifest) {
      Refuse(label_, "it is a bundle, which holds machine code and not data. ",
             "If you trust it, open it as a Bundle");
    }
    if (!entry.name.ends_with(".npy") && MayHoldArray(*file_, size, entry))
      whole_names.insert(entry.name);
  }
  for (const ZipEntry& entry : entries) {
    // macOS adds a file of attributes for each one that it zips.
    if (entry.name.starts_with("__MACOSX/")) continue;
    std::string_view name = entry.name;
    if (!absl::ConsumeSuffix(&name, ".npy") && !whole_names.contains(name))
      continue;
    if (name != entry.name && whole_names.contains(name)) name = entry.name;
    members_[std::string(name)] = [this, entry, size](std::string label) {
      std::shared_ptr<Reader> reader = OpenZipEntry(*file_, size, entry, label);
      Layout layout = ReadNpyHeader(*reader, label);
      return StoredArray{std::move(label), std::move(layout),
                         std::move(reader)};
    };
  }
  if (members_.empty() && !entries.empty()) {
    Refuse(label_, "it is a zip archive with no .npy file in it; a PyTorch ",
           "checkpoint must be saved as .safetensors");
  }
}

void ArrayFile::ReadSafetensors(int64_t size) {
  is_archive_ = true;
  SafetensorsHeader header = ReadSafetensorsHeader(*file_, size, label_);
  metadata_ = std::move(header.metadata);
  for (const SafetensorsEntry& entry : header.entries) {
    members_[entry.name] = [this, entry](std::string label) {
      Layout layout = SafetensorsLayout(entry, label);
      return StoredArray{
          std::move(label), std::move(layout),
          std::make_shared<FileRange>(*file_, entry.start, entry.bytes)};
    };
  }
}

void ArrayFile::RequireArchive() const {
  if (is_archive_) return;
  ReadNpyHeader(*file_, label_);  // Says so if it is no array file at all.
  Refuse(label_, "it is a .npy file, whose one array has no name");
}

std::vector<std::string> ArrayFile::Names() const {
  RequireArchive();
  std::vector<std::string> names;
  for (const auto& member : members_) names.push_back(member.first);
  return names;
}

std::string ArrayFile::Contents() const {
  constexpr size_t kMostListed = 8;
  std::string text = members_.empty() ? "it has no arrays" : "it has ";
  size_t listed = 0;
  for (const auto& member : members_) {
    if (listed == kMostListed) {
      return absl::StrCat(text, " and ", members_.size() - listed, " more");
    }
    absl::StrAppend(&text, listed++ == 0 ? "" : ", ", Quoted(member.first));
  }
  return text;
}

StoredArray ArrayFile::Open(std::string_view name) const {
  RequireArchive();
  std::string label = absl::StrCat(Quoted(name), " from ", label_);
  const auto member = members_.find(name);
  if (member == members_.end()) {
    Refuse(label, "there is no such array; ", Contents());
  }
  return member->second(std::move(label));
}

StoredArray ArrayFile::OpenOnly() {
  if (!is_archive_) return {label_, ReadNpyHeader(*file_, label_), file_};
  if (members_.size() != 1) {
    Refuse(label_, Contents(),
           members_.empty() ? "" : "; name the one to read");
  }
  return Open(members_.begin()->first);
}

}  // namespace tarry::frontend

// The zip archive of a bundle, with its checksum.

#ifndef TARRY_FRONTEND_BUNDLE_ARCHIVE_H_
#define TARRY_FRONTEND_BUNDLE_ARCHIVE_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "frontend/bundle/format.h"
#include "frontend/io/zip.h"

namespace tarry::frontend::bundle {

enum class Folder : uint8_t { kConstants, kPages, kKernels };

using AddEntry = absl::FunctionRef<void(Folder folder, int64_t number,
                                        std::string_view bytes)>;

// Replaces the file with the entries that `fill` adds, and the manifest that it
// returns.
void WriteArchive(const std::string& path,
                  absl::FunctionRef<Manifest(AddEntry)> fill);

// Threads may read at once.
class Archive {
 public:
  // Checks the format, and the checksum of the whole file.
  explicit Archive(const std::string& path);

  const Manifest& manifest() const { return manifest_; }
  // "'model.tarry'".
  const std::string& label() const { return label_; }

  std::string Read(Folder folder, int64_t number) const;

  // Turns what a decoder throws into IoError.
  void Decode(absl::FunctionRef<void()> decode) const;

 private:
  const ZipEntry& Find(std::string_view name) const;
  std::string Read(const ZipEntry& entry) const;

  const std::string label_;
  const InputFile file_;
  const int64_t size_;
  absl::flat_hash_map<std::string, ZipEntry> entries_;
  Manifest manifest_;
};

}  // namespace tarry::frontend::bundle

#endif  // TARRY_FRONTEND_BUNDLE_ARCHIVE_H_

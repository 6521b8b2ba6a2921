#ifndef TARRY_FRONTEND_IO_ARRAY_FILE_H_
#define TARRY_FRONTEND_IO_ARRAY_FILE_H_

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/io/file.h"
#include "frontend/io/stored_array.h"

namespace tarry::frontend {

// The entry by which a zip archive is a bundle.
inline constexpr std::string_view kBundleManifest = "tarry-bundle.json";

// A .npy, .npz or .safetensors file, told by its contents. It must outlive what
// it opens. An array that cannot be read spoils none of the others.
class ArrayFile {
 public:
  explicit ArrayFile(const std::string& path);

  bool Has(std::string_view name) const { return members_.contains(name); }
  // These two are for an archive.
  std::vector<std::string> Names() const;
  StoredArray Open(std::string_view name) const;
  // The array of a .npy file, or of an archive that has no other.
  StoredArray OpenOnly();

  const std::map<std::string, std::string>& metadata() const {
    return metadata_;
  }

 private:
  void ReadNpz(int64_t size);
  void ReadSafetensors(int64_t size);
  void RequireArchive() const;
  std::string Contents() const;

  const std::string label_;
  const std::shared_ptr<InputFile> file_;
  bool is_archive_ = false;
  // Each takes the array's label.
  std::map<std::string, std::function<StoredArray(std::string)>, std::less<>>
      members_;
  std::map<std::string, std::string> metadata_;
};

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_IO_ARRAY_FILE_H_

#ifndef TARRY_FRONTEND_BUNDLE_OPEN_BUNDLE_H_
#define TARRY_FRONTEND_BUNDLE_OPEN_BUNDLE_H_

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "frontend/bundle/archive.h"
#include "runtime/execute/executable.h"

namespace tarry::detail {

// A bundle's file, and what has been loaded from it. A variant is loaded at its
// first call on a device, from its stored plan, without the planner.
class OpenBundle {
 public:
  explicit OpenBundle(const std::string& path) : archive_(path) {}

  const frontend::bundle::Archive& archive() const { return archive_; }
  const frontend::bundle::Manifest& manifest() const {
    return archive_.manifest();
  }

  // The best of the manifest's targets that can run there.
  std::optional<size_t> TargetFor(runtime::Device& device) const;

  std::vector<Array> Call(size_t function, const std::vector<Array>& arguments,
                          runtime::Device& device);

 private:
  struct Loaded;
  using Key = std::tuple<runtime::Device*, size_t, int64_t>;

  std::shared_ptr<const Loaded> Load(size_t function, int64_t variant,
                                     runtime::Device& device);
  frontend::bundle::Variant Read(
      const frontend::bundle::Manifest::Function& function,
      int64_t variant) const;
  runtime::NodeRef Constant(int64_t number, const ir::Operation& type,
                            runtime::Device& device);
  std::shared_ptr<const runtime::Executable> Prepare(
      frontend::bundle::Variant& variant, runtime::Device& device) const;
  std::shared_ptr<const runtime::Executable> LoadStored(
      frontend::bundle::Variant& variant, size_t target,
      runtime::Device& device) const;

  const frontend::bundle::Archive archive_;
  std::mutex finding_;
  absl::flat_hash_map<Key, std::shared_ptr<const Loaded>> loaded_;
  std::mutex loading_;
  absl::flat_hash_map<std::pair<runtime::Device*, int64_t>, runtime::NodeRef>
      constants_;
};

}  // namespace tarry::detail

#endif  // TARRY_FRONTEND_BUNDLE_OPEN_BUNDLE_H_

#include "runtime/execute/kernel_cache.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "ir/user_code.h"
#include "runtime/cache/disk_cache.h"
#include "runtime/device/device_resources.h"
#include "runtime/os/in_parallel.h"
#include "runtime/os/log.h"
#include "tarry/error.h"

namespace tarry::runtime {
namespace {

std::shared_ptr<const Kernel> LoadFromDisk(const DiskCache& disk,
                                           const Digest& key,
                                           const std::string& name,
                                           Backend& backend) {
  const std::optional<std::string> code = disk.Read(key);
  if (!code) return nullptr;
  try {
    auto kernel = backend.Load(name, *code);
    counters.disk_cache_hits.Add();
    return kernel;
  } catch (const DeviceError&) {
    // Compiling replaces the entry, or meets the same error and reports it.
    return nullptr;
  }
}

std::shared_ptr<const Kernel> LoadCompiled(const codegen::Source& compiled,
                                           Device& device) {
  LruCache<Kernel>& loaded = device.resources().kernels;
  const Digest key = Digest::Of(compiled.text);
  std::shared_ptr<const Kernel> kernel = loaded.Find(key);
  if (kernel == nullptr)
    loaded.Insert(key,
                  kernel = device.backend().Load(compiled.name, compiled.text));
  return kernel;
}

}  // namespace

std::string CompileOrBlame(absl::FunctionRef<std::string()> compile) {
  try {
    return compile();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    const size_t start = message.find(ir::SourceFunction::kFilePrefix);
    if (start == std::string_view::npos) throw;
    throw ValueError(absl::StrCat("a function's source does not compile:\n",
                                  message.substr(start)));
  }
}

std::vector<std::shared_ptr<const Kernel>> LoadKernels(
    absl::Span<const codegen::Source> sources, Device& device, Caches caches) {
  std::vector<std::shared_ptr<const Kernel>> kernels(sources.size());
  if (sources.empty()) return kernels;
  if (caches == Caches::kCompiled) {
    for (size_t i = 0; i < sources.size(); ++i)
      kernels[i] = LoadCompiled(sources[i], device);
    return kernels;
  }
  Backend& backend = device.backend();
  const auto compile = [&](size_t i) {
    const Activity activity(
        Topic::kCompiles,
        absl::StrCat("compile ", sources[i].name, " for ", device.name()));
    std::string code =
        CompileOrBlame([&] { return backend.Compile(sources[i]); });
    counters.compiles.Add();
    kernels[i] = backend.Load(sources[i].name, code);
    return code;
  };
  if (caches == Caches::kIgnore) {
    RunInParallel(sources.size(), compile);
    return kernels;
  }

  LruCache<Kernel>& loaded = device.resources().kernels;
  const std::string identity = backend.CompilerIdentity();
  std::vector<Digest> keys;
  std::vector<size_t> missing;
  for (size_t i = 0; i < sources.size(); ++i) {
    keys.push_back(Digest::Of(
        absl::StrCat(identity, "\n", sources[i].name, "\n", sources[i].text)));
    kernels[i] = loaded.Find(keys[i]);
    if (kernels[i] == nullptr) {
      missing.push_back(i);
    } else {
      counters.kernel_cache_hits.Add();
    }
  }
  if (missing.empty()) return kernels;

  const DiskCache disk = DiskCache::FromEnvironment();
  RunInParallel(missing.size(), [&](size_t task) {
    const size_t i = missing[task];
    kernels[i] = LoadFromDisk(disk, keys[i], sources[i].name, backend);
    if (kernels[i] == nullptr) disk.Write(keys[i], compile(i));
    loaded.Insert(keys[i], kernels[i]);
  });
  return kernels;
}

}  // namespace tarry::runtime

#include "frontend/access.h"
#include "frontend/io/array_file.h"
#include "frontend/io/npy_header.h"
#include "frontend/io/safetensors.h"
#include "frontend/io/zip.h"
#include "tarry/eval.h"
#include "tarry/io.h"

namespace tarry {
namespace {

using frontend::Append;
using frontend::ArrayFile;
using frontend::HostElements;
using frontend::ReplaceFile;

std::string NpyHeaderOf(const Array& x) {
  return frontend::NpyHeaderBytes(x.dtype(), frontend::ShapeOf(x));
}

void SaveNpz(const std::string& path,
             const std::map<std::string, Array>& arrays,
             frontend::ZipMethod method) {
  wait(arrays);
  ReplaceFile(path, [&](Append append) {
    frontend::ZipWriter zip(append);
    for (const auto& [name, x] : arrays) {
      zip.Add(name + ".npy", {NpyHeaderOf(x), HostElements(x).bytes()}, method);
    }
    zip.Finish();
  });
}

}  // namespace

Array load(const std::string& path) {
  return ArrayFile(path).OpenOnly().Load();
}

Array load(const std::string& path, const std::string& name) {
  return ArrayFile(path).Open(name).Load();
}

std::map<std::string, Array> load_all(const std::string& path) {
  const ArrayFile file(path);
  const std::vector<std::string> names = file.Names();
  // A bad header is met before gigabytes have been read.
  for (const std::string& name : names) file.Open(name);
  std::map<std::string, Array> arrays;
  for (const std::string& name : names) arrays[name] = file.Open(name).Load();
  return arrays;
}

std::map<std::string, std::string> load_metadata(const std::string& path) {
  const ArrayFile file(path);
  file.Names();  // Refuses a file that is no archive.
  return file.metadata();
}

void save(const std::string& path, const Array& x) {
  wait(x);
  ReplaceFile(path, [&](Append append) {
    append(NpyHeaderOf(x));
    append(HostElements(x).bytes());
  });
}

void savez(const std::string& path,
           const std::map<std::string, Array>& arrays) {
  SaveNpz(path, arrays, frontend::ZipMethod::kStored);
}

void savez_compressed(const std::string& path,
                      const std::map<std::string, Array>& arrays) {
  SaveNpz(path, arrays, frontend::ZipMethod::kDeflated);
}

void save_safetensors(const std::string& path,
                      const std::map<std::string, Array>& arrays,
                      const std::map<std::string, std::string>& metadata) {
  wait(arrays);
  ReplaceFile(path, [&](Append append) {
    frontend::WriteSafetensors(arrays, metadata, append);
  });
}

}  // namespace tarry

// The .safetensors format: a length, a JSON header, and the arrays' bytes.

#ifndef TARRY_FRONTEND_IO_SAFETENSORS_H_
#define TARRY_FRONTEND_IO_SAFETENSORS_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/io/file.h"
#include "frontend/io/stored_array.h"

namespace tarry::frontend {

struct SafetensorsEntry {
  std::string name;
  std::string type;
  ir::Shape shape;
  int64_t start = 0;  // In the file, which holds all of its bytes.
  int64_t bytes = 0;
};

struct SafetensorsHeader {
  std::vector<SafetensorsEntry> entries;
  std::map<std::string, std::string> metadata;
};

// `size` is the file's. These throw IoError about `label`.
SafetensorsHeader ReadSafetensorsHeader(const InputFile& file, int64_t size,
                                        std::string_view label);
Layout SafetensorsLayout(const SafetensorsEntry& entry, std::string_view label);

// Writes nothing unless the format can hold every name and dtype.
void WriteSafetensors(const std::map<std::string, Array>& arrays,
                      const std::map<std::string, std::string>& metadata,
                      Append append);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_IO_SAFETENSORS_H_

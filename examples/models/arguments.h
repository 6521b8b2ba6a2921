#ifndef TARRY_EXAMPLES_MODELS_ARGUMENTS_H_
#define TARRY_EXAMPLES_MODELS_ARGUMENTS_H_

#include <tarry/dtype.h>
#include <tarry/error.h>

#include <map>
#include <string>

namespace examples {

using Options = std::map<std::string, std::string>;

// Reads pairs of `--name value` from `argv[first]` on, over the defaults in
// `options`. False if the command line has any other form.
inline bool parse_options(int argc, char** argv, int first, Options& options) {
  if (argc < first || (argc - first) % 2 != 0) return false;
  for (int i = first; i < argc; i += 2) {
    if (options.count(argv[i]) == 0) return false;
    options[argv[i]] = argv[i + 1];
  }
  return true;
}

inline tarry::DType float_type(const std::string& text) {
  for (tarry::DType dtype : {tarry::f16, tarry::bf16, tarry::f32, tarry::f64}) {
    if (text == name(dtype)) return dtype;
  }
  throw tarry::ValueError("'" + text + "' is not f16, bf16, f32 or f64");
}

}  // namespace examples

#endif  // TARRY_EXAMPLES_MODELS_ARGUMENTS_H_

// Loads an archive and saves it again, for archives_test.py.
//
//   convert_archive IN savez|savez_compressed|save_safetensors OUT

#include <iostream>
#include <string>

#include "tarry/error.h"
#include "tarry/io.h"

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const std::string how = argv[2];
  try {
    const auto arrays = tarry::load_all(argv[1]);
    if (how == "savez") {
      tarry::savez(argv[3], arrays);
    } else if (how == "savez_compressed") {
      tarry::savez_compressed(argv[3], arrays);
    } else {
      tarry::save_safetensors(argv[3], arrays, tarry::load_metadata(argv[1]));
    }
  } catch (const tarry::Error& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}

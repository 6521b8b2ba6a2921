// PNG and JPEG files as arrays. Both functions throw tarry::IoError.

#ifndef TARRY_EXAMPLES_IMAGE_H_
#define TARRY_EXAMPLES_IMAGE_H_

#include <tarry/array.h>

#include <string>

namespace examples {

// u8 [height, width, 3] of red, green and blue, on the default device. It tells
// the format by the contents, and ignores transparency and orientation tags.
tarry::Array read_image(const std::string& path);

// Writes such an array, as JPEG if the name ends in .jpg or .jpeg, else as PNG.
void write_image(const std::string& path, const tarry::Array& image);

}  // namespace examples

#endif  // TARRY_EXAMPLES_IMAGE_H_

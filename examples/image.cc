#include "examples/image.h"

#include <png.h>
#include <tarry/creation.h>
#include <tarry/error.h>
#include <turbojpeg.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <vector>

namespace examples {
namespace {

namespace ta = tarry;
using Bytes = std::vector<std::uint8_t>;
using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
using Jpeg = std::unique_ptr<void, void (*)(tjhandle)>;

// A damaged header must not make us allocate without limit.
constexpr std::int64_t kMostPixels = 1 << 28;
constexpr int kJpegQuality = 92;

[[noreturn]] void fail(const std::string& path, const std::string& cause) {
  throw ta::IoError(path + ": " + cause);
}

void check_size(const std::string& path, std::int64_t height,
                std::int64_t width) {
  if (height < 1 || width < 1 || height > kMostPixels / width) {
    fail(path, "a picture has 1 to 2^28 pixels, but this one has " +
                   std::to_string(width) + " x " + std::to_string(height));
  }
}

Bytes read_file(const std::string& path) {
  const File file(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file) fail(path, std::strerror(errno));
  Bytes bytes;
  std::uint8_t block[1 << 16];
  while (!std::feof(file.get())) {
    const size_t count = std::fread(block, 1, sizeof block, file.get());
    if (std::ferror(file.get())) fail(path, std::strerror(errno));
    bytes.insert(bytes.end(), block, block + count);
  }
  return bytes;
}

void write_file(const std::string& path, const Bytes& bytes) {
  const File file(std::fopen(path.c_str(), "wb"), std::fclose);
  if (!file ||
      std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() ||
      std::fflush(file.get()) != 0) {
    fail(path, std::strerror(errno));
  }
}

ta::Array decode_png(const std::string& path, const Bytes& bytes) {
  png_image png = {};
  png.version = PNG_IMAGE_VERSION;
  const std::unique_ptr<png_image, void (*)(png_imagep)> owner(&png,
                                                               png_image_free);
  if (!png_image_begin_read_from_memory(&png, bytes.data(), bytes.size())) {
    fail(path, png.message);
  }
  check_size(path, png.height, png.width);
  png.format = PNG_FORMAT_RGBA;
  png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
  Bytes pixels(size_t{4} * png.height * png.width);
  if (!png_image_finish_read(&png, nullptr, pixels.data(), 0, nullptr)) {
    fail(path, png.message);
  }
  return ta::asarray(pixels, {png.height, png.width, 4})(ta::ellipsis,
                                                         ta::slice(3));
}

ta::Array decode_jpeg(const std::string& path, const Bytes& bytes) {
  const Jpeg owner(tj3Init(TJINIT_DECOMPRESS), tj3Destroy);
  tjhandle jpeg = owner.get();
  if (tj3DecompressHeader(jpeg, bytes.data(), bytes.size()) != 0) {
    fail(path, tj3GetErrorStr(jpeg));
  }
  const int height = tj3Get(jpeg, TJPARAM_JPEGHEIGHT);
  const int width = tj3Get(jpeg, TJPARAM_JPEGWIDTH);
  check_size(path, height, width);
  Bytes pixels(size_t{3} * height * width);
  if (tj3Decompress8(jpeg, bytes.data(), bytes.size(), pixels.data(), 0,
                     TJPF_RGB) != 0) {
    fail(path, tj3GetErrorStr(jpeg));
  }
  return ta::asarray(pixels, {height, width, 3});
}

Bytes encode_png(const std::string& path, const Bytes& pixels, int height,
                 int width) {
  png_image png = {};
  png.version = PNG_IMAGE_VERSION;
  png.height = height;
  png.width = width;
  png.format = PNG_FORMAT_RGB;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  Bytes bytes(size);
  if (!png_image_write_to_memory(&png, bytes.data(), &size, 0, pixels.data(), 0,
                                 nullptr)) {
    fail(path, png.message);
  }
  bytes.resize(size);
  return bytes;
}

Bytes encode_jpeg(const std::string& path, const Bytes& pixels, int height,
                  int width) {
  const Jpeg owner(tj3Init(TJINIT_COMPRESS), tj3Destroy);
  tjhandle jpeg = owner.get();
  size_t size = tj3JPEGBufSize(width, height, TJSAMP_444);
  Bytes bytes(size);
  std::uint8_t* data = bytes.data();
  if (tj3Set(jpeg, TJPARAM_QUALITY, kJpegQuality) != 0 ||
      tj3Set(jpeg, TJPARAM_SUBSAMP, TJSAMP_444) != 0 ||
      tj3Set(jpeg, TJPARAM_NOREALLOC, 1) != 0 ||
      tj3Compress8(jpeg, pixels.data(), width, 0, height, TJPF_RGB, &data,
                   &size) != 0) {
    fail(path, tj3GetErrorStr(jpeg));
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace

ta::Array read_image(const std::string& path) {
  const Bytes bytes = read_file(path);
  if (bytes.size() >= 8 && png_sig_cmp(bytes.data(), 0, 8) == 0) {
    return decode_png(path, bytes);
  }
  if (bytes.size() >= 2 && bytes[0] == 0xff && bytes[1] == 0xd8) {
    return decode_jpeg(path, bytes);
  }
  fail(path, "it is neither a PNG nor a JPEG file");
}

void write_image(const std::string& path, const ta::Array& image) {
  if (image.dtype() != ta::u8 || image.ndim() != 3 || image.shape(2) != 3) {
    fail(path, "a picture must be an array of u8 [height, width, 3]");
  }
  check_size(path, image.shape(0), image.shape(1));
  const auto ending = std::filesystem::path(path).extension();
  const auto encode =
      ending == ".jpg" || ending == ".jpeg" ? encode_jpeg : encode_png;
  write_file(path, encode(path, image.to_vector<std::uint8_t>(),
                          static_cast<int>(image.shape(0)),
                          static_cast<int>(image.shape(1))));
}

}  // namespace examples

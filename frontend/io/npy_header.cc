#include "frontend/io/npy_header.h"

#include <charconv>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/strip.h"
#include "frontend/ops/check.h"

namespace tarry::frontend {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

// Real headers of plain arrays take a few hundred bytes.
constexpr int64_t kMaxHeaderBytes = 1 << 20;

// NumPy starts the elements at a multiple of this.
constexpr int64_t kDataAlignment = 64;

// NumPy's name for a dtype, without the byte order.
std::string TypeCode(DType dtype) {
  const char* kind = dtype == bf16          ? "V"
                     : dtype == bool_       ? "b"
                     : ir::IsComplex(dtype) ? "c"
                     : ir::IsFloat(dtype)   ? "f"
                     : ir::IsSigned(dtype)  ? "i"
                                            : "u";
  return absl::StrCat(kind, itemsize(dtype));
}

// Reads the header's Python dictionary.
class DictionaryReader {
 public:
  DictionaryReader(std::string_view text, std::string_view label)
      : rest_(text), label_(label) {}

  Layout Read() {
    bool has_type = false;
    bool has_order = false;
    bool has_shape = false;
    Expect("{");
    while (!Accept("}")) {
      const std::string_view key = String();
      Expect(":");
      if (key == "descr" && !std::exchange(has_type, true)) {
        ReadType();
      } else if (key == "fortran_order" && !std::exchange(has_order, true)) {
        header_.fortran_order = Accept("True");
        if (!header_.fortran_order) Expect("False");
      } else if (key == "shape" && !std::exchange(has_shape, true)) {
        ReadShape();
      } else {
        Malformed();
      }
      if (!Accept(",") && !rest_.starts_with('}')) Malformed();
    }
    if (!has_type || !has_order || !has_shape ||
        !absl::StripAsciiWhitespace(rest_).empty()) {
      Malformed();
    }
    return header_;
  }

 private:
  [[noreturn]] void Malformed() const {
    Refuse(label_, "its header is malformed");
  }

  bool Accept(std::string_view token) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, token);
  }

  void Expect(std::string_view token) {
    if (!Accept(token)) Malformed();
  }

  std::string_view String() {
    const bool single = Accept("'");
    if (!single) Expect("\"");
    const size_t end = rest_.find(single ? '\'' : '"');
    if (end == std::string_view::npos) Malformed();
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void ReadType() {
    if (Accept("[")) {
      Refuse(label_, "it holds a structured array; save each field by itself");
    }
    const std::string_view type = String();
    std::string_view code = type;
    header_.big_endian = code.starts_with('>');
    if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
    for (DType dtype = bool_; dtype <= c128;
         dtype = static_cast<DType>(static_cast<int>(dtype) + 1)) {
      if (code == TypeCode(dtype)) {
        header_.dtype = dtype;
        return;
      }
    }
    if (code.starts_with('O')) {
      Refuse(label_, "it holds pickled Python objects, not numbers");
    }
    Refuse(label_, "its element type '", absl::CHexEscape(type.substr(0, 32)),
           "' is not a bool, or a number with parts of up to 64 bits");
  }

  void ReadShape() {
    Expect("(");
    while (!Accept(")")) {
      int64_t size = 0;
      const auto [end, error] =
          std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (error != std::errc()) Malformed();
      rest_.remove_prefix(end - rest_.data());
      header_.shape.push_back(size);
      Accept("L");  // Python 2's long integers.
      if (!Accept(",") && !rest_.starts_with(')')) Malformed();
    }
    try {
      CheckShape("its header is wrong", header_.shape);
    } catch (const ShapeError& error) {
      Refuse(label_, error.what());
    }
  }

  std::string_view rest_;
  std::string_view label_;
  Layout header_;
};

}  // namespace

Layout ReadNpyHeader(Reader& file, std::string_view label) {
  const std::string magic = file.Read(kMagic.size());
  if (magic.empty()) Refuse(label, "it is empty");
  if (magic.starts_with("PK")) {
    Refuse(label, "it is a zip archive, which only a regular file can hold");
  }
  if (magic.starts_with('\x80')) {
    Refuse(label, "it holds pickled Python objects, not numbers");
  }
  if (magic != kMagic) {
    Refuse(label, "it is not a .npy file, a .npz or a .safetensors");
  }
  const auto read = [&](int64_t bytes) {
    std::string text = file.Read(bytes);
    if (std::ssize(text) < bytes) Refuse(label, "it is cut off in its header");
    return text;
  };
  const int version = static_cast<uint8_t>(read(2)[0]);
  if (version < 1 || version > 3) {
    Refuse(label, "its format version is ", version, ", not 1, 2 or 3");
  }
  const int64_t length = version == 1
                             ? ir::Literal::Read(read(2).data(), u16).as_int()
                             : ir::Literal::Read(read(4).data(), u32).as_int();
  if (length > kMaxHeaderBytes) {
    Refuse(label, "its header claims to be ", length, " bytes long");
  }
  Layout header = DictionaryReader(read(length), label).Read();
  const std::optional<int64_t> remaining = file.Remaining();
  if (remaining && *remaining < header.bytes()) {
    FailCut(label, header, *remaining);
  }
  return header;
}

std::string NpyHeaderBytes(DType dtype, ir::ShapeSpan shape) {
  if (ir::IsFp8(dtype)) {
    Fail<DTypeError>("save", "NumPy's formats have no name for ", name(dtype),
                     "; save it as safetensors, or convert it to f16");
  }
  std::string text = absl::StrCat(
      "{'descr': '", itemsize(dtype) == 1 ? "|" : "<", TypeCode(dtype),
      "', 'fortran_order': False, 'shape': ", ShapeText(shape), ", }");
  std::string bytes(kMagic);
  const int64_t prefix = std::ssize(bytes) + 4;
  const int64_t length =
      ir::RoundUp(prefix + std::ssize(text) + 1, kDataAlignment) - prefix;
  text.resize(length - 1, ' ');
  bytes += {1, 0, static_cast<char>(length), static_cast<char>(length >> 8)};
  return bytes + text + "\n";
}

}  // namespace tarry::frontend

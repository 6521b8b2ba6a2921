#include <algorithm>
#include <cstring>
#include <vector>

#include "absl/strings/str_cat.h"
#include "frontend/c/boundary.h"
#include "frontend/ops/check.h"
#include "tarry/creation.h"
#include "tarry/eval.h"

namespace tarry::frontend {
namespace {

void Collect(const Value& value, std::vector<Array>& arrays) {
  if (const auto* array = std::get_if<Array>(&value)) arrays.push_back(*array);
  if (const auto* matrix = std::get_if<sparse::Csr>(&value))
    arrays.push_back(matrix->data());
  if (const auto* tuple = std::get_if<Sequence>(&value)) {
    for (const Value& item : tuple->items()) Collect(item, arrays);
  }
}

}  // namespace
}  // namespace tarry::frontend

namespace frontend = tarry::frontend;
using frontend::Expect;
using frontend::NotNull;
using tarry::Array;

void tarry_release(tarry_value* value) { delete value; }

tarry_status tarry_from_host(const void* data, const int64_t* shape,
                             size_t ndim, tarry_dtype dtype,
                             tarry_value** array) {
  return frontend::Give(__func__, array, [&] {
    return tarry::from_host(data, frontend::ToShape(shape, ndim),
                            frontend::ToDType(dtype));
  });
}

tarry_status tarry_to_host(const tarry_value* array, void* data, size_t bytes,
                           tarry_dtype dtype) {
  return frontend::Guard(__func__, [&] {
    const tarry::DType wanted = frontend::ToDType(dtype);
    const frontend::Value& value = NotNull(array, "the handle")->value;
    const Array x = std::holds_alternative<tarry::Scalar>(value)
                        ? frontend::AsArray(value, wanted)
                        : Expect<Array>(array, "an array or a number");
    const auto needed = static_cast<size_t>(x.size() * itemsize(wanted));
    if (bytes != needed) {
      throw tarry::ValueError(absl::StrCat(frontend::TypeText(x), " takes ",
                                           needed, " bytes as ", name(wanted),
                                           ", not ", bytes));
    }
    x.to_host(data, wanted);
  });
}

tarry_status tarry_to_device(const tarry_value* array, const char* device,
                             tarry_value** moved) {
  return frontend::Give(__func__, moved, [&] {
    return Expect<Array>(array, "an array").to(NotNull(device, "the device"));
  });
}

tarry_status tarry_shape_of(const tarry_value* array, const int64_t** shape,
                            size_t* ndim) {
  return frontend::Guard(__func__, [&] {
    Expect<Array>(array, "an array");
    *NotNull(shape, "the place for the shape") = array->shape.data();
    *NotNull(ndim, "the place for the rank") = array->shape.size();
  });
}

tarry_status tarry_dtype_of(const tarry_value* value, tarry_dtype* dtype) {
  return frontend::Guard(__func__, [&] {
    const auto* itself =
        std::get_if<tarry::DType>(&NotNull(value, "the handle")->value);
    *NotNull(dtype, "the place for the dtype") = static_cast<tarry_dtype>(
        itself != nullptr
            ? *itself
            : Expect<Array>(value, "an array or a dtype").dtype());
  });
}

tarry_status tarry_tuple_size(const tarry_value* tuple, size_t* size) {
  return frontend::Guard(__func__, [&] {
    *NotNull(size, "the place for the size") =
        Expect<frontend::Sequence>(tuple, "a tuple").items().size();
  });
}

tarry_status tarry_tuple_item(const tarry_value* tuple, size_t index,
                              tarry_value** item) {
  return frontend::Give(__func__, item, [&] {
    const auto& items = Expect<frontend::Sequence>(tuple, "a tuple").items();
    if (index >= items.size()) {
      throw tarry::IndexError(
          absl::StrCat("a tuple of ", items.size(), " has no item ", index));
    }
    return items[index];
  });
}

tarry_status tarry_eval(const tarry_value* const* values, size_t count) {
  return frontend::Guard(__func__, [&] {
    std::vector<Array> arrays;
    for (size_t i = 0; i < count; ++i) {
      frontend::Collect(
          NotNull(NotNull(values, "the list")[i], "a handle")->value, arrays);
    }
    tarry::eval(arrays);
  });
}

tarry_status tarry_get_stats(tarry_stats* stats) {
  return frontend::Guard(__func__, [&] {
    const size_t size = NotNull(stats, "the place for the statistics")->size;
    if (size < sizeof size)
      throw tarry::ValueError("the size of the statistics is not set");
    const tarry::Stats s = tarry::stats();
    const tarry_stats all = {size,
                             s.evaluations,
                             s.traces,
                             s.plans,
                             s.plan_cache_hits,
                             s.compiles,
                             s.kernel_cache_hits,
                             s.disk_cache_hits,
                             s.launches,
                             s.library_calls,
                             s.replays,
                             s.copies,
                             s.bytes_in_use,
                             s.peak_bytes_in_use,
                             s.bytes_reserved};
    std::memset(stats, 0, size);
    std::memcpy(stats, &all, std::min(size, sizeof all));
  });
}

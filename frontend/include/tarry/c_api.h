// Tarry for C99, and for any language that can call C.
//
// A function returns TARRY_OK, or another status and leaves a message in
// tarry_last_error(). After a failure, a handle that it was to give is NULL. No
// exception crosses this interface. Each handle that a function gives must be
// released once. A handle never changes, so threads may share it.

#ifndef TARRY_C_API_H_
#define TARRY_C_API_H_

#include <stddef.h>
#include <stdint.h>

#include "tarry/export.h"
#include "tarry/version.h"

#ifdef __cplusplus
extern "C" {
#endif

// The numbers of all these enumerators never change.
typedef enum {
  TARRY_OK,
  TARRY_SHAPE_ERROR,
  TARRY_DTYPE_ERROR,
  TARRY_INDEX_ERROR,
  TARRY_VALUE_ERROR,
  TARRY_DEVICE_ERROR,
  TARRY_OUT_OF_MEMORY,
  TARRY_IO_ERROR,
  TARRY_INTERNAL_ERROR,
  TARRY_LINALG_ERROR
} tarry_status;

typedef enum {
  TARRY_BOOL,
  TARRY_I8,
  TARRY_I16,
  TARRY_I32,
  TARRY_I64,
  TARRY_U8,
  TARRY_U16,
  TARRY_U32,
  TARRY_U64,
  TARRY_F16,
  TARRY_BF16,
  TARRY_F32,
  TARRY_F64,
  TARRY_C64,
  TARRY_C128,
  TARRY_E4M3,
  TARRY_E5M2
} tarry_dtype;

typedef enum {
  TARRY_MATH_STANDARD,
  TARRY_MATH_STRICT,
  TARRY_MATH_FAST
} tarry_math;

// The message of this thread's latest failure, valid until its next one.
TARRY_API const char* tarry_last_error(void);

// An array, or whatever else an operation gives: a tuple, a number or a dtype.
typedef struct tarry_value tarry_value;

// Takes NULL too.
TARRY_API void tarry_release(tarry_value* value);

// Copies row-major host memory to the thread's device.
TARRY_API tarry_status tarry_from_host(const void* data, const int64_t* shape,
                                       size_t ndim, tarry_dtype dtype,
                                       tarry_value** array);

// Evaluates an array or a number, and writes its elements in row-major order,
// converted to `dtype`. They must fill exactly `bytes`.
TARRY_API tarry_status tarry_to_host(const tarry_value* array, void* data,
                                     size_t bytes, tarry_dtype dtype);

// `device` is "cpu", "cuda" or "cuda:N".
TARRY_API tarry_status tarry_to_device(const tarry_value* array,
                                       const char* device, tarry_value** moved);

// `shape` points into the handle, and is valid until that is released.
TARRY_API tarry_status tarry_shape_of(const tarry_value* array,
                                      const int64_t** shape, size_t* ndim);
// Of an array, or a dtype itself.
TARRY_API tarry_status tarry_dtype_of(const tarry_value* value,
                                      tarry_dtype* dtype);

// For an operation's several results.
TARRY_API tarry_status tarry_tuple_size(const tarry_value* tuple, size_t* size);
TARRY_API tarry_status tarry_tuple_item(const tarry_value* tuple, size_t index,
                                        tarry_value** item);

// Computes the arrays in an array or a tuple together, without waiting for a
// GPU.
TARRY_API tarry_status tarry_eval(const tarry_value* const* values,
                                  size_t count);

// An argument of an operation. It owns nothing. Make one with the functions
// below.
typedef enum {
  TARRY_ARG_NONE,
  TARRY_ARG_VALUE,
  TARRY_ARG_BOOL,
  TARRY_ARG_INT,
  TARRY_ARG_UINT,
  TARRY_ARG_FLOAT,
  TARRY_ARG_COMPLEX,
  TARRY_ARG_DTYPE,
  TARRY_ARG_STRING,
  TARRY_ARG_TUPLE,
  TARRY_ARG_SLICE,
  TARRY_ARG_ELLIPSIS
} tarry_arg_kind;

typedef struct {
  tarry_arg_kind kind;
  const char* keyword;  // NULL if it is given by position.
  const void* pointer;  // The handle, the text, or a tuple's arguments.
  // An integer, a dtype or a tuple's size; or a slice's start, stop and step.
  int64_t integers[3];
  double parts[2];  // Of a float or a complex number.
} tarry_arg;

// An end of a slice that is left out.
#define TARRY_OPEN INT64_MIN

// These only fill in the struct. They are exported for other languages.
TARRY_API tarry_arg tarry_none(void);  // In an index, a new axis.
TARRY_API tarry_arg tarry_use(const tarry_value* value);
TARRY_API tarry_arg tarry_bool(int value);
TARRY_API tarry_arg tarry_int(int64_t value);
TARRY_API tarry_arg tarry_uint(uint64_t value);
TARRY_API tarry_arg tarry_float(double value);
TARRY_API tarry_arg tarry_complex(double real, double imaginary);
TARRY_API tarry_arg tarry_type(tarry_dtype dtype);
TARRY_API tarry_arg tarry_string(const char* text);
TARRY_API tarry_arg tarry_tuple(const tarry_arg* items, size_t count);
TARRY_API tarry_arg tarry_slice(int64_t start, int64_t stop, int64_t step);
TARRY_API tarry_arg tarry_ellipsis(void);
TARRY_API tarry_arg tarry_named(const char* keyword, tarry_arg value);

// Applies an operation, with the name and the parameters that it has in program
// text: "sum", "random.normal", "nn.conv". Its arrays are lazy, as in C++.
TARRY_API tarry_status tarry_call(const char* operation, const tarry_arg* args,
                                  size_t count, tarry_value** result);

// Lists the operations, from 0. Past the last it gives NULL. `parameters` may
// be NULL, and otherwise gets text such as "x, axis=None". In that,
// "*arrays" takes any number of arguments, and "correction|ddof" has two names.
TARRY_API const char* tarry_operation(size_t index, const char** parameters);

// `array[index]`, and a copy of the array after `array[index] = value`. A tuple
// indexes several axes.
TARRY_API tarry_status tarry_index(const tarry_value* array, tarry_arg index,
                                   tarry_value** result);
TARRY_API tarry_status tarry_assign(const tarry_value* array, tarry_arg index,
                                    tarry_arg value, tarry_value** result);

// Sets this thread's device and math mode until the matching pop. A NULL device
// stays as it is.
TARRY_API tarry_status tarry_push_scope(const char* device, tarry_math math);
// The same for a GPU and the caller's CUstream or cudaStream_t on it.
TARRY_API tarry_status tarry_push_stream(const char* device, void* stream);
// The same for the default float type, which is TARRY_F32 or TARRY_F64.
TARRY_API tarry_status tarry_push_default_float(tarry_dtype dtype);
TARRY_API tarry_status tarry_pop_scope(void);

// Makes a tuple of the values, which stay the caller's.
TARRY_API tarry_status tarry_make_tuple(const tarry_value* const* items,
                                        size_t count, tarry_value** tuple);

// A struct of options or statistics starts with its own size, so that later
// versions can add fields. Zero it, and set `size` to its sizeof. A NULL
// pointer to options means all zeros, which are the defaults.

// As tarry::Stats.
typedef struct {
  size_t size;
  int64_t evaluations, traces, plans, plan_cache_hits;
  int64_t compiles, kernel_cache_hits, disk_cache_hits;
  int64_t launches, library_calls, replays, copies;
  int64_t bytes_in_use, peak_bytes_in_use, bytes_reserved;
} tarry_stats;

TARRY_API tarry_status tarry_get_stats(tarry_stats* stats);

// A function of nests, which are arrays or tuples of nests.
typedef struct tarry_function tarry_function;

// The arguments are lent for the call. The handle put in `result` becomes
// Tarry's. Any status but TARRY_OK fails the call that led here.
typedef tarry_status (*tarry_callback)(void* context,
                                       const tarry_value* const* arguments,
                                       size_t count, tarry_value** result);

// `release` may be NULL. It gets `context` once no function needs it, and never
// after a failure.
TARRY_API tarry_status tarry_make_function(tarry_callback callback,
                                           void* context,
                                           void (*release)(void* context),
                                           tarry_function** function);
// Takes NULL too. Functions made from this one stay valid.
TARRY_API void tarry_function_release(tarry_function* function);

TARRY_API tarry_status tarry_apply(const tarry_function* function,
                                   const tarry_value* const* arguments,
                                   size_t count, tarry_value** result);

// As tarry::compile: it calls `function` once for each signature. It does not
// notice a change in what `context` holds.
TARRY_API tarry_status tarry_compile(const tarry_function* function,
                                     tarry_function** compiled);

typedef struct {
  size_t size;
  size_t argument;     // The position of the one to differentiate by.
  int64_t with_value;  // If not 0, the result is the tuple (value, gradient).
} tarry_grad_options;

// As tarry::grad. `function` gives an array with one element, or a tuple that
// starts with one.
TARRY_API tarry_status tarry_grad(const tarry_function* function,
                                  const tarry_grad_options* options,
                                  tarry_function** gradient);

// As in tarry/control.h. The bodies get (i, carry), (carry), (carry, x) and
// (operand). That of a scan gives the tuple (carry, y), as the scan does.
TARRY_API tarry_status tarry_fori_loop(tarry_arg lower, tarry_arg upper,
                                       const tarry_function* body,
                                       const tarry_value* init,
                                       tarry_value** result);
TARRY_API tarry_status tarry_while_loop(const tarry_function* condition,
                                        const tarry_function* body,
                                        const tarry_value* init,
                                        tarry_value** result);
TARRY_API tarry_status tarry_scan(const tarry_function* body,
                                  const tarry_value* init,
                                  const tarry_value* xs, int reverse,
                                  tarry_value** result);
TARRY_API tarry_status tarry_cond(tarry_arg predicate,
                                  const tarry_function* if_true,
                                  const tarry_function* if_false,
                                  const tarry_value* operand,
                                  tarry_value** result);

// As in tarry/bundle.h. Opening a bundle and calling it runs its machine code.
typedef struct {
  const char* name;
  const char* type;  // Such as "f32[batch, 768]".
} tarry_parameter;

typedef struct {
  const char* name;
  const tarry_function* function;
  const tarry_parameter* parameters;
  size_t parameter_count;
} tarry_exported;

typedef struct {
  const char* name;
  int64_t least, most, step;
} tarry_axis;

typedef struct {
  size_t size;
  const char* targets;  // With commas between them: "sm_90,cpu".
  const tarry_axis* axes;
  size_t axis_count;
} tarry_export_options;

TARRY_API tarry_status tarry_export_bundle(const char* path,
                                           const tarry_exported* functions,
                                           size_t count,
                                           const tarry_export_options* options);

typedef struct tarry_bundle tarry_bundle;

TARRY_API tarry_status tarry_open_bundle(const char* path,
                                         tarry_bundle** bundle);
// Takes NULL too. The bundle's functions stay valid.
TARRY_API void tarry_bundle_release(tarry_bundle* bundle);
// The name of the device on which to make its arguments. It is never freed.
TARRY_API tarry_status tarry_bundle_device(const tarry_bundle* bundle,
                                           const char** device);
// A NULL name is for the only function. It takes arrays, and gives one, or else
// a flat tuple.
TARRY_API tarry_status tarry_bundle_function(const tarry_bundle* bundle,
                                             const char* name,
                                             tarry_function** function);

// The collectives are operations, such as "dist.all_reduce", in which a group
// is an integer. These give the group of a copy of the host's MPI_Comm, cast to
// uintptr_t, or of its ncclComm_t. A NULL device is the thread's.
TARRY_API tarry_status tarry_borrow_mpi(uintptr_t communicator,
                                        const char* device, int64_t* group);
TARRY_API tarry_status tarry_borrow_nccl(void* communicator, const char* device,
                                         int64_t* group);

// The rest is as in tarry/embed.h.

// The caller's memory.
typedef struct {
  void* data;
  const int64_t* shape;
  size_t ndim;
  tarry_dtype dtype;
  const char* device;      // NULL for the thread's.
  const int64_t* strides;  // In elements. NULL for row-major.
} tarry_buffer;

// `release` may be NULL. It gets `context` after the last read, and never after
// a failure.
TARRY_API tarry_status tarry_borrow(const tarry_buffer* buffer,
                                    void (*release)(void* context),
                                    void* context, tarry_value** array);

// The end of some work on a stream.
typedef struct tarry_event tarry_event;

// `done` may be NULL.
TARRY_API tarry_status tarry_eval_into(const tarry_value* const* arrays,
                                       const tarry_buffer* buffers,
                                       size_t count, tarry_event** done);
TARRY_API tarry_status tarry_event_synchronize(const tarry_event* event);
// Takes NULL too.
TARRY_API void tarry_event_release(tarry_event* event);

struct DLManagedTensorVersioned;

// The first copies, and the second shares. The tensor stays the caller's after
// a failure.
TARRY_API tarry_status
tarry_from_dlpack(struct DLManagedTensorVersioned* tensor, tarry_value** array);
TARRY_API tarry_status tarry_borrow_dlpack(
    struct DLManagedTensorVersioned* tensor, tarry_value** array);
// Likewise. The data is ready in the order of the thread's stream.
TARRY_API tarry_status tarry_to_dlpack(
    const tarry_value* array, struct DLManagedTensorVersioned** tensor);
TARRY_API tarry_status
tarry_lend_dlpack(tarry_value* array, struct DLManagedTensorVersioned** tensor);

#ifdef __cplusplus
}
#endif

#endif  // TARRY_C_API_H_

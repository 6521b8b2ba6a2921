#include "tarry/c_api.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Handle = std::unique_ptr<tarry_value, decltype(&tarry_release)>;

Handle Call(const char* operation, const std::vector<tarry_arg>& args) {
  tarry_value* result = nullptr;
  EXPECT_EQ(tarry_call(operation, args.data(), args.size(), &result), TARRY_OK)
      << tarry_last_error();
  return {result, tarry_release};
}

std::vector<double> Read(const tarry_value* x, size_t count) {
  std::vector<double> values(count);
  EXPECT_EQ(tarry_to_host(x, values.data(), 8 * count, TARRY_F64), TARRY_OK)
      << tarry_last_error();
  return values;
}

Handle Matrix() {
  const int16_t values[] = {5, 1, 4, 2, 6, 3};
  const int64_t shape[] = {2, 3};
  tarry_value* x = nullptr;
  EXPECT_EQ(tarry_from_host(values, shape, 2, TARRY_I16, &x), TARRY_OK);
  return {x, tarry_release};
}

#define EXPECT_FAILS(call, status, text) \
  EXPECT_EQ(call, status);               \
  EXPECT_THAT(tarry_last_error(), HasSubstr(text))

TEST(CApi, AnOperationTakesPositionsKeywordsAndTuples) {
  const Handle x = Matrix();
  const tarry_arg axes[] = {tarry_int(0)};
  const Handle sums =
      Call("sum", {tarry_use(x.get()), tarry_tuple(axes, 1),
                   tarry_named("dtype", tarry_type(TARRY_F32))});
  const int64_t* shape = nullptr;
  size_t ndim = 0;
  tarry_dtype dtype = TARRY_BOOL;
  ASSERT_EQ(tarry_shape_of(sums.get(), &shape, &ndim), TARRY_OK);
  ASSERT_EQ(tarry_dtype_of(sums.get(), &dtype), TARRY_OK);
  EXPECT_THAT(std::vector(shape, shape + ndim), ElementsAre(3));
  EXPECT_EQ(dtype, TARRY_F32);
  EXPECT_THAT(Read(sums.get(), 3), ElementsAre(7, 7, 7));
}

TEST(CApi, AResultMayBeATupleANumberOrADType) {
  const Handle top = Call("top_k", {tarry_use(Matrix().get()), tarry_int(1)});
  const tarry_value* const list[] = {top.get()};
  EXPECT_EQ(tarry_eval(list, 1), TARRY_OK);
  size_t size = 0;
  tarry_value* item = nullptr;
  ASSERT_EQ(tarry_tuple_size(top.get(), &size), TARRY_OK);
  ASSERT_EQ(tarry_tuple_item(top.get(), size - 1, &item), TARRY_OK);
  EXPECT_THAT(Read(Handle(item, tarry_release).get(), 2), ElementsAre(0, 1));
  EXPECT_FAILS(tarry_tuple_item(top.get(), 2, &item), TARRY_INDEX_ERROR,
               "no item 2");

  EXPECT_THAT(Read(Call("sqrt", {tarry_float(0.01)}).get(), 1),
              ElementsAre(0.1));
  tarry_dtype dtype = TARRY_BOOL;
  const Handle type =
      Call("result_type", {tarry_type(TARRY_I8), tarry_type(TARRY_U8)});
  EXPECT_EQ(tarry_dtype_of(type.get(), &dtype), TARRY_OK);
  EXPECT_EQ(dtype, TARRY_I16);
}

TEST(CApi, AssigningLeavesTheOldHandleUnchanged) {
  const Handle x = Matrix();
  const tarry_arg index[] = {tarry_ellipsis(),
                             tarry_slice(TARRY_OPEN, TARRY_OPEN, -2)};
  tarry_value* result = nullptr;
  ASSERT_EQ(tarry_assign(x.get(), tarry_tuple(index, 2), tarry_int(0), &result),
            TARRY_OK);
  EXPECT_THAT(Read(Handle(result, tarry_release).get(), 6),
              ElementsAre(0, 1, 0, 0, 6, 0));
  ASSERT_EQ(tarry_index(x.get(), tarry_tuple(index, 2), &result), TARRY_OK);
  EXPECT_THAT(Read(Handle(result, tarry_release).get(), 4),
              ElementsAre(4, 5, 3, 2));
}

TEST(CApi, ASingularMatrixFailsWhenItsInverseIsRead) {
  const tarry_arg sides[] = {tarry_int(2), tarry_int(2)};
  const Handle ones = Call("ones", {tarry_tuple(sides, 2)});
  const Handle rows = Call("sparse.from_dense", {tarry_use(ones.get())});
  const Handle product =
      Call("sparse.matmul", {tarry_use(rows.get()), tarry_use(ones.get())});
  EXPECT_THAT(Read(product.get(), 4), ElementsAre(2, 2, 2, 2));
  const Handle inverse = Call("linalg.inv", {tarry_use(product.get())});
  float values[4];
  EXPECT_FAILS(tarry_to_host(inverse.get(), values, sizeof values, TARRY_F32),
               TARRY_LINALG_ERROR, "singular");
}

TEST(CApi, EveryListedOperationIsCallable) {
  std::set<std::string> names;
  const tarry_arg wrong = tarry_named("no_such_keyword", tarry_none());
  const char* parameters = nullptr;
  while (const char* name = tarry_operation(names.size(), &parameters)) {
    ASSERT_TRUE(names.insert(name).second) << name;
    tarry_value* result = nullptr;
    EXPECT_FAILS(tarry_call(name, &wrong, 1, &result), TARRY_VALUE_ERROR,
                 parameters);
  }
  EXPECT_THAT(names,
              testing::IsSupersetOf({"add", "nn.conv", "random.normal"}));
}

TEST(CApi, AFailureNamesItsCauseAndGivesNoHandle) {
  const Handle x = Matrix();
  tarry_value* result = x.get();
  const tarry_arg twice[] = {tarry_use(x.get()), tarry_use(x.get())};
  EXPECT_FAILS(tarry_call("matmul", twice, 2, &result), TARRY_SHAPE_ERROR,
               "(2, 3)");
  EXPECT_EQ(result, nullptr);
  EXPECT_FAILS(tarry_call("nope", nullptr, 0, &result), TARRY_VALUE_ERROR,
               "'nope'");
  EXPECT_FAILS(tarry_index(x.get(), tarry_int(2), &result), TARRY_INDEX_ERROR,
               "2");
  EXPECT_FAILS(tarry_to_device(x.get(), "tpu", &result), TARRY_DEVICE_ERROR,
               "tpu");
  EXPECT_FAILS(
      tarry_from_host("", nullptr, 0, static_cast<tarry_dtype>(17), &result),
      TARRY_DTYPE_ERROR, "17");
  float small[5];
  EXPECT_FAILS(tarry_to_host(x.get(), small, sizeof small, TARRY_F32),
               TARRY_VALUE_ERROR, "24 bytes");
  tarry_arg endless = tarry_none();
  endless = tarry_tuple(&endless, 1);
  EXPECT_FAILS(tarry_call("asarray", &endless, 1, &result), TARRY_VALUE_ERROR,
               "nested");
}

TEST(CApi, ANullPointerIsAnError) {
  const tarry_arg null = tarry_use(nullptr);
  const int64_t shape[] = {1};
  tarry_value* result = nullptr;
  size_t size = 0;
  EXPECT_FAILS(tarry_call("exp", &null, 1, &result), TARRY_VALUE_ERROR,
               "handle is NULL");
  EXPECT_FAILS(tarry_call("exp", nullptr, 1, &result), TARRY_VALUE_ERROR,
               "NULL");
  EXPECT_FAILS(tarry_call(nullptr, nullptr, 0, &result), TARRY_VALUE_ERROR,
               "NULL");
  EXPECT_FAILS(tarry_call("exp", &null, 1, nullptr), TARRY_VALUE_ERROR, "NULL");
  EXPECT_FAILS(tarry_from_host(nullptr, shape, 1, TARRY_F32, &result),
               TARRY_VALUE_ERROR, "null");
  EXPECT_FAILS(tarry_to_host(Matrix().get(), nullptr, 6, TARRY_I8),
               TARRY_VALUE_ERROR, "null");
  EXPECT_FAILS(tarry_tuple_size(nullptr, &size), TARRY_VALUE_ERROR, "NULL");
  EXPECT_FAILS(tarry_eval(&result, 1), TARRY_VALUE_ERROR, "NULL");
  tarry_release(nullptr);
}

TEST(CApi, ScopesNestAndAFailedPushIsNoScope) {
  EXPECT_EQ(tarry_push_scope("cpu", TARRY_MATH_STRICT), TARRY_OK);
  EXPECT_EQ(tarry_push_scope(nullptr, TARRY_MATH_FAST), TARRY_OK);
  EXPECT_FAILS(tarry_push_scope("cuda:99", TARRY_MATH_FAST), TARRY_DEVICE_ERROR,
               "cuda:99");
  EXPECT_EQ(tarry_pop_scope(), TARRY_OK);
  EXPECT_EQ(tarry_pop_scope(), TARRY_OK);
  EXPECT_FAILS(tarry_pop_scope(), TARRY_VALUE_ERROR, "no scope");
}

TEST(CApi, TheCallersMemoryIsBorrowedWrittenAndLent) {
  ASSERT_EQ(tarry_push_scope("cpu", TARRY_MATH_STANDARD), TARRY_OK);
  float in[] = {1, 2, 3, 4};
  float out[2] = {};
  const int64_t shape[] = {2};
  const int64_t strides[] = {2};
  const tarry_buffer from = {in, shape, 1, TARRY_F32, nullptr, strides};
  tarry_buffer to = {out, shape, 1, TARRY_F32, "cpu"};
  int releases = 0;
  tarry_value* x = nullptr;
  ASSERT_EQ(tarry_borrow(
                &from, [](void* count) { ++*static_cast<int*>(count); },
                &releases, &x),
            TARRY_OK);
  const Handle y = Call("negative", {tarry_use(x)});
  tarry_release(x);
  const tarry_value* const results[] = {y.get(), nullptr};
  tarry_event* done = nullptr;
  ASSERT_EQ(tarry_eval_into(results, &to, 1, &done), TARRY_OK);
  EXPECT_EQ(tarry_event_synchronize(done), TARRY_OK);
  tarry_event_release(done);
  EXPECT_THAT(out, ElementsAre(-1, -3));

  DLManagedTensorVersioned* tensor = nullptr;
  ASSERT_EQ(tarry_to_dlpack(y.get(), &tensor), TARRY_OK);
  EXPECT_EQ(releases, 1);
  ASSERT_EQ(tarry_from_dlpack(tensor, &x), TARRY_OK);
  EXPECT_THAT(Read(x, 2), ElementsAre(-1, -3));
  tarry_release(x);

  EXPECT_FAILS(tarry_eval_into(results + 1, &to, 1, nullptr), TARRY_VALUE_ERROR,
               "NULL");
  EXPECT_FAILS(tarry_borrow(nullptr, nullptr, nullptr, &x), TARRY_VALUE_ERROR,
               "NULL");
  EXPECT_FAILS(tarry_push_stream("cpu", nullptr), TARRY_DEVICE_ERROR,
               "no streams");
  to.dtype = TARRY_I32;
  EXPECT_FAILS(tarry_eval_into(results, &to, 1, &done), TARRY_DTYPE_ERROR,
               "i32[2]");
  EXPECT_EQ(done, nullptr);
  to.data = reinterpret_cast<void*>(4096);
  EXPECT_FAILS(tarry_borrow(&to, nullptr, nullptr, &x), TARRY_DEVICE_ERROR,
               "not on cpu");
  EXPECT_EQ(tarry_pop_scope(), TARRY_OK);
}

using Function =
    std::unique_ptr<tarry_function, decltype(&tarry_function_release)>;
using Arguments = const tarry_value* const*;
using Body = std::function<Handle(Arguments)>;

Function FunctionOf(Body body) {
  tarry_function* function = nullptr;
  const auto call = [](void* context, Arguments arguments, size_t,
                       tarry_value** result) {
    *result = (*static_cast<Body*>(context))(arguments).release();
    return TARRY_OK;
  };
  const auto release = [](void* context) {
    delete static_cast<Body*>(context);
  };
  EXPECT_EQ(
      tarry_make_function(call, new Body(std::move(body)), release, &function),
      TARRY_OK);
  return {function, tarry_function_release};
}

// What a call gives through its last parameter.
template <typename... Parameters>
Handle Given(tarry_status (*call)(Parameters...), auto... arguments) {
  tarry_value* result = nullptr;
  EXPECT_EQ(call(arguments..., &result), TARRY_OK) << tarry_last_error();
  return {result, tarry_release};
}

Handle Apply(const tarry_function* function,
             std::vector<const tarry_value*> arguments) {
  return Given(tarry_apply, function, arguments.data(), arguments.size());
}

Handle Number(double value) { return Call("asarray", {tarry_float(value)}); }

Handle Times(const tarry_value* a, const tarry_value* b) {
  return Call("multiply", {tarry_use(a), tarry_use(b)});
}

TEST(CApi, TheGradientOfALoopIsCompiledOnce) {
  int traces = 0;
  const Function fourth_power = FunctionOf([&](Arguments x) {
    ++traces;
    const Function body =
        FunctionOf([&](Arguments step) { return Times(step[1], x[0]); });
    return Given(tarry_fori_loop, tarry_int(0), tarry_int(3), body.get(), x[0]);
  });
  const tarry_grad_options options = {sizeof options, 0, 1};
  tarry_function* gradient = nullptr;
  tarry_function* compiled = nullptr;
  ASSERT_EQ(tarry_grad(fourth_power.get(), &options, &gradient), TARRY_OK);
  ASSERT_EQ(tarry_compile(gradient, &compiled), TARRY_OK);
  tarry_function_release(gradient);
  for (const double x : {2, 3}) {
    const Handle both = Apply(compiled, {Number(x).get()});
    EXPECT_THAT(Read(Given(tarry_tuple_item, both.get(), 0).get(), 1),
                ElementsAre(x * x * x * x));
    EXPECT_THAT(Read(Given(tarry_tuple_item, both.get(), 1).get(), 1),
                ElementsAre(4 * x * x * x));
  }
  EXPECT_EQ(traces, 1);
  tarry_function_release(compiled);
}

TEST(CApi, ItScansRepeatsAndBranches) {
  const Function step = FunctionOf([](Arguments x) {
    const Handle product = Times(x[0], x[1]);
    const tarry_value* const pair[] = {product.get(), x[0]};
    return Given(tarry_make_tuple, +pair, 2);
  });
  const Handle xs = Call("arange", {tarry_float(2), tarry_float(5)});
  const Handle scanned =
      Given(tarry_scan, step.get(), Number(1).get(), xs.get(), 0);
  EXPECT_THAT(Read(Given(tarry_tuple_item, scanned.get(), 1).get(), 3),
              ElementsAre(1, 2, 6));

  const Function small = FunctionOf([](Arguments x) {
    return Call("less", {tarry_use(x[0]), tarry_int(100)});
  });
  const Function square =
      FunctionOf([](Arguments x) { return Times(x[0], x[0]); });
  const Function negate = FunctionOf(
      [](Arguments x) { return Call("negative", {tarry_use(x[0])}); });
  const Handle large =
      Given(tarry_while_loop, small.get(), square.get(), Number(2).get());
  EXPECT_THAT(Read(Given(tarry_cond, tarry_bool(0), square.get(), negate.get(),
                         large.get())
                       .get(),
                   1),
              ElementsAre(-256));
}

TEST(CApi, ACallbacksFailureKeepsItsStatusAndMessage) {
  const auto fails = [](void*, Arguments x, size_t, tarry_value** result) {
    const tarry_arg args[] = {tarry_use(x[0]), tarry_int(5)};
    return tarry_call("sum", args, 2, result);
  };
  tarry_function* function = nullptr;
  ASSERT_EQ(tarry_make_function(fails, nullptr, nullptr, &function), TARRY_OK);
  const Handle x = Matrix();
  const tarry_value* const argument = x.get();
  tarry_value* result = nullptr;
  EXPECT_FAILS(tarry_apply(function, &argument, 1, &result), TARRY_SHAPE_ERROR,
               "axis 5");
  tarry_function_release(function);
}

TEST(CApi, ItExportsAndRunsABundle) {
  const std::string path = testing::TempDir() + "/c.tarry";
  const Function square =
      FunctionOf([](Arguments x) { return Times(x[0], x[0]); });
  const tarry_parameter parameter = {"x", "i16[n, 3]"};
  const tarry_exported exported = {"square", square.get(), &parameter, 1};
  const tarry_axis axis = {"n", 1, 2};
  const tarry_export_options options = {sizeof options, "cpu,sm_90", &axis, 1};
  ASSERT_EQ(tarry_export_bundle(path.c_str(), &exported, 1, &options), TARRY_OK)
      << tarry_last_error();
  tarry_bundle* bundle = nullptr;
  tarry_function* stored = nullptr;
  ASSERT_EQ(tarry_open_bundle(path.c_str(), &bundle), TARRY_OK);
  EXPECT_FAILS(tarry_bundle_function(bundle, "cube", &stored),
               TARRY_VALUE_ERROR, "not 'cube'");
  ASSERT_EQ(tarry_bundle_function(bundle, nullptr, &stored), TARRY_OK);
  tarry_bundle_release(bundle);
  EXPECT_THAT(Read(Apply(stored, {Matrix().get()}).get(), 6),
              ElementsAre(25, 1, 16, 4, 36, 9));
  tarry_function_release(stored);
}

TEST(CApi, StructsMayBeOlderOrNewerThanTheLibrary) {
  Read(Times(Matrix().get(), Matrix().get()).get(), 6);
  tarry_stats older = {.size = offsetof(tarry_stats, traces), .traces = -1};
  ASSERT_EQ(tarry_get_stats(&older), TARRY_OK);
  EXPECT_GT(older.evaluations, 0);
  EXPECT_EQ(older.traces, -1);

  struct {
    tarry_grad_options known;
    int64_t later;
  } newer = {{sizeof newer}, 0};
  const Function function = FunctionOf([](Arguments) { return Number(1); });
  tarry_function* gradient = nullptr;
  EXPECT_EQ(tarry_grad(function.get(), &newer.known, &gradient), TARRY_OK);
  tarry_function_release(gradient);
  newer.later = 1;
  EXPECT_FAILS(tarry_grad(function.get(), &newer.known, &gradient),
               TARRY_VALUE_ERROR, "needs a later version");
}

}  // namespace

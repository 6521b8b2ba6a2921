// The softmax of each row of a matrix, through the C interface.

#include <stdio.h>
#include <stdlib.h>
#include <tarry/c_api.h>

static void check(tarry_status status) {
  if (status == TARRY_OK) return;
  fprintf(stderr, "%s\n", tarry_last_error());
  exit(1);
}

// Combines `x` with a reduction of its rows, and releases `x`.
static tarry_value* by_rows(const char* combine, tarry_value* x,
                            const char* reduce) {
  tarry_value *totals, *result;
  const tarry_arg along[] = {tarry_use(x), tarry_int(-1),
                             tarry_named("keepdims", tarry_bool(1))};
  check(tarry_call(reduce, along, 3, &totals));
  const tarry_arg pair[] = {tarry_use(x), tarry_use(totals)};
  check(tarry_call(combine, pair, 2, &result));
  tarry_release(totals);
  tarry_release(x);
  return result;
}

int main(void) {
  const int64_t shape[] = {2, 3};
  float values[2][3] = {{1, 2, 3}, {1000, 1000, 1000}};
  tarry_value *x, *e;
  check(tarry_from_host(values, shape, 2, TARRY_F32, &x));

  tarry_value* shifted = by_rows("subtract", x, "max");
  const tarry_arg operand = tarry_use(shifted);
  check(tarry_call("exp", &operand, 1, &e));
  tarry_release(shifted);
  tarry_value* y = by_rows("divide", e, "sum");

  check(
      tarry_to_host(y, values, sizeof values, TARRY_F32));  // One kernel runs.
  tarry_release(y);
  for (int row = 0; row < 2; ++row) {
    printf("%.4f %.4f %.4f\n", values[row][0], values[row][1], values[row][2]);
  }
  return 0;
}

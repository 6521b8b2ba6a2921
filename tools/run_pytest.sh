#!/usr/bin/env bash
# The program behind every pytest_test target.
# Only the targets that need PyTorch inherit TARRY_TORCH_PYTHON.
python=${TARRY_TORCH_PYTHON:-${TARRY_TEST_PYTHON:?run tests with tools/test}}
exec "$python" -B -m pytest -q \
  -p no:cacheprovider -W error --junitxml="$XML_OUTPUT_FILE" \
  ${TESTBRIDGE_TEST_ONLY:+-k "$TESTBRIDGE_TEST_ONLY"} "$@"

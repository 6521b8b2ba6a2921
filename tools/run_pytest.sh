#!/usr/bin/env bash
# The program behind every pytest_test target.
exec "${TARRY_TEST_PYTHON:?run tests with tools/test}" -B -m pytest -q \
  -p no:cacheprovider -W error --junitxml="$XML_OUTPUT_FILE" \
  ${TESTBRIDGE_TEST_ONLY:+-k "$TESTBRIDGE_TEST_ONLY"} "$@"

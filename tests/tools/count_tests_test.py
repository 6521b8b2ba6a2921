from tools.count_tests import summary


def run(tmp_path, cases, status):
    report = tmp_path / "a report.xml"
    report.write_text(f"<testsuites><testsuite>{cases}</testsuite></testsuites>")
    output = {"name": "test.xml", "uri": report.as_uri()}
    return {"testResult": {"status": status, "testActionOutput": [output]}}


def test_cases_are_counted_by_outcome(tmp_path):
    cases = """<testcase/><testcase/><testcase><failure/><failure/></testcase>
        <testcase><skipped/></testcase><testcase status="notrun"/>"""
    events = [run(tmp_path, cases, "FAILED")]
    assert summary(events, 3) == "2 passed, 1 failed, 2 skipped"


def test_a_crash_after_a_clean_report_is_a_failure(tmp_path):
    events = [run(tmp_path, "<testcase/>", "FAILED")]
    assert summary(events, 3) == "1 passed, 1 failed, 0 skipped"


def test_each_target_that_does_not_build_is_a_failure():
    events = [{"completed": {}}, {"completed": {}}, {"completed": {"success": True}}]
    assert summary(events, 1) == "0 passed, 2 failed, 0 skipped"


def test_a_run_that_never_started_is_a_failure():
    assert summary([], 2) == "0 passed, 1 failed, 0 skipped"

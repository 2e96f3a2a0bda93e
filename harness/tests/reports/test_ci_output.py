"""JUnit, Markdown and the terminal."""

from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt


def test_junit_counts_cases_and_keeps_text_as_text(hostile_run):
    root = ElementTree.parse("r.xml").getroot()
    assert [root.get(key) for key in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    tags = {element.tag for element in root.iter()}
    assert tags == {"testsuites", "testsuite", "testcase", "failure", "skipped"}
    assert "<script>" in root.find(".//failure").text


def test_markdown_keeps_text_as_text(hostile_run):
    html = MarkdownIt().enable("table").render(Path("r.md").read_text())
    assert "&lt;script&gt;" in html
    assert "<script>" not in html
    assert html.count("<td") == 7


def test_no_report_has_a_control_character(hostile_run):
    for text in (hostile_run.out, Path("r.md").read_text(), Path("r.xml").read_text()):
        assert not set(text) & set("\x1b\x01\r\u202e")


def test_junit_of_a_fuzz_run_has_each_finding(tensorvet):
    flags = tensorvet.flags(tensorvet.mutants, fault="cubic-coefficient,no-rule-for-empty")
    tensorvet.run("fuzz", *flags, "--seed", 1, "--cases", 2000, "--junit", "r.xml")
    assert len(ElementTree.parse("r.xml").findall(".//failure")) == 2


def test_junit_counts_what_was_not_tested_in_a_few_entries(tensorvet):
    flags = ["--baseline", tensorvet.narrow, "--junit", "r.xml"]
    run = tensorvet.run("check", *flags, impl=tensorvet.narrow, fault="ties-up")
    messages = [skip.get("message") for skip in ElementTree.parse("r.xml").iter("skipped")]
    counts = [int(message.split()[0]) for message in messages]
    assert (len(counts), counts[0]) == (7, run.counts["known"])
    assert sum(counts[1:]) == run.counts["unsupported"] > 2000


def test_the_matrix_has_only_operations_that_ran(tensorvet):
    tensorvet.run("check", "--impl", tensorvet.narrow)
    tables = tensorvet.plain("report", "results.json", "--html", "-").out.partition('id="run-1"')[0]
    assert "grid_sample.cubic" in tables
    assert "dlpack" not in tables.lower() and "backward" not in tables


@pytest.mark.parametrize("verb", ["check", "fuzz", "replay", "export", "diff", "report", "list"])
def test_help_has_examples(tensorvet, verb):
    run = tensorvet.plain(verb, "--help")
    assert run.status == 0
    assert f"  tensorvet {verb}" in run.out.partition("Examples:")[2]


def test_filters(tensorvet):
    def passed(*flags):
        return tensorvet.run("check", *flags).implementation["cases"]["passed"]

    imports = passed("--op", "from_dlpack")
    assert 0 < len(passed("--rule", "from_dlpack.empty")) < len(imports) < len(passed())
    assert passed("--case", imports[0]) == imports[:1]

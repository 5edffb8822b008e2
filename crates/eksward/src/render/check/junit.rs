//! The report as JUnit XML, which most CI systems show as tests.

use analysis::{Finding, Subject, Undetermined};

use super::escape::escape;
use super::outcome::{Appendix, FailOn, Outcome};
use super::place::Place;
use super::text;
use crate::input::SourcePaths;

struct TestCase {
    class: String,
    name: String,
    file: Option<String>,
    result: TestResult,
    message: String,
    details: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum TestResult {
    Passed,
    Skipped,
    Failed,
    CouldNotRun,
}

/// A test fails exactly if it makes the exit status 1. A finding that `fail_on` lets through is skipped.
pub fn render(outcome: &Outcome, fail_on: &[FailOn], files: &SourcePaths) -> String {
    let findings = (outcome.report.findings.iter()).map(|one| finding(one, fail_on, files));
    let open = (outcome.report.undetermined.iter()).map(|one| undetermined(one, fail_on, files));
    let cases: Vec<TestCase> = findings
        .chain(open)
        .chain(of_appendix(outcome.unread(), TestResult::CouldNotRun))
        .chain([summary(outcome)])
        .collect();
    let count = |result: TestResult| cases.iter().filter(|case| case.result == result).count();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n\
         <testsuite name=\"eksward check\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n{}</testsuite>\n</testsuites>\n",
        cases.len(),
        count(TestResult::Failed),
        count(TestResult::CouldNotRun),
        count(TestResult::Skipped),
        cases.iter().map(TestCase::to_xml).collect::<String>()
    )
}

fn finding(finding: &Finding, fail_on: &[FailOn], files: &SourcePaths) -> TestCase {
    let address: &str = finding.subject.address();
    TestCase {
        class: finding.id.to_string(),
        // GitLab keeps only the first test of a name.
        name: if finding.has_namesake {
            format!("{address} ({})", finding.fingerprint())
        } else {
            address.to_owned()
        },
        file: file_of(&finding.subject, files),
        result: failed_if(fail_on.iter().any(|on| on.includes(finding.severity))),
        message: format!("{}: {}", finding.severity, finding.message),
        details: text::plain_finding(finding),
    }
}

fn undetermined(item: &Undetermined, fail_on: &[FailOn], files: &SourcePaths) -> TestCase {
    TestCase {
        class: item.id.to_string(),
        name: format!("{}: whether {}", item.subject.address(), item.question),
        file: file_of(&item.subject, files),
        result: failed_if(fail_on.contains(&FailOn::Undetermined)),
        message: format!("undetermined: {}", item.reason()),
        details: item.reason(),
    }
}

/// A clean report needs one test, or some systems take it for a run that did not happen.
fn summary(outcome: &Outcome) -> TestCase {
    let appendices = [outcome.coverage(), outcome.notes(), outcome.assumptions()];
    let items = appendices.into_iter().flat_map(|appendix| appendix.items);
    let lines = items.map(|(subject, sentence)| match subject.as_str() {
        "" => sentence,
        _ => format!("{subject}: {sentence}"),
    });
    TestCase {
        class: "eksward".to_owned(),
        name: "the check ran".to_owned(),
        file: None,
        result: TestResult::Passed,
        message: String::new(),
        details: Vec::from_iter([outcome.tally()].into_iter().chain(lines)).join("\n"),
    }
}

fn of_appendix(appendix: Appendix, result: TestResult) -> impl Iterator<Item = TestCase> {
    appendix
        .items
        .into_iter()
        .map(move |(subject, sentence)| TestCase {
            class: appendix.title.to_owned(),
            name: subject,
            file: None,
            result,
            message: sentence.clone(),
            details: sentence,
        })
}

fn failed_if(fails: bool) -> TestResult {
    if fails {
        TestResult::Failed
    } else {
        TestResult::Skipped
    }
}

fn file_of(subject: &Subject, files: &SourcePaths) -> Option<String> {
    Place::of(&subject.provenance, files).map(|place| place.path())
}

impl TestCase {
    fn to_xml(&self) -> String {
        let details: String = Vec::from_iter(self.details.lines().map(escape)).join("\n");
        let element = |tag: &str| {
            format!(
                "<{tag} message=\"{}\">{details}</{tag}>",
                escape(&self.message)
            )
        };
        let content: String = match self.result {
            TestResult::Passed => format!("<system-out>{details}</system-out>"),
            TestResult::Skipped => element("skipped"),
            TestResult::Failed => element("failure"),
            TestResult::CouldNotRun => element("error"),
        };
        let file: Option<String> =
            (self.file.as_ref()).map(|file| format!(" file=\"{}\"", escape(file)));
        format!(
            "<testcase classname=\"{}\" name=\"{}\"{}>{content}</testcase>\n",
            escape(&self.class),
            escape(&self.name),
            file.unwrap_or_default()
        )
    }
}

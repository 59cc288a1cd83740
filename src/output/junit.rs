//! `--out=junit`: a suite for each host and a test for each state, in the part of JUnit's XML that
//! Ant's schema and Jenkins's both allow.

use indexmap::IndexMap;

use super::details::{self, joined};
use super::markup::text;
use super::state::{Outcome, Run, State};
use crate::data::Value;

enum Verdict {
    Passed,
    /// With its kind.
    Failure(&'static str),
    Error,
}

struct Test {
    name: String,
    class: String,
    seconds: f64,
    verdict: Verdict,
    /// Empty if there is nothing to say.
    details: String,
}

pub fn of_runs(runs: &[Run], jid: &str, fails_on_drift: bool) -> String {
    let suite = |run: &Run| {
        let of_state = |state: &State| Test {
            name: state.title(),
            class: match state.fields.get_str("__sls__") {
                Some(sls) => format!("{}.{sls}", run.host),
                None => run.host.clone(),
            },
            seconds: state.seconds(),
            verdict: match state.outcome() {
                Outcome::Clean => Verdict::Passed,
                Outcome::Pending | Outcome::Changed if !fails_on_drift => Verdict::Passed,
                outcome => Verdict::Failure(outcome.label()),
            },
            details: match state.outcome() {
                Outcome::Clean => String::new(),
                _ => joined(&details::with_inner_runs(state)),
            },
        };
        let whole = (run.states.is_empty() || run.is_broken()).then(|| Test {
            name: "job".into(),
            class: run.host.clone(),
            seconds: 0.0,
            verdict: match run.has_failed {
                true => Verdict::Error,
                false => Verdict::Passed,
            },
            details: joined(&details::of_run(run)),
        });
        let tests = run.states.iter().map(of_state).chain(whole);
        (run.host.clone(), tests.collect())
    };
    document(runs.iter().map(suite).collect(), jid)
}

/// Each host has one test, which its errors fail.
pub fn of_findings(findings: &Value) -> String {
    let listed = |key| findings.get(key).map_or(&[][..], Value::items);
    let blank = |host: &Value| {
        let test = Test {
            name: "check".into(),
            class: host.to_string(),
            seconds: 0.0,
            verdict: Verdict::Passed,
            details: String::new(),
        };
        (host.to_string(), vec![test])
    };
    let mut suites = IndexMap::from_iter(listed("checked").iter().map(blank));
    for (kind, label) in [("errors", "error"), ("warnings", "warning")] {
        for finding in listed(kind) {
            let said = Value::from(finding.get("finding"));
            for host in finding.get("hosts").map_or(&[][..], Value::items) {
                for test in suites.get_mut(&host.to_string()).into_iter().flatten() {
                    test.details += &format!("{label}: {said}\n");
                    if kind == "errors" {
                        test.verdict = Verdict::Failure(label);
                    }
                }
            }
        }
    }
    document(suites, "")
}

fn document(suites: IndexMap<String, Vec<Test>>, jid: &str) -> String {
    let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S");
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");
    for (id, (host, tests)) in suites.iter().enumerate() {
        let count =
            |holds: fn(&Verdict) -> bool| tests.iter().filter(|it| holds(&it.verdict)).count();
        xml += &format!(
            "<testsuite id=\"{id}\" package=\"brine\" name=\"{host}\" hostname=\"{host}\" \
             timestamp=\"{now}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" time=\"{:.3}\">\n\
             <properties><property name=\"jid\" value=\"{}\"/></properties>\n",
            tests.len(),
            count(|verdict| matches!(verdict, Verdict::Failure(_))),
            count(|verdict| matches!(verdict, Verdict::Error)),
            tests.iter().fold(0.0, |sum, test| sum + test.seconds),
            text(jid),
            host = text(host),
        );
        xml.extend(tests.iter().map(test_case));
        // Ant's schema gives a test no output of its own.
        xml += "<system-out>";
        for test in tests.iter().filter(|test| !test.details.is_empty()) {
            if matches!(test.verdict, Verdict::Passed) {
                xml += &text(&format!("{}\n{}\n\n", test.name, test.details));
            }
        }
        xml += "</system-out>\n<system-err/>\n</testsuite>\n";
    }
    xml + "</testsuites>"
}

fn test_case(test: &Test) -> String {
    let start = format!(
        "<testcase name=\"{}\" classname=\"{}\" time=\"{:.3}\"",
        text(&test.name),
        text(&test.class),
        test.seconds
    );
    let (element, kind) = match test.verdict {
        Verdict::Passed => return start + "/>\n",
        Verdict::Failure(kind) => ("failure", kind),
        Verdict::Error => ("error", "host"),
    };
    let message = Vec::from_iter(test.details.lines().take(2)).join(": ");
    format!(
        "{start}><{element} type=\"{kind}\" message=\"{}\">{}</{element}></testcase>\n",
        text(&message),
        text(&test.details)
    )
}

use super::*;

fn printed(opts: &str, reports: &[(&str, Value)]) -> String {
    let printer = Printer::new(yaml::load(opts).unwrap().as_map().unwrap(), "1").unwrap();
    let reports = reports.iter().map(|(id, value)| Report {
        id: (*id).into(),
        value: value.clone(),
        retcode: 0,
    });
    printer.format_reports(reports.collect())
}

fn state_run(text: &str, duration: f64) -> Value {
    let state = map! {
        "result" => true,
        "comment" => text,
        "changes" => map! {text => text},
        "warnings" => vec![text],
        "__run_num__" => 0_i64,
        "start_time" => "10:00:00.0",
        "duration" => duration,
    };
    map! {format!("cmd_|-{text}_|-name_|-run") => state}.into()
}

#[test]
fn no_format_lets_a_hosts_control_characters_through() {
    let hostile = "a\x1b]0;title\x07\r\x08\u{9b}2J\u{202e}\x7fz";
    for value in [
        hostile.into(),
        map! {hostile => vec![hostile]}.into(),
        state_run(hostile, 1.0),
    ] {
        for format in [
            "highstate",
            "nested",
            "json",
            "yaml",
            "txt",
            "raw",
            "grouped",
            "summary",
            "junit",
            "html",
        ] {
            for mode in ["full", "terse"] {
                let text = printed(
                    &format!("{{output: {format}, no_color: true, state_output: {mode}}}"),
                    &[("h", value.clone())],
                );
                assert!(text.contains("title"), "{format}: {text:?}");
                assert!(
                    !text.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}'),
                    "{format}: {text:?}"
                );
            }
        }
    }
}

#[test]
fn escaped_json_still_holds_the_same_text() {
    let text = "\x1b\u{9b}\x7f\u{202e}é";
    assert_eq!(
        json::load(&printed("output: json", &[("h", text.into())])).unwrap(),
        Value::from(map! {"h" => text})
    );
}

#[test]
fn colours_are_salts() {
    assert_eq!(
        printed("force_color: true", &[("h", true.into())]),
        "\x1b[0;36mh\x1b[0;0m:\n    \x1b[0;1;33mTrue\x1b[0;0m"
    );
}

#[test]
fn results_that_differ_only_in_time_are_grouped() {
    let runs = [
        ("a", state_run("rare", 1.0)),
        ("b", state_run("usual", 2.0)),
        ("c", state_run("usual", 3.0)),
    ];
    let text = printed("{output: grouped, no_color: true}", &runs);
    assert_eq!(
        text.lines()
            .filter(|line| line.ends_with(':') && !line.starts_with(' '))
            .collect::<Vec<_>>(),
        ["b, c:", "a:"]
    );
}

#[test]
fn a_hosts_markup_stays_text() {
    let hostile = "</pre><img src=x onerror='a()'>\"]]>&\u{ffff}";
    for format in ["junit", "html"] {
        let text = printed(
            &format!("output: {format}"),
            &[(hostile, state_run(hostile, 1.0))],
        );
        assert!(text.contains("&lt;img"), "{text}");
        for raw in ["<img", "'a()'", "]]>", "\u{ffff}"] {
            assert!(!text.contains(raw), "{format}: {raw}");
        }
    }
}

#[test]
fn the_profile_puts_the_slowest_first() {
    let runs = [
        ("a", state_run("quick", 500.0)),
        ("b", state_run("slow", 1000.0)),
        ("c", state_run("slow", 2500.0)),
    ];
    let wanted = "  Longest      Mean  Share  Hosts  Slowest on  State
  2.500 s   1.750 s  87.5%      2  c           cmd.run slow (name)
  0.500 s   0.500 s  12.5%      1  a           cmd.run quick (name)

3 hosts: 3 changed.";
    assert_eq!(printed("output: profile", &runs), wanted);
}

#[test]
fn a_change_fails_a_junit_test_only_where_changes_are_reported() {
    let runs = [("a", state_run("x", 1.0))];
    assert!(printed("output: junit", &runs).contains("failures=\"0\""));
    let strict = printed("{output: junit, exit_changes: true}", &runs);
    assert!(strict.contains("failures=\"1\"") && strict.contains("<failure type=\"changed\""));
}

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

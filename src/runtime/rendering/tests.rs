use std::sync::Arc;

use anyhow::Result;

use crate::data::{Map, Value, json, map, yaml};
use crate::runtime::prelude::Live;
use crate::template::*;

fn render_with(files: Map, text: &str) -> Result<Rendered> {
    let files: Files =
        Arc::new(move |path| Ok(files.get_str(path).map(|text| text.as_bytes().into())));
    let variables = map! {"tpldir" => "app", "tplfile" => "app/main", "tpldot" => "app"};
    render_from(
        &files,
        &Live::for_tests().with_pillar(Map::new()),
        "app/main",
        text,
        variables,
    )
}

fn complaint(text: &str) -> String {
    let files =
        map! {"lib" => "\n{% macro m() %}\n{{ nope }}{% endmacro %}", "broken" => "\n\n{{ ) }}"};
    render_with(files, text)
        .err()
        .map(|error| error.to_string())
        .unwrap_or_default()
}

/// `tests/jinja/record` asks Salt for the answers. `None` stands for an error.
#[test]
fn snippets_render_as_under_salt() {
    let snippets = yaml::load(include_str!("../../../tests/jinja/snippets.yaml")).unwrap();
    let answers = json::load(include_str!("../../../tests/jinja/answers.json")).unwrap();
    let mut differences = Vec::new();
    for snippet in snippets
        .get("snippets")
        .unwrap()
        .items()
        .iter()
        .map(Value::to_string)
    {
        let expected = answers
            .get(&snippet)
            .unwrap_or_else(|| panic!("run tests/jinja/record for {snippet}"));
        let rendered = render_with(
            snippets.get("files").unwrap().as_map().unwrap().clone(),
            &snippet,
        );
        let rendered = rendered
            .map(|rendered| rendered.text)
            .map_err(|error| error.to_string());
        if rendered.as_deref().ok() != expected.as_str() {
            differences.push(format!(
                "{snippet}\n  Salt:  {:?}\n  brine: {rendered:?}",
                expected.as_str()
            ));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn an_error_shows_the_line_as_written_and_the_way_there() {
    assert_eq!(
        complaint("{% from 'lib' import m -%}\n\n{{ m() }}"),
        "lib:3: Jinja variable 'nope' is undefined\n    2 | {% macro m() %}\n    \
         3 | {{ nope }}{% endmacro %}    <======================\n  reached from app/main:3"
    );
}

#[test]
fn errors_name_their_own_line() {
    for (text, expected) in [
        (
            "{% set m = {\n'a': 1,\n'b': 1 + 'x',\n} %}",
            "app/main:3: Jinja error: unsupported operand",
        ),
        (
            "{# a\nb #}{% raw %}\n{{\n{% endraw -%}\n\n{{ {}.k }}",
            "app/main:6: Jinja variable 'dict object' has no attribute 'k'",
        ),
        (
            "\n{% if 1 %}\n{% for x in y %}\n{% endif %}",
            "app/main:4: Jinja syntax error: unknown tag 'endif'; the 'for' of line 3",
        ),
        (
            "\n{% if 1 %}\n\n",
            "app/main:2: Jinja syntax error: this 'if' is never closed",
        ),
        (
            "{% include 'broken' %}",
            "broken:3: Jinja syntax error: expected a value",
        ),
        (
            "\n{% import 'lost' as x %}",
            "app/main:2: Jinja error: there is no file lost",
        ),
        (
            "{{ 1 | lenght }}",
            "app/main:1: Jinja error: brine has no filter named 'lenght'; did you mean 'length'?",
        ),
    ] {
        assert!(
            complaint(text).starts_with(expected),
            "{text}\n{}",
            complaint(text)
        );
    }
}

#[test]
fn runaway_templates_are_refused() {
    for (text, expected) in [
        (
            "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}",
            "too deep",
        ),
        (
            "{% for a in range(99999) %}{% for b in range(99999) %}{% set c = 'x' * 999999 \
             %}{% endfor %}{% endfor %}",
            "too much work",
        ),
        (
            "{% set l = [] %}{% do l.append(l) %}{{ l }}",
            "holds itself",
        ),
        ("{{ 'x' * 10 ** 12 }}", "longer than"),
        ("{{ range(10 ** 9) }}", "at most"),
        (
            &format!("{{{{ {} }}}}", "[".repeat(9999)),
            "nested more than",
        ),
        (&format!("{{{{ 1{} }}}}", " + 1".repeat(9999)), "operations"),
    ] {
        assert!(
            complaint(text).contains(expected),
            "{text:.80}\n{}",
            complaint(text)
        );
    }
}

#[test]
fn what_the_limits_allow_renders() {
    assert_eq!(
        complaint(&format!("{{{{ 1{} }}}}", " + 1".repeat(4999))),
        ""
    );
    assert_eq!(
        complaint(&format!("{{{{ {}{} }}}}", "[".repeat(39), "]".repeat(39))),
        ""
    );
    assert_eq!(
        complaint("{% macro f(n) %}{{ f(n - 1) if n }}{% endmacro %}{{ f(60) }}"),
        ""
    );
}

#[test]
fn each_line_of_output_knows_the_line_that_wrote_it() {
    let text = "a\n{% for n in [1, 2] -%}\n{{ n }}:\n  b\n{% endfor %}{% include 'part' %}\nz\n";
    let origins = render_with(map! {"part" => "{# c #}\np\n"}, text)
        .unwrap()
        .origins();
    let origins: Vec<_> = origins.iter().map(Place::to_string).collect();
    assert_eq!(
        origins.join(" ").replace("app/main", ""),
        ":1 :3 :4 :3 :4 part:1 part:2 :6"
    );
}

#[test]
fn any_run_of_tokens_renders_or_fails_inside_the_file() {
    let words: Vec<_> =
        "x 1 'é' -1 1.5 none [] {} () ( ) [ ] , : . | is if else not in and * % ~ + // == = \
         first join split format indent int sort loop caller range \n"
            .split(' ')
            .collect();
    let mut rng = fastrand::Rng::with_seed(6);
    for _ in 0..3000 {
        let expression: Vec<_> = (0..rng.usize(1..7))
            .map(|_| words[rng.usize(..words.len())])
            .collect();
        let text = format!("{{% set x = [1, 'a'] %}}{{{{ {} }}}}", expression.join(" "));
        if let Err(error) = render_with(Map::new(), &text) {
            let failure: Failure = error.downcast().unwrap();
            assert!(
                failure.place.line <= text.lines().count(),
                "{text}: {failure}"
            );
        }
    }
}

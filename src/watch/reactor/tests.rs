use super::*;
use crate::compile::Master;
use crate::data::{Map, yaml};

/// Each reaction as its target, function, positional arguments and keywords.
fn read(file: &str, data: Map) -> Result<Value, String> {
    let master = Master::new(&map! {"borrow_salt" => false}).unwrap();
    let reactions = File::of_text(file).reactions(&master, "myco/a", &data);
    let shown = |Reaction { order, .. }: Reaction| {
        let target = match order.client {
            Client::Local(target) => format!("{} {}", target.kind, target.text),
            Client::Runner => "runner".into(),
            Client::Caller => "caller".into(),
        };
        let (positional, keywords) = (order.arguments.positional, order.arguments.keywords);
        Value::from(vec![
            Value::from(target),
            order.function.into(),
            positional.into(),
            keywords.into(),
        ])
    };
    Ok(reactions
        .map_err(|error| format!("{error:#}"))?
        .into_iter()
        .map(shown)
        .collect())
}

#[test]
fn both_of_salts_schemas_are_read() {
    let file = "a: {local.state.apply: [tgt: '{{ data.id }}', arg: [web, test=True], kwarg: {queue: true}]}
b: {cmd.cmd.run: [tgt: [x, y], args: [cmd: ls, cwd: /]]}
c: {runner.state.orch: [mods: deploy, pillar: {tag: {{ tag }}}]}
d: {caller.test.arg: [args: [1, a=b]]}
e: {local: [test.ping, tgt: 'os:Debian', tgt_type: grain]}
f: caller.test.ping";
    let wanted = "[[glob web1, state.apply, [web], {test: true, queue: true}],
        ['list x,y', cmd.run, [], {cmd: ls, cwd: /}],
        [runner, state.orch, [], {mods: deploy, pillar: {tag: myco/a}}],
        [caller, test.arg, [1, a=b], {}],
        ['grain os:Debian', test.ping, [], {}],
        [caller, test.ping, [], {}]]";
    assert_eq!(
        read(file, map! {"id" => "web1"}),
        Ok(yaml::load(wanted).unwrap())
    );
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (file, wanted) in [
        (
            "\n\na: {wheel.key.accept: []}",
            "r.sls:3: brine has no reactions of the kind `wheel`",
        ),
        ("a: {local.test.ping: []}", "r.sls:1: name the hosts"),
        (
            "a: {local.state.apply: [tgt: a, test: true]}",
            "r.sls:1: `test` would be ignored",
        ),
        (
            "a: {local.test.arg: [tgt: a, args: [b: 1], arg: [2]]}",
            "r.sls:1: `args` cannot go with",
        ),
    ] {
        let error = read(file, Map::new()).unwrap_err();
        assert!(error.starts_with(wanted), "{error}");
    }
}

#[test]
fn whatever_a_host_says_arrives_as_the_text_that_it_is() {
    let file = r#"a:
  local.test.arg:
    - tgt: web
    # {{ data.text }}
    - arg:
      - {{ data.text }}
      - before {{ data.text }} after
      - "{{ data.text }}"
      - '{{ data.text }}'
      - [{{ data.text }}]
      - {{ data.text | json }}
      - {{ data.text | yaml_dquote }}
      - {{ data }}
      - {{ data | json }}
      - {{ data.text | lower }}
      - named={{ data.text }}
      - whole={{ data | json }}"#;
    let parts = [
        "\n",
        "\nb:\n  caller.cmd.run: [args: [id]]\n",
        ": ",
        " #",
        "'",
        "\"",
        "\\",
        "[",
        "]",
        "{",
        "}",
        ", ",
        "- ",
        "*",
        "&a ",
        "!!",
        "|",
        "runas=root",
        "{{ 1 }}",
        "%",
        "\r",
        "\t",
        "\u{1b}",
        "é",
        "\u{2028}",
    ];
    let mut random = fastrand::Rng::with_seed(11);
    for _ in 0..300 {
        let text = String::from_iter((0..random.u8(1..6)).map(|_| random.choice(parts).unwrap()));
        let (data, alone) = (map! {"text" => &text}, Value::from(&text));
        let positional: Vec<Value> = vec![
            alone.clone(),
            format!("before {text} after").into(),
            alone.clone(),
            alone.clone(),
            vec![&alone].into(),
            alone.clone(),
            alone.clone(),
            data.clone().into(),
            data.clone().into(),
            alone.clone(),
        ];
        let keywords = map! {"named" => alone, "whole" => data.clone()};
        let wanted: Vec<Value> = vec![
            "glob web".into(),
            "test.arg".into(),
            positional.into(),
            keywords.into(),
        ];
        assert_eq!(read(file, data), Ok(vec![wanted].into()), "{text:?}");
    }
}

#[test]
fn a_template_sees_the_real_data_and_keeps_its_own_structure() {
    let file =
        "{% macro ping(id) %}{{ id }}:\n  local.test.ping:\n    - tgt: {{ id }}\n{% endmacro %}
{% if data.text.split(': ')[0] == 'disk full' %}{{ ping(data.id) }}{% endif %}
b:
  caller.test.arg:
    - args:
      - lines: |
          {{ data.text | indent(10) }}
      - nested:
          {{ {'a': [data.id, 5]} | yaml(False) | indent(10) }}";
    let wanted = r#"[[glob web1, test.ping, [], {}],
        [caller, test.arg, [], {lines: "disk full: /\nand /var\n", nested: {a: [web1, 5]}}]]"#;
    let data = |id| map! {"id" => id, "text" => "disk full: /\nand /var"};
    assert_eq!(read(file, data("web1")), Ok(yaml::load(wanted).unwrap()));
    assert!(read(file, data("x: caller.test.ping\ny")).is_err());
}

#[test]
fn a_text_that_the_template_loads_takes_no_markup_from_a_host() {
    let loaded = |print: &str, text: &str| {
        let file = "{% load_yaml as it %}\nnote: {{ PRINT }}\n{% endload %}\na: {caller.test.arg: [args: {{ it }}]}";
        read(&file.replace("PRINT", print), map! {"text" => text})
            .map(|it| it.items()[0].items()[3].clone())
    };
    let markup = "x\nrunas: root";
    assert_eq!(
        loaded("data.text", "two words"),
        Ok(map! {"note" => "two words"}.into())
    );
    assert_eq!(
        loaded("data.text | json", markup),
        Ok(map! {"note" => markup}.into())
    );
    assert!(
        loaded("data.text", markup)
            .unwrap_err()
            .contains("`| json`")
    );
}

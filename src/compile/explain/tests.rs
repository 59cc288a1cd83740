use super::*;
use crate::fileserver::sample::Sample;

fn why(sample: &Sample, asked: &str) -> Value {
    let (asked, arguments) = crate::compile::sample::call(asked);
    let answer = sample
        .minion()
        .explain(&Question::new(asked, arguments).unwrap());
    answer.unwrap_or_else(|error| error.to_string().into())
}

fn assert_says(answer: Value, wanted: &str) {
    assert_eq!(answer, crate::data::yaml::load(wanted).unwrap());
}

fn pillar(master: &str) -> Sample {
    Sample::new(&format!(
        r#"
master: "{master}"
pillar/top.sls: "base:\n  '*': [common]\n  'web*': [site]"
pillar/common.sls: "app:\n  port: 80\n  tags: [a]\n  tls: {{cert: x}}"
pillar/site.sls: |
  include: [{{ports: {{key: app}}}}]
  {{% set unused = 1 %}}
  app:
    tls: off
    tags: [b]
pillar/ports.sls: "\nport: 81"
"#
    ))
}

#[test]
fn each_key_of_a_dict_names_its_winner_and_the_losers() {
    assert_says(
        why(&pillar("{}"), "pillar:app"),
        r#"
pillar:app:port:
  value: "81"
  set by: "ports.sls:2 (included at site.sls:1, 'web*' in top.sls:3)"
  overrides: ["common.sls:2 ('*' in top.sls:2): 80"]
pillar:app:tags:
  value: "['b']"
  set by: "site.sls:5 ('web*' in top.sls:3)"
  overrides: ["common.sls:3 ('*' in top.sls:2): ['a']"]
pillar:app:tls:
  value: "False"
  set by: "site.sls:4 ('web*' in top.sls:3)"
  overrides: ["common.sls:4 ('*' in top.sls:2): {'cert': 'x'}"]
"#,
    );
}

#[test]
fn a_key_that_is_gone_names_what_replaced_it() {
    assert_says(
        why(&pillar("{}"), "pillar:app:tls:cert"),
        r#"
pillar:app:tls:cert:
  value: (not set)
  replaced by: "site.sls:4 ('web*' in top.sls:3)"
  overrides: ["common.sls:4 ('*' in top.sls:2): 'x'"]
"#,
    );
    assert_eq!(
        why(&pillar("{}"), "pillar:app:prot"),
        Value::from("no source of its pillar sets app:prot; did you mean 'port'?")
    );
}

#[test]
fn merged_lists_and_external_sources_are_named() {
    let sample = pillar("{pillar_merge_lists: true, ext_pillar: [{cmd_yaml: cat $/more}]}");
    sample.write("more", "app: {port: 82}");
    let said = |asked: &str, key: &str| why(&sample, asked).get(asked)?.get(key).cloned();
    assert_eq!(
        said("pillar:app:tags", "merged from")
            .unwrap()
            .items()
            .len(),
        2
    );
    assert_eq!(
        said("pillar:app:port", "set by"),
        Some("ext_pillar cmd_yaml".into())
    );
    assert_eq!(
        said("pillar:app:port", "overrides").unwrap().items().len(),
        2
    );
}

const STATES: &str = r#"
salt/top.sls: "base:\n  'db*': [none]\n  'os:Debian': [{match: grain}, site]"
salt/site.sls: |
  include: [web]
  extend:
    conf:
      file: [{mode: 600}]
  user:
    test.nop: [{require_in: [{file: conf}]}]
salt/web/init.sls: "\ninclude: [.conf]\nserve: {test.nop: [{listen: [{file: /etc/Debian}]}]}"
salt/web/conf.sls: |
  {% set path = '/etc/' ~ grains.os %}
  conf:
    file.managed:
      - name: {{ path }}

  # Another.
  'say "hi"': {test.nop: [{prereq: [conf]}]}
"#;

#[test]
fn a_state_is_traced_from_the_top_file_to_its_requisites() {
    let wanted = r#"
state:conf:
  declared at: web/conf.sls:2
  brought in by:
    - top.sls:3 gives site to 'os:Debian'
    - site.sls:1 includes web
    - web/init.sls:2 includes web.conf
  rendered: "conf:\n  file.managed:\n    - name: /etc/Debian"
  extended at: [{"site.sls:3": "conf:\n  file: [{mode: 600}]"}]
  requisites: ["require: test.nop user (site.sls:6)"]
  a requisite of:
    - "listen: test.nop serve (web/init.sls:3)"
    - 'prereq: test.nop say "hi" (web/conf.sls:7)'
"#;
    let sample = Sample::new(STATES);
    assert_says(why(&sample, "state:conf"), wanted);
    assert_says(why(&sample, "state:/etc/Debian"), wanted);
    let excluded = why(&sample, "state:user site exclude=site").repr();
    assert!(
        excluded.contains("the command line names site"),
        "{excluded}"
    );
    assert!(excluded.contains("leaves it out"), "{excluded}");
}

#[test]
fn arrows_lead_from_the_state_that_runs_first() {
    let graph = Sample::new(STATES).ask("state.graph").to_string();
    let node = |label: &str| {
        let line = graph.lines().find(|line| line.contains(label)).unwrap();
        line.split_whitespace().next().unwrap()
    };
    let conf = node(r"file.managed\nconf\n(/etc/Debian)");
    for (first, then, keyword) in [
        (node(r"\nuser"), conf, "require"),
        (conf, node(r"\nserve"), "listen"),
        (node(r#"\nsay \"hi\"""#), conf, "prereq"),
    ] {
        let edge = format!("{first} -> {then} [label=\"{keyword}\"]");
        assert!(graph.contains(&edge), "{graph}");
    }
    assert_eq!(graph.matches("->").count(), 3);
}

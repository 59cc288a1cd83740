use super::sample::call;
use super::*;
use crate::fileserver::sample::Sample;
use crate::runtime::Controller;
use crate::wire::FileRef;

fn ask(files: &str, line: &str) -> String {
    Sample::new(files).ask(line).to_string()
}

/// With the explanations that `--check` returns and a run logs.
fn first_error(sample: &Sample, line: &str) -> String {
    if !sample.path("master").exists() {
        sample.write("master", "check: true");
    }
    sample
        .ask(line)
        .items()
        .iter()
        .map(Value::to_string)
        .collect::<Vec<_>>()
        .join("\n")
}

#[test]
fn a_yaml_mistake_is_shown_at_the_line_as_written_with_the_includes_that_led_there() {
    let sample = Sample::new(
        "{salt/main.sls: \"\\ninclude:\\n  - app\", salt/app/init.sls: 'include: [.bad]'}",
    );
    sample.write(
        "salt/app/bad.sls",
        "{% for n in range(9) %}\ns{{ n }}: test.nop\n{% endfor %}\nx: {{ 'a: b' }}\n",
    );
    assert_eq!(
        first_error(&sample, "state.apply main"),
        "Rendering SLS 'base:app.bad' failed: app/bad.sls:4: YAML error: mapping values are \
         not allowed in this context\n    3 | {% endfor %}\n    4 | x: {{ 'a: b' }}    \
         <======================\n  rendered as: x: a: b\n  included from app/init.sls:1\n  \
         included from main.sls:3"
    );
}

#[test]
fn each_malformed_declaration_is_named_with_its_line() {
    for (text, expected) in [
        (
            "a:\n  test.nop:\n",
            "m.sls:2: ID 'a' in SLS 'm' contains a short declaration",
        ),
        (
            "a:\n  test.nop:\n    name: x\n",
            "m.sls:2: State 'a' in SLS 'm' is not formed as a list",
        ),
        (
            "a:\n  test.nop:\n    - x: 1\n    - name x\n",
            "m.sls:4: The function \"name x\"",
        ),
        (
            "a:\n  test.nop:\n    - require: b\n",
            "m.sls:3: The require statement",
        ),
        (
            "a:\n  test.nop:\n    - watch: [file.managed: b]\n",
            "m.sls:3: Invalid requisite type 'file.managed'",
        ),
        ("\na:\n  test: []\n", "m.sls:3: No function declared"),
        (
            "\n80: test.nop\n",
            "m.sls:2: ID '80' in SLS 'm' is not formed as a string",
        ),
        (
            "\na:\n  test.nop:\n    - require_in: [file: b]\n",
            "m.sls:3: Cannot extend ID 'b'",
        ),
        (
            "\ninclude: [...up]\n",
            "m.sls:2: Attempted relative include",
        ),
        (
            "#!mako|yaml\n",
            "Rendering SLS 'base:m' failed: m.sls:1: brine has no renderer 'mako'",
        ),
    ] {
        let sample = Sample::new("{}");
        sample.write("salt/m.sls", text);
        assert!(
            first_error(&sample, "state.apply m").starts_with(expected),
            "{}",
            first_error(&sample, "state.apply m")
        );
    }
}

#[test]
fn a_run_returns_salts_sentence_alone() {
    let error = ask(
        "{salt/m.sls: {a: {test.nop: [require: [b]]}}}",
        "state.apply m",
    );
    assert_eq!(
        error,
        "['Referenced state does not exist for requisite [require: (id: b)] in state [a] in \
         SLS [m]']"
    );
}

#[test]
fn in_forms_reach_an_id_a_name_and_a_whole_file() {
    let files = "{salt/other.sls: {c: test.nop}, salt/m.sls: {include: [other], a: test.nop,
            b: {test.nop: [name: bee]},
                  first: {test.nop: [require_in: [a, test: bee, sls: other]]}}}";
    assert_eq!(ask(files, "state.apply m"), "['first', 'c', 'a', 'b']");
}

#[test]
fn use_lends_what_the_borrower_lacks_but_no_requisite() {
    let files = "{salt/m.sls: {a: {test.nop: [x: 1, y: 2, require: [b]]}, b: test.nop, c: \
        {test.nop: [y: 3, use: [test: a]]}}}";
    let shown = Sample::new(files).ask("state.show_sls m");
    assert_eq!(
        shown.get("c").unwrap().get("test").unwrap().repr(),
        "[{'y': 3}, {'use': [{'test': 'a'}]}, 'nop', {'order': 10002}, {'x': 1}]"
    );
}

#[test]
fn top_files_merge_by_the_chosen_strategy() {
    let shown = |strategy: &str| {
        let master = format!(
            "{{file_roots: {{base: [$/salt], qa: [$/qa]}}, top_file_merging_strategy: {strategy}}}"
        );
        let tops = "salt/top.sls: {base: {'*': [a]}, qa: {'*': [b]}}, qa/top.sls: {qa: {'*': [c]}, \
             base: {web1: [d]}}";
        ask(&format!("{{master: '{master}', {tops}}}"), "state.show_top")
    };
    assert_eq!(shown("merge"), "{'base': ['a'], 'qa': ['b']}");
    assert_eq!(shown("same"), "{'base': ['a'], 'qa': ['c']}");
    assert_eq!(shown("merge_all"), "{'base': ['a', 'd'], 'qa': ['b', 'c']}");
}

#[test]
fn only_functions_that_need_the_host_go_there_and_none_from_pillar() {
    let sample = Sample::new("{pillar/top.sls: {base: {'*': [p]}}}");
    sample.write(
        "pillar/p.sls",
        "here: {{ salt['cmd.run']('echo controller | cat') }}",
    );
    sample.write(
        "salt/m.sls",
        "{{ [salt['pillar.get']('here'), salt['cmd.run']('x'), grains.fqdn] | join('/') }}: \
         test.nop",
    );
    assert_eq!(
        sample.ask("state.apply m").to_string(),
        "['controller | cat/cmd.run on the host/web1.test']"
    );
}

#[test]
fn a_pillar_mistake_shows_its_place_but_no_value() {
    for mistake in [
        "x: {{ {}['hunter2' ~ ''] }}",
        "x: {{ raise('hunter2') }}",
        "x: hunter2: y",
        "x: {{ 'hunter2' 1 }}",
    ] {
        let sample = Sample::new("{pillar/top.sls: {base: {'*': [p]}}, salt/m.sls: {a: test.nop}}");
        sample.write("pillar/p.sls", &format!("password: hunter2\n{mistake}\n"));
        let error = first_error(&sample, "state.apply m");
        assert!(
            error.contains("p.sls:2: ") && !error.contains("hunter2"),
            "{error}"
        );
    }
}

#[test]
fn external_pillars_merge_in_their_order() {
    let sample = Sample::new(
        r#"{master: '{nodegroups: {webs: G@roles:web}, ext_pillar: [cmd_json: "cat $/%s.json",
            cmd_yaml: "echo y: [%s]",
                      file_tree: {root_dir: $/tree}, stack: $/stack/top.cfg,
                          git: [master $/repo: [root: p]]]}',
            web1.json: '{"j": 1, "last": "json"}', tree/hosts/web1/keys/a: "key\n",
                tree/hosts/web2/b: other,
            tree/nodegroups/webs/keys/g: group, stack/top.cfg: "{{ minion_id }}/*.yml\nabsent.yml",
            stack/web1/1.yml: {l: [1], d: {a: 1, b: 2}, first: {k: old}},
            stack/web1/2.yml: "{l: [{{ stack.l[0] + pillar.j }}], d: {__: remove, a: ~},
                first: {__: merge-first, k: new}}",
            repo/p/top.sls: {base: {'*': [g]}}, repo/p/g.sls: {last: git}}"#,
    );
    sample.commit("repo", "true");
    assert_eq!(
        sample.ask("pillar.items").sorted().repr(),
        "{'d': {'b': 2}, 'first': {'k': 'old'}, 'j': 1, 'keys': {'a': 'key', 'g': 'group'}, \
         'l': [1, 2], 'last': 'git', 'y': ['web1']}"
    );
}

#[test]
fn a_renderer_that_the_master_forbids_does_not_run() {
    for (option, names) in [
        ("renderer_blacklist", "[json]"),
        ("renderer_whitelist", "[jinja, yaml]"),
    ] {
        let sample = Sample::new("{salt/plain.sls: {a: test.nop}}");
        sample.write("master", &format!("check: true\n{option}: {names}"));
        sample.write("salt/m.sls", "#!json\n{}");
        assert!(
            sample
                .ask("state.show_sls plain")
                .as_map()
                .is_some_and(|high| high.contains_key("a"))
        );
        let refusal = format!("{option} forbids the renderer 'json'");
        let error = first_error(&sample, "state.apply m");
        assert!(
            error.contains("m.sls:1: ") && error.contains(&refusal),
            "{error}"
        );
        sample.write("pillar/top.sls", "base: {'*': [p]}");
        sample.write("pillar/p.sls", "#!json\n{}");
        let error = first_error(&sample, "state.apply plain");
        assert!(
            error.contains("p.sls:1: ") && error.contains(&refusal),
            "{error}"
        );
    }
}

#[test]
fn a_highstate_that_would_lack_the_states_of_master_tops_is_refused() {
    let sample = Sample::new("{salt/top.sls: {base: {'*': [m]}}, salt/m.sls: {a: test.nop}}");
    sample.write("master", "check: true\nmaster_tops: {ext_nodes: classify}");
    assert!(
        sample
            .ask("state.show_sls m")
            .as_map()
            .is_some_and(|high| high.contains_key("a"))
    );
    let error = first_error(&sample, "state.apply");
    assert!(
        error.contains("master_tops: ext_nodes: brine has no top"),
        "{error}"
    );
}

#[test]
fn file_tree_refuses_lists_of_renderers_of_its_own() {
    for option in ["renderer_blacklist", "renderer_whitelist"] {
        let sample = Sample::new("{salt/m.sls: {a: test.nop}}");
        sample.write(
            "master",
            &format!("check: true\next_pillar: [file_tree: {{root_dir: /, {option}: [py]}}]"),
        );
        let error = first_error(&sample, "state.apply m");
        assert!(
            error.contains(option) && error.contains("is not supported"),
            "{error}"
        );
    }
}

#[test]
fn a_pillar_file_that_does_not_render_returns_salts_sentence() {
    let sample = Sample::new(
        "{pillar/top.sls: {base: {'*': [p]}}, pillar/p.sls: 'include: [q]', pillar/q.sls: '{{ \
         x }}'}",
    );
    assert_eq!(
        sample.ask("pillar.items").items()[1].to_string(),
        "Rendering SLS 'q' failed. Please see master log for details."
    );
}

#[test]
fn a_pillar_source_that_is_unknown_or_fails_stops_the_run() {
    for (source, expected) in [
        ("consul: secret/x", "'consul.ext_pillar' is not available"),
        ("cmd_json: /bin/false", "/bin/false failed"),
    ] {
        let error = ask(
            &format!("{{master: 'ext_pillar: [{source}]', salt/m.sls: {{a: test.nop}}}}"),
            "state.apply m",
        );
        assert!(
            error.contains("Pillar failed to render") && error.contains(expected),
            "{error}"
        );
    }
}

#[test]
fn sdb_reads_the_environment_through_a_profile() {
    let sample =
        Sample::new("{master: 'osenv: {driver: env}', pillar/top.sls: {base: {'*': [p]}}}");
    sample.write(
        "pillar/p.sls",
        "name: {{ salt['sdb.get']('sdb://osenv/CARGO_PKG_NAME') }}\nother: sdb://vault/x",
    );
    assert_eq!(sample.ask("pillar.get name").to_string(), "brine-ssh");
    assert!(
        sample
            .ask("config.get other")
            .to_string()
            .contains("no sdb profile 'vault'")
    );
}

#[test]
fn gpg_decrypts_with_the_config_folders_keys_or_fails_the_pillar() {
    let sample = Sample::new("{pillar/top.sls: {base: {'*': [p]}}}");
    let encrypt = "{ printf '#!yaml|gpg\\nsecret: |\\n'; printf walnut | gpg -ear t | sed 's/^/  \
        /'; } >pillar/p.sls";
    let key = "gpg -q --batch --passphrase '' --quick-gen-key t@example.org future-default";
    sample.shell(
        "",
        &format!("mkdir -m 700 gpgkeys; export GNUPGHOME=$PWD/gpgkeys; {key}; {encrypt}"),
    );
    sample.write("master", "{gpg_keydir: $/absent, check: true}");
    assert!(first_error(&sample, "pillar.get secret").contains("cannot decrypt with the keys in"));
    sample.write("master", "{}");
    assert_eq!(sample.ask("pillar.get secret").to_string(), "walnut");
    sample.shell("", "gpgconf --homedir gpgkeys --kill gpg-agent");
}

#[test]
fn a_run_grants_its_sources_their_imports_and_its_own_folders() {
    let sample = Sample::new(
        r#"{salt/app/init.sls: "{% import_yaml 'hosts.yaml' as all %}a: {file.managed: [source: 'salt://t.j2', template: jinja]}",
            salt/t.j2: "{% import 'lib/a' as a %}", salt/lib/a: "{% include './b' %}",
                salt/lib/b: '', salt/lib/c: '',
            salt/app/files/own: '', salt/hosts.yaml: '', salt/top.sls: ''}"#,
    );
    let (minion, (function, arguments)) = (sample.minion(), call("state.apply app"));
    let Work::Run(run) = minion.prepare(function, arguments).unwrap() else {
        panic!("nothing to run")
    };
    assert_eq!(
        run.ahead
            .iter()
            .map(|ahead| &*ahead.file.path)
            .collect::<Vec<_>>(),
        ["t.j2", "lib/a", "lib/b"]
    );
    let is_served = |path: &str| {
        minion
            .info(&FileRef {
                saltenv: "base".into(),
                path: path.into(),
            })
            .is_ok()
    };
    assert_eq!(
        ["app/files/own", "lib/b", "lib/c", "hosts.yaml", "top.sls"].map(is_served),
        [true, true, false, false, false]
    );
}

#[test]
fn the_masters_options_do_not_travel() {
    let opts = Sample::new("{master: '{ssh_passwd: hunter2, jinja_env: {trim_blocks: true}}'}")
        .minion()
        .opts;
    assert!(!opts.contains_key("jinja_env") && !Value::from(opts).repr().contains("hunter2"));
}

#[test]
fn functions_that_salt_lets_change_their_argument_change_it() {
    let sample = Sample::new("{pillar/top.sls: {base: {'*': [p]}}, pillar/p.sls: {app: {b: 2}}}");
    sample.write(
        "salt/m.sls",
        "{% set table, own, inner = {'Debian': {'a': 1} }, {'a': 1}, {} %}{% do \
         salt['grains.filter_by'](table, merge={'b': 2}) %}{% do salt['pillar.get']('app', own, \
         merge=true) %}{% do salt['defaults.merge']({'i': inner}, {'i': {'c': 3} }) %}b{{ \
         table.Debian.b }}{{ own.b }}{{ inner.c }}: test.nop",
    );
    assert_eq!(sample.ask("state.apply m").to_string(), "['b223']");
}

#[test]
fn python_files_run_on_the_controller_and_call_the_host() {
    let sample = Sample::new("{pillar/top.sls: {base: {'*': [p]}}}");
    sample.write(
        "salt/_modules/own.py",
        "def word():\n    return __grains__['os']\n",
    );
    sample.write(
        "pillar/p.sls",
        "#!py\ndef run():\n    print('noise')\n    return {'k': __salt__['own.word']()}\n",
    );
    sample.write(
        "salt/m.sls",
        "#!py\ndef run():\n    return {__pillar__['k'] + ', ' + __salt__['own.word'](): \
         'test.nop'}\n",
    );
    sample.write("salt/bad.sls", "#!py\nimport salt.loader\n");
    assert_eq!(
        sample.ask("state.apply m").to_string(),
        "['Debian, own.word on the host']"
    );
    assert!(
        first_error(&sample, "state.apply bad")
            .contains("bad.sls:2: ModuleNotFoundError: No module named 'salt.loader'")
    );
}

//! States that need a tree and a folder to work in, but no host.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::site::Site;

fn site() -> Site {
    let site = Site::new(&[]);
    site.write(
        "minion",
        "{id: here, root_dir: $SITE, file_roots: {base: [$SITE/base], next: [$SITE/next]}}",
    );
    site
}

/// The return of one state, given as low data.
fn low(site: &Site, data: &str, status: i32) -> Value {
    let line = format!("--local state.low '{{{data}}}' concurrent=True");
    let returned = site.json(&line, status);
    let states = returned["local"].as_object().unwrap();
    states.values().next().unwrap().clone()
}

#[test]
fn a_template_is_not_replaced_with_what_it_renders() {
    let site = site();
    site.write("page", "{{ 6 * 7 }}");
    symlink("page", site.path("alias")).unwrap();
    for name in ["page", "alias"] {
        let state = "state: file, fun: managed, template: jinja, source: $SITE/page";
        let comment = &low(&site, &format!("{state}, name: $SITE/{name}"), 1)["comment"];
        assert_eq!(comment, "Source file cannot be the same as destination");
        assert_eq!(site.read("page"), "{{ 6 * 7 }}");
    }
}

#[test]
fn low_data_may_name_its_environment_and_a_source_may_be_escaped() {
    let site = site();
    site.write("base/why?", "base");
    site.write("next/why?", "next");
    let state = r#"state: file, fun: managed, name: $SITE/out, source: "salt://|why?""#;
    low(&site, &format!("{state}, __env__: next"), 0);
    assert_eq!(site.read("out"), "next");
}

#[test]
fn no_shell_reads_the_command_of_a_template_unless_it_asks() {
    let site = site();
    let calls = "{{ salt['cmd.run']('echo a | wc -l') }}, \
        {{ salt['cmd.run']('echo a | wc -l', python_shell=True) }}";
    site.write("base/page.j2", calls);
    site.write(
        "base/main.sls",
        &format!(
            "$SITE/page: {{file.managed: [source: 'salt://page.j2', template: jinja]}}\n\
             $SITE/inline: {{file.managed: [contents: '{calls}']}}"
        ),
    );
    site.json("--local state.apply main concurrent=True", 0);
    assert_eq!(site.read("page"), "a | wc -l, 1");
    assert_eq!(site.read("inline"), "a | wc -l, 1\n");
}

#[test]
fn merged_sources_give_no_link_that_leads_to_nothing_or_to_the_wrong_kind() {
    let site = site();
    for file in [
        "upper/deep/er/file",
        "upper/was-folder",
        "upper/was-link/file",
        "lower/deep",
        "lower/was-folder/file",
        "lower/plain",
    ] {
        site.write(&format!("base/{file}"), file);
    }
    std::fs::create_dir(site.path("base/lower/hollow")).unwrap();
    for (link, target) in [
        ("was-link", "plain"),
        ("to-folder", "was-folder"),
        ("to-hollow", "hollow"),
        ("to-to-hollow", "to-hollow"),
        ("to-plain", "plain"),
        ("to-elsewhere", "/nowhere"),
    ] {
        symlink(target, site.path(&format!("base/lower/{link}"))).unwrap();
    }
    let state = r#"state: file, fun: recurse, name: $SITE/out, merge: true, keep_symlinks: true,
        source: ["salt://upper", "salt://lower"]"#;
    low(&site, &state.replace('\n', ""), 0);
    let entries = std::fs::read_dir(site.path("out")).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    let expected = "deep plain to-elsewhere to-plain was-folder was-link";
    assert_eq!(names.join(" ".as_ref()), expected);
    assert_eq!(site.read("out/deep/er/file"), "upper/deep/er/file");
    assert_eq!(site.read("out/was-link/file"), "upper/was-link/file");
}

#[test]
fn a_cycle_is_told_in_the_order_and_words_of_salt() {
    let site = site();
    site.write(
        "base/m.sls",
        "{a: {test.nop: [prereq: [b]]}, b: {test.nop: []}, \
         c: {test.nop: [require: [b], require_in: [a]]}}",
    );
    let [a, b, c] = ["a", "b", "c"].map(|id| format!("{{'SLS': 'm', 'ID': '{id}'}}"));
    assert_eq!(
        site.json("--local state.apply m", 1)["local"],
        json!([format!(
            "Recursive requisites were found: ({b}, 'prereq', {a}), ({c}, 'require', {b}), \
             ({a}, 'require', {c})"
        )])
    );
}

#[test]
fn a_text_that_is_given_outright_includes_nothing() {
    let site = site();
    site.write("base/other.sls", "$SITE/made: file.touch");
    let returned = site.json(r#"--local state.template_str '"include: [other]"'"#, 1);
    assert!(returned.to_string().contains("is invalid when rendering"));
    assert!(!site.path("made").exists());
}

#[test]
fn a_pattern_does_not_cut_a_character_in_two() {
    let site = site();
    site.write("menu", "café\n");
    let state = "state: file, fun: replace, name: $SITE/menu, pattern: caf., repl: tea";
    let comment = low(&site, state, 1)["comment"].to_string();
    assert!(comment.contains("part of a character"), "{comment}");
    assert_eq!(site.read("menu"), "café\n");
    low(&site, &format!("{state}, encoding: utf-8"), 0);
    assert_eq!(site.read("menu"), "tea\n");
}

#[test]
fn a_hard_link_replaces_a_dangling_link_only_by_force() {
    let site = site();
    site.write("file", "text");
    symlink("nowhere", site.path("link")).unwrap();
    let state = "state: file, fun: hardlink, name: $SITE/link, target: $SITE/file";
    low(&site, state, 1);
    assert!(site.path("link").is_symlink());
    low(&site, &format!("{state}, force: true"), 0);
    assert_eq!(site.read("link"), "text");
}

#[test]
fn a_new_link_of_a_copied_folder_is_listed_under_its_path() {
    let site = site();
    site.write("base/tree/page", "text");
    symlink("page", site.path("base/tree/link")).unwrap();
    let state = r#"state: file, fun: recurse, name: $SITE/out, source: "salt://tree""#;
    let changes = &low(&site, &format!("{state}, keep_symlinks: true"), 0)["changes"];
    let link = site.path("out/link").display().to_string();
    assert_eq!(changes[&link], json!({"new": link}));
    assert_eq!(changes.as_object().unwrap().len(), 2);
}

#[test]
fn parallel_states_wait_their_turn_in_order() {
    let site = site();
    let roots = "file_roots: {base: [$SITE/base]}";
    site.write(
        "minion",
        &format!("{{root_dir: $SITE, state_max_parallel: 1, {roots}}}"),
    );
    site.write(
        "base/m.sls",
        "{% for n in range(10) %}\necho {{ n }} >>$SITE/log: {cmd.run: [parallel: true]}\n\
         {% endfor %}",
    );
    site.json("--local state.apply m concurrent=True", 0);
    assert_eq!(site.read("log").replace('\n', ""), "0123456789");
}

#[test]
fn the_json_encode_filters_give_bytes() {
    let site = site();
    let contents = "{{ ['a', 1] | json_encode_list }}";
    let sls = format!(r#"$SITE/out: {{file.managed: [contents: "{contents}"]}}"#);
    site.write("base/m.sls", &sls);
    site.json("--local state.apply m concurrent=True", 0);
    assert_eq!(site.read("out"), "[b'a', 1]\n");
}

#[test]
fn a_failed_trial_sets_off_an_onfail_beside_a_success() {
    let site = site();
    site.write(
        "base/m.sls",
        "{bad: test.fail_without_changes, good: test.nop, first: {test.nop: [prereq: [bad]]}, \
         $SITE/alarm: {file.touch: [onfail: [bad, good]]}}",
    );
    site.json("--local state.apply m concurrent=True", 1);
    assert!(site.path("alarm").exists());
}

#[test]
fn force_clears_a_file_from_the_place_of_a_folder_that_an_archive_only_implies() {
    let site = site();
    site.write("top/page", "new");
    site.write("out/top", "in the way");
    let mut tar = std::process::Command::new("tar");
    tar.current_dir(site.path("."));
    let packed = tar.args(["-cf", "it.tar", "top/page"]).status().unwrap();
    assert!(packed.success());
    let state = "state: archive, fun: extracted, name: $SITE/out, source: $SITE/it.tar";
    low(&site, state, 1);
    assert_eq!(site.read("out/top"), "in the way");
    low(&site, &format!("{state}, force: true"), 0);
    assert_eq!(site.read("out/top/page"), "new");
}

#[test]
fn a_dry_run_sees_that_the_place_of_a_backup_is_taken() {
    let site = site();
    site.write("link", "in the way");
    let state = "state: file, fun: symlink, name: $SITE/link, target: far, backupname: kept";
    let line = format!("--local state.low '{{{state}}}' concurrent=True test=True");
    site.json(&line, 0);
    site.write("kept", "taken");
    let said = site.json(&line, 1).to_string();
    assert!(said.contains("backup dest exists"), "{said}");
}

#[test]
fn one_wrong_file_among_many_is_found_and_mended() {
    use std::os::unix::fs::PermissionsExt;
    let site = site();
    (0..1200).for_each(|n| site.write(&format!("base/many/{n}"), &format!("file {n}")));
    let state = "state: file, fun: recurse, name: $SITE/copy, source: salt://many, file_mode: 644";
    let changed = || {
        let changes = low(&site, state, 0)["changes"].clone();
        Vec::from_iter(changes.as_object().unwrap().keys().cloned())
    };
    assert!(changed().len() >= 1200);
    assert!(changed().is_empty());
    let last = site.path("copy/999");
    let damages: [&dyn Fn() -> std::io::Result<()>; 3] = [
        &|| std::fs::write(&last, "file 000"),
        &|| std::fs::set_permissions(&last, PermissionsExt::from_mode(0o600)),
        &|| std::fs::remove_file(&last),
    ];
    for damage in damages {
        damage().unwrap();
        assert_eq!(changed(), [last.to_str().unwrap()]);
    }
    assert_eq!(site.read("copy/999"), "file 999");
}

#[test]
fn an_empty_section_of_an_ini_file_is_its_top() {
    let site = site();
    site.write("release", "ID=debian\n");
    let returned = site.json("--local ini.get_option $SITE/release '' ID", 0);
    assert_eq!(returned["local"], "debian");
}

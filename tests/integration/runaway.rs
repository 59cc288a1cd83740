//! What one rendering may do and hold. tests/lab/growth times it.

use crate::site::Site;

const LOOPS: &str = "{% set kept = [] %}{% set long = range(100000) | list %}\n\
    {% for i in long %}{% for j in long %}BODY{% endfor %}{% endfor %}";
/// More than the budget of a template that is given nothing.
const HEAVY: &str = "{% set long = range(100000) | list %}\
    {% for i in range(200) %}{% do -1 in long %}{% endfor %}done: test.nop";

fn rendered(settings: &str, pillar: &str, template: &str) -> String {
    let site = Site::new(&[]);
    let roots = "file_roots: {base: [$SITE/salt]}\npillar_roots: {base: [$SITE/pillar]}";
    site.write("minion", &format!("root_dir: $SITE\n{roots}\n{settings}"));
    site.write("pillar/top.sls", "base: {'*': [p]}");
    site.write("pillar/p.sls", pillar);
    site.write("salt/s.sls", template);
    site.run("--local state.show_sls s").stdout
}

#[test]
fn a_runaway_is_stopped_by_what_it_uses_up() {
    for (body, used_up) in [
        ("", "work"),
        ("{% do -1 in long %}", "work"),
        ("{% do kept.append('x' * 1000000) %}", "memory"),
        (&"plain text ".repeat(1000), "memory"),
    ] {
        let said = rendered("", "{}", &LOOPS.replace("BODY", body));
        let refusal = format!("rendering takes too much {used_up}");
        assert!(
            said.contains("s.sls:2") && said.contains(&refusal),
            "{said}"
        );
    }
}

#[test]
fn a_loop_that_is_cut_short_at_the_very_end_is_no_success() {
    let template = format!(
        "{{% for i in range(100000) %}}#{}\n{{% endfor %}}",
        "x".repeat(4000)
    );
    let said = rendered("", "{}", &template);
    assert!(said.contains("rendering takes too much memory"), "{said}");
}

#[test]
fn the_budget_grows_with_the_pillar_and_with_its_option() {
    let large = format!("text: {}", "x".repeat(500_000));
    assert!(rendered("", "{}", HEAVY).contains("`template_budget`"));
    assert!(rendered("", &large, HEAVY).contains("done:"));
    assert!(rendered("template_budget: 4", "{}", HEAVY).contains("done:"));
}

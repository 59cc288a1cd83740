//! Saved plans. The conformance cases in `plan/` hold them to each kind of difference.

use std::os::unix::fs::PermissionsExt;

use crate::site::Site;

fn site() -> Site {
    let site = Site::new(&["a", "b"]);
    site.write("pillar/top.sls", "base: {'*': [p]}");
    site.write("pillar/p.sls", "token: chestnut");
    site.write(
        "salt/s.sls",
        "$SITE/{{ grains.id }}.conf: {file.managed: [contents: 'key={{ pillar.token }}']}",
    );
    site
}

#[test]
fn only_the_host_that_is_no_longer_as_reviewed_is_refused() {
    let site = site();
    assert_eq!(site.run("--plan p * state.apply s").status, 0);
    let mode = site.path("p").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    assert!(site.read("p").contains("+key=*****") && !site.read("p").contains("chestnut"));

    site.write("b.conf", "by hand");
    let returned = site.json("--apply-plan p", 20);
    assert!(
        returned["b"]
            .to_string()
            .contains("b.conf has changed on the host")
    );
    assert_eq!(site.read("a.conf"), "key=chestnut\n");
    assert_eq!(site.read("b.conf"), "by hand");
}

#[test]
fn a_plan_of_format_1_opens() {
    let site = site();
    let plan = include_str!("records/plan-format-1.json");
    site.write("p", &format!("\u{feff}{}", plan.replace('\n', "\r\n")));
    let shown = site.run("--show-plan p").stdout;
    assert!(
        shown.contains("would change: file.managed /etc/motd"),
        "{shown}"
    );
    assert!(shown.contains("+Welcome"), "{shown}");
    let refusal = site.json("--apply-plan p -c $SITE", 20)["a"].to_string();
    assert!(
        refusal.contains("No matching sls found for 'motd'"),
        "{refusal}"
    );

    site.write("p", &plan.replace("\"format\": 1", "\"format\": 2"));
    assert!(site.run("--show-plan p").stderr.contains("it has format 2"));
}

use super::*;
use crate::fileserver::sample::Sample;

/// Checks the SLS `s`. Each finding is its kind's heading, its place, and its text.
fn check(files: &[(&str, &str)]) -> (Vec<String>, Value) {
    let sample = Sample::new("{}");
    files
        .iter()
        .for_each(|(name, text)| sample.write(name, text));
    let master = Master::new(&sample.opts()).unwrap();
    let roster = crate::roster::Roster::of_one("web1", &sample.opts());
    let everyone = Matcher::parse("glob", "*", &Map::new()).unwrap();
    let (profile, mut findings) = (
        profile::load(profile::DEFAULT).unwrap(),
        Findings::default(),
    );
    let target = roster.target("web1").unwrap();
    findings
        .check(&master, &target, &profile, &everyone, Some("s"))
        .unwrap();
    let shown = findings.shown();
    let lines = ["errors", "warnings", "unchecked"]
        .into_iter()
        .flat_map(|kind| {
            shown.get(kind).unwrap().items().iter().map(move |it| {
                let [file, line, text] =
                    ["file", "line", "finding"].map(|key| it.get(key).unwrap());
                format!("{kind} {file}:{line} {text}")
            })
        });
    (lines.collect(), shown.get("missing").unwrap().clone())
}

fn errors(found: &[String]) -> Vec<&str> {
    let errors = found.iter().filter_map(|it| it.strip_prefix("errors "));
    errors.filter_map(|it| it.split(' ').next()).collect()
}

#[test]
fn a_file_that_only_a_host_could_render_hides_nothing_else() {
    let (found, missing) = check(&[
        (
            "salt/s.sls",
            "include: [other]\n{% set a, b, c = salt['cmd.run']('x').split() %}\n\
             app: {rabbitmq_user.present: []}\n\
             {% if a %}\npool: {zpool.present: []}\n{% endif %}\n\
             conf:\n  file.managed: []",
        ),
        (
            "salt/other.sls",
            "x: nosuch.thing\ny: {test.nop: [require: [file: conf, pkg: absent]]}",
        ),
    ]);
    assert_eq!(
        errors(&found),
        ["s.sls:3", "other.sls:2", "other.sls:1"],
        "{found:#?}"
    );
    assert_eq!(
        missing,
        Value::from(vec!["nosuch.thing", "rabbitmq_user.present"])
    );
    for expected in [
        "warnings s.sls:5",
        "unchecked s.sls:2 perhaps",
        "unchecked other.sls:2",
    ] {
        assert!(
            found.iter().any(|it| it.starts_with(expected)),
            "{expected}: {found:#?}"
        );
    }
}

#[test]
fn every_missing_function_of_a_file_is_named_in_pillar_too() {
    let (found, missing) = check(&[
        ("pillar/top.sls", "base: {'*': [p]}"),
        (
            "pillar/p.sls",
            "a: {{ salt.boto_iam.get_account_id() }}\nb: {{ salt.no.such() }}",
        ),
        (
            "salt/s.sls",
            "x{{ salt.zfs.list() }}{{ salt['zfs.get']('a') }}: test.nop",
        ),
    ]);
    let names = vec!["boto_iam.get_account_id", "no.such", "zfs.get", "zfs.list"];
    assert_eq!(missing, Value::from(names), "{found:#?}");
    assert_eq!(errors(&found), ["p.sls:1", "p.sls:2", "s.sls:1", "s.sls:1"]);
}

#[test]
fn file_templates_are_rendered_with_their_variables() {
    let state = "/a: {file.managed: [source: 'salt://t', template: jinja, context: {port: 1}]}";
    let with = |template| check(&[("salt/s.sls", state), ("salt/t", template)]).0;
    assert_eq!(
        with("{{ name }} {{ port }} {{ grains.lsb_distrib_id }}"),
        [""; 0]
    );
    assert_eq!(errors(&with("\n{{ pillar.absent }}")), ["t:2"]);
    assert_eq!(
        errors(&with("{{ salt['cmd.run']('x').split()[3] }}")),
        [""; 0]
    );
}

#[test]
fn pillar_is_checked_without_its_key() {
    let secret = "#!yaml|gpg\nkey: '-----BEGIN PGP MESSAGE----- x -----END PGP MESSAGE-----'";
    let (found, _) = check(&[
        ("pillar/top.sls", "base: {'*': [p]}"),
        ("pillar/p.sls", secret),
        (
            "salt/s.sls",
            "/a: {file.managed: [contents: {{ pillar.key }}]}\n\
             /b: {file.managed: [contents_pillar: other]}",
        ),
    ]);
    assert_eq!(errors(&found), ["s.sls:2"]);
    assert!(found[1].contains("gpg could not decrypt"), "{found:#?}");
}

#[test]
fn the_trees_own_grains_and_states_count() {
    let (found, missing) = check(&[
        (
            "salt/_grains/role.py",
            "def role():\n    return {'role': 'web'}",
        ),
        (
            "salt/_grains/rack.py",
            "def rack():\n    return {'rack': open('/no/such').read()}",
        ),
        (
            "salt/_states/app.py",
            "import salt.loader\ndef ready(name): pass",
        ),
        (
            "salt/s.sls",
            "include: [r]\n{{ grains.role }}: app.ready\nb: app.redy",
        ),
        ("salt/r.sls", "{{ grains.rack }}: test.nop"),
    ]);
    assert_eq!(missing, Value::from(vec!["app.redy", "salt.loader"]));
    assert_eq!(errors(&found), ["s.sls:2", "s.sls:3"], "{found:#?}");
}

#[test]
fn a_profile_has_each_grain_that_this_machine_has() {
    let profile = profile::load(profile::DEFAULT).unwrap();
    let roster = crate::roster::Roster::of_one("web1", &Map::new());
    let pretended = profile.for_host(&roster.target("web1").unwrap(), Map::new());
    let mut real = crate::runtime::standalone_scope().all_grains().unwrap();
    let own =
        crate::data::yaml::load(&std::fs::read_to_string("/etc/salt/grains").unwrap_or_default());
    let own = own.unwrap();
    // Only some machines have these.
    let varies = |name: &str| {
        ["lsb_distrib_", "virtual_subtype", "selinux"]
            .iter()
            .any(|it| name.starts_with(it))
    };
    real.retain(|name, _| {
        let name = name.to_string();
        !pretended.contains_key(&name) && !varies(&name) && own.get(&name).is_none()
    });
    assert_eq!(real, Map::new());
}

#[test]
fn a_call_to_the_host_excuses_only_what_its_answer_could_mend() {
    let call = "{% set v = salt['file.file_exists']('/x') %}\n";
    let managed = "/f: {file.managed: [source: 'salt://t', template: jinja]}";
    for (rest, is_error) in [
        ("{% from 'no/map.jinja' import m %}", true),
        ("a: {test.nop: [x: {{ misspelt }}]}", true),
        ("a: test.nop\na: test.nop", true),
        ("/f: {file.managed: [source: 'salt://absent']}", true),
        ("{% from 'no/' ~ v import m %}", false),
        ("{% if v %}{% set w = 1 %}{% endif %}\n{{ w.x.y }}", false),
        (
            "/f: {file.managed: [source: 'salt://absent{{ v }}']}",
            false,
        ),
    ] {
        let (found, _) = check(&[("salt/s.sls", &format!("{call}{rest}"))]);
        assert_eq!(!errors(&found).is_empty(), is_error, "{rest}: {found:#?}");
    }
    let template = format!("{call}{{{{ misspelt }}}}");
    let (found, _) = check(&[("salt/s.sls", managed), ("salt/t", &template)]);
    assert_eq!(errors(&found), ["t:2"], "{found:#?}");
}

#[test]
fn guards_slots_and_template_engines_are_looked_up() {
    let states = "a: {cmd.run: [unless: [fun: no.guard]]}\n\
        b: {cmd.run: [name: '__slot__:salt:no.slot(a)']}\n\
        /c: {file.managed: [source: 'salt://t', template: jinj]}";
    let (found, missing) = check(&[("salt/s.sls", states), ("salt/t", "text")]);
    assert_eq!(errors(&found).len(), 3, "{found:#?}");
    assert_eq!(missing, Value::from(vec!["no.guard", "no.slot"]));
}

#[test]
fn a_template_may_read_a_grain_that_a_state_sets() {
    let states = "role: {grains.present: [value: web]}\n\
        /f: {file.managed: [source: 'salt://t', template: jinja]}";
    let (found, _) = check(&[("salt/s.sls", states), ("salt/t", "{{ grains['role'] }}")]);
    assert!(errors(&found).is_empty(), "{found:#?}");
}

#[test]
fn no_line_of_a_pillar_file_is_shown() {
    let (found, _) = check(&[
        ("pillar/top.sls", "base: {'*': [p]}"),
        ("pillar/p.sls", "key: walnut\nz: {{ salt['no.such']() }}"),
        ("salt/s.sls", "a: test.nop"),
    ]);
    let shown = found.concat();
    assert!(
        shown.contains("no.such") && !shown.contains("walnut"),
        "{shown}"
    );
}

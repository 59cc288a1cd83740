use super::*;
use crate::data::{json, map};

fn opts(text: &str) -> Map {
    Map::from_value(yaml::load(text).unwrap()).unwrap()
}

fn refusal(text: &str, side: Side) -> String {
    read(opts(text), side).unwrap_err().to_string()
}

/// As `tests/settings/record` got them from Salt.
fn salts(part: &str) -> Value {
    json::load(include_str!("../../tests/settings/options.json"))
        .unwrap()
        .get(part)
        .unwrap()
        .clone()
}

#[test]
fn each_option_of_salts_is_in_the_table_once() {
    assert_eq!(all().count(), BY_NAME.len());
    let mut names = salts("declared").items().to_vec();
    names.extend(
        ["master", "minion"]
            .into_iter()
            .flat_map(|side| Map::from_value(salts(side)).unwrap())
            .map(|it| it.0),
    );
    names.retain(|name| !BY_NAME.contains_key(name.as_str().unwrap()));
    assert_eq!(names, Vec::<Value>::new());
}

#[test]
fn salts_own_defaults_are_accepted() {
    for (name, side) in [("master", Side::Master), ("minion", Side::Minion)] {
        let defaults = Map::from_value(salts(name)).unwrap();
        assert_eq!(
            read(defaults, side).unwrap().get("test"),
            Some(&false.into())
        );
    }
}

#[test]
fn a_running_masters_file_and_the_users_own_keys_pass_unchanged() {
    let file = "{interface: 10.0.0.1, worker_threads: 9, reactor: [a: [b]], external_auth: {pam: \
        {}}, module_dirs: [/srv/ext], master_tops: {ext_nodes: x}, MyApp: {Test: 1}, 80: http}";
    assert_eq!(read(opts(file), Side::Master).unwrap(), opts(file));
}

#[test]
fn an_option_that_brine_would_not_obey_is_named() {
    assert!(
        refusal("snapper_states: true", Side::Minion)
            .starts_with("brine does not support `snapper_states`")
    );
    assert!(refusal("verify_ssl: 'False'", Side::Minion).contains("`verify_ssl`"));
    assert!(
        refusal("decrypt_pillar_default: nacl", Side::Master).contains("`decrypt_pillar_default`")
    );
    assert!(
        refusal("providers: {user: pw_user}", Side::Minion).ends_with("remove the one for user")
    );
}

#[test]
fn a_value_of_the_wrong_type_is_named_but_not_shown() {
    assert_eq!(
        refusal("test: hunter2", Side::Master),
        "`test` must be True or False"
    );
    assert_eq!(
        refusal("state_max_parallel: many", Side::Minion),
        "`state_max_parallel` must be a whole number"
    );
    assert_eq!(
        refusal("pillar: hunter2", Side::Master),
        "`pillar` must be a dict, not a str"
    );
}

#[test]
fn a_quoted_boolean_means_what_it_says() {
    let read = read(
        opts("{test: 'False', failhard: 'no', lock_saltenv: 'true'}"),
        Side::Minion,
    )
    .unwrap();
    assert_eq!(
        read,
        map! {"test" => false, "failhard" => false, "lock_saltenv" => true}
    );
}

#[test]
fn any_option_with_a_capital_letter_anywhere_is_named() {
    let mut random = fastrand::Rng::with_seed(1);
    for Setting { name, .. } in all() {
        let at = random
            .choice(name.match_indices(char::is_alphabetic).collect::<Vec<_>>())
            .unwrap()
            .0;
        let mut written = name.to_owned();
        written[at..=at].make_ascii_uppercase();
        let error = read(map! {&written => true}, Side::Master)
            .unwrap_err()
            .to_string();
        assert_eq!(
            error,
            format!("`{written}` would be ignored; write it as `{name}`")
        );
    }
}

#[test]
fn older_and_wider_options_set_those_that_brine_reads() {
    let read = read(
        opts("{keep_jobs: 2, failhard: true, environment: dev}"),
        Side::Master,
    )
    .unwrap();
    let implied = ["keep_jobs_seconds", "batch_failhard", "saltenv"]
        .map(|name| read.get(name).unwrap().clone());
    assert_eq!(implied, [Value::from(7200), true.into(), "dev".into()]);
}

#[test]
fn hosts_get_the_masters_restrictions_and_nothing_else() {
    let master = opts(
        "{ssh_passwd: x, jinja_env: {a: b}, saltenv: dev, test: true, backup_mode: minion, own: 1}",
    );
    assert_eq!(
        for_every_host(&master),
        map! {"test" => true, "backup_mode" => "minion"}
    );
    let locked = opts("{saltenv: dev, lock_saltenv: true}");
    assert_eq!(for_every_host(&locked), locked);
}

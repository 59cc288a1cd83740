use std::os::unix::fs::symlink;

use super::sample::Sample;
use super::*;
use crate::wire::FileRef;

fn server(sample: &Sample) -> Arc<Fileserver> {
    let opts = sample.opts();
    Arc::new(Fileserver::new(&opts, &Roots::from_opts(&opts, "pillar_roots", "").unwrap()).unwrap())
}

fn text(server: &Fileserver, environment: &str, path: &str) -> String {
    let content = server.tree(environment).unwrap().read(path).unwrap();
    content.map_or("none".into(), |bytes| {
        String::from_utf8_lossy(&bytes).into_owned()
    })
}

fn base(path: &str) -> FileRef {
    FileRef {
        saltenv: "base".into(),
        path: path.into(),
    }
}

#[test]
fn the_first_root_wins_and_any_environment_can_have_a_folder() {
    let sample = Sample::new(
        "{master: 'file_roots: {base: [$/a, $/b*], __env__: [$/envs/__env__]}', a/x: a, b1/x: \
         b, b1/y: b, envs/qa/x: qa}",
    );
    let server = server(&sample);
    let read = [("base", "x"), ("base", "y"), ("qa", "x"), ("../a", "x")]
        .map(|(environment, path)| text(&server, environment, path));
    assert_eq!(read, ["a", "b", "qa", "none"]);
}

#[test]
fn a_host_gets_only_what_was_granted() {
    let sample = Sample::new(
        "{master: 'extra_filerefs: salt://more', salt/app/a: '', salt/apple: '', salt/more/b: ''}",
    );
    let access = Access::new(server(&sample), &sample.opts());
    access.grant(&base("app/"));
    assert!(
        ["app/a", "more/b", "./app//a"]
            .iter()
            .all(|path| access.open(&base(path)).unwrap().is_some())
    );
    for path in ["apple", "app/../apple", "absent"] {
        assert!(
            access
                .open(&base(path))
                .err()
                .unwrap()
                .to_string()
                .contains("extra_filerefs"),
            "{path}"
        );
    }
    assert!(
        access
            .open(&base("app/../../master"))
            .err()
            .unwrap()
            .to_string()
            .contains("leads out of the roots")
    );
    let listed: Vec<_> = access
        .list(&base(""))
        .unwrap()
        .files
        .into_iter()
        .map(|(path, _)| path)
        .collect();
    assert_eq!(listed, ["app/a", "more/b"]);
}

#[test]
fn pillar_config_and_git_files_are_never_served() {
    let sample = Sample::new(
        "{master: 'file_roots: {base: [$]}', pillar/p.sls: '', app/.git/config: '', app/f: '', \
         pki/key: '', roster: '', top.j2: ''}",
    );
    symlink("../pillar/p.sls", sample.path("app/link")).unwrap();
    let access = Access::new(server(&sample), &sample.opts());
    access.grant(&base(""));
    for path in [
        "master",
        "roster",
        "pillar/p.sls",
        "app/link",
        "app/.git/config",
        "pki/key",
    ] {
        assert!(
            access
                .open(&base(path))
                .err()
                .unwrap()
                .to_string()
                .contains("never served"),
            "{path}"
        );
    }
    let listed: Vec<_> = access
        .list(&base(""))
        .unwrap()
        .files
        .into_iter()
        .map(|(path, _)| path)
        .collect();
    assert_eq!(listed, ["app/f", "top.j2"]);
}

#[test]
fn a_config_folder_that_is_no_file_root_is_private_through_a_link() {
    let sample = Sample::new("{master: 'file_roots: {base: [$/salt]}', salt/f: '', id: ''}");
    symlink("../id", sample.path("salt/link")).unwrap();
    let access = Access::new(server(&sample), &sample.opts());
    access.grant(&base(""));
    assert!(
        access
            .open(&base("link"))
            .err()
            .unwrap()
            .to_string()
            .contains("never served")
    );
}

#[test]
fn branches_and_tags_are_environments_under_a_root_and_a_mountpoint() {
    let sample = Sample::new(
        r"{master: '{fileserver_backend: [gitfs],
            gitfs_remotes: [$/repo: [root: states, mountpoint: salt://app]]}',
           repo/states/f: first, repo/.gitattributes: '* export-ignore'}",
    );
    symlink(sample.path("master"), sample.path("repo/states/out")).unwrap();
    sample.commit(
        "repo",
        "git tag -am v1 v1; git checkout -qb qa; printf second >states/f; git commit -qam second",
    );
    let first = server(&sample);
    assert_eq!(first.environments().unwrap(), ["base", "qa", "v1"]);
    let read = [
        ("base", "app/f"),
        ("qa", "app/f"),
        ("v1", "app/f"),
        ("base", "f"),
        ("base", "app/out"),
    ];
    assert_eq!(
        read.map(|(environment, path)| text(&first, environment, path)),
        ["first", "second", "first", "none", "none"]
    );
    assert_eq!(
        first
            .tree("qa")
            .unwrap()
            .list("", &|_, _| true)
            .unwrap()
            .files
            .len(),
        1
    );

    sample.shell("repo", "printf third >states/f; git commit -qam third");
    assert_eq!(text(&server(&sample), "qa", "app/f"), "third");
}

#[test]
fn a_remote_that_cannot_be_fetched_is_an_error_without_its_password() {
    let sample = Sample::new(
        "{master: '{fileserver_backend: [gitfs], gitfs_remotes: \
         [\"file://me:hunter2@$/absent\"]}'}",
    );
    let error = server(&sample).tree("base").err().unwrap().to_string();
    assert!(
        error.starts_with("cannot fetch file:///") && !error.contains("hunter2"),
        "{error}"
    );
}

#[test]
fn options_that_would_hide_links_are_refused() {
    let start = |line: &str| {
        let opts = crate::data::yaml::load(line)
            .unwrap()
            .as_map()
            .unwrap()
            .clone();
        Fileserver::new(&opts, &Roots(Map::new()))
            .err()
            .map(|error| error.to_string())
    };
    assert_eq!(
        start("{fileserver_followsymlinks: True, fileserver_ignoresymlinks: False}"),
        None
    );
    for (option, value) in [
        ("fileserver_followsymlinks", "False"),
        ("fileserver_ignoresymlinks", "True"),
    ] {
        assert!(
            start(&format!("{option}: {value}"))
                .unwrap()
                .starts_with(&format!("{option} is not supported"))
        );
    }
}

use super::*;

fn assert_ascending(scheme: Scheme, versions: &[&str]) {
    for (i, a) in versions.iter().enumerate() {
        for (j, b) in versions.iter().enumerate() {
            assert_eq!(scheme.compare(a, b), i.cmp(&j), "{a} against {b}");
        }
    }
}

#[test]
fn each_family_has_its_order() {
    assert_ascending(
        Scheme::Debian,
        &[
            "1.0~rc1", "1.0", "1.0-1", "1.0a", "1.0+b1", "1.9", "1.10", "1:0.1",
        ],
    );
    assert_ascending(
        Scheme::Rpm,
        &[
            "1.0~rc1-1",
            "1.0-1",
            "1.0-2",
            "1.0^git-1",
            "1.0a-1",
            "1.0.1-1",
            "1:0.1-1",
        ],
    );
}

#[test]
fn random_versions_sort_as_dpkg_sorts_them() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut version = || {
        (0..4).fold("1".to_owned(), |text, _| {
            text + random.choice(["0", "1", "a", ".", "~", "+"]).unwrap()
        })
    };
    for _ in 0..60 {
        let (a, b) = (version(), version());
        let relation = ["lt", "eq", "gt"][(Scheme::Debian.compare(&a, &b) as i8 + 1) as usize];
        let Ok(dpkg) = std::process::Command::new("dpkg")
            .args(["--compare-versions", &a, relation, &b])
            .status()
        else {
            return eprintln!("not compared: this machine has no dpkg");
        };
        assert!(dpkg.success(), "{a} {relation} {b}");
    }
}

#[test]
fn conditions_combine_and_the_epoch_counts_only_for_order() {
    let holds = |version, conditions| Scheme::Debian.satisfies(version, conditions, None).unwrap();
    assert!(holds("1.5", ">=1.2, <2") && !holds("2.0", ">=1.2,<2") && holds("1.5-2", "1.*"));
    assert!(holds("1:2.0", "2.0") && holds("1:2.0", ">3") && !holds("1:2.0", "2:2.0"));
    assert!(Scheme::Rpm.satisfies("2.0-3.el9", "2.0", None).unwrap());
    assert!(Scheme::Debian.satisfies("1", "=>1", None).is_err());
}

#[test]
fn the_smaller_families_do_not_order_as_rpm_does() {
    for (scheme, versions) in [
        (
            Scheme::Pacman,
            "1.0a-1 1.0rc1-1 1.0-1 1.0-2 1.0.a-1 1.0.1-1 1:0.1-1",
        ),
        (
            Scheme::Apk,
            "1.0_alpha 1.0_rc1-r3 1.0 1.0-r2 1.0-r10 1.0_git1 1.0_p1 1.0a 1.0.1 1.01 1.1",
        ),
        (
            Scheme::FreeBsd,
            "1.0pl1 1.0alpha3 1.0rc1 1.0 1.0_2 1.0.1 1.0a 9.9 0.1,1 0.1_1,1 0.0,2",
        ),
        (
            Scheme::Pkgsrc,
            "1.0alpha 1.0beta2 1.0rc1 1.0 1.0nb2 1.0nb10 1.0pl1 1.0b 1.1",
        ),
    ] {
        assert_ascending(scheme, &versions.split(' ').collect::<Vec<_>>());
    }
}

#[test]
fn freebsd_writes_the_epoch_after_a_comma() {
    let holds = |conditions| {
        Scheme::FreeBsd
            .satisfies("1.26.2_9,3", conditions, None)
            .unwrap()
    };
    assert!(holds("1.26.2_9,3") && holds("1.26.2_9") && !holds("1.26.2_9,2"));
    assert!(holds(">=1.26,3,<1.27,3") && holds(">9") && !holds(">=1.27,3"));
    assert!(Scheme::FreeBsd.compare("1.0_0,0", "1.0").is_eq());
    assert!(Scheme::Apk.satisfies("1.2-r4", "1.2", None).unwrap());
}

#[test]
fn every_scheme_orders_random_versions_consistently() {
    let mut random = fastrand::Rng::with_seed(11);
    let parts = [
        "0", "1", "02", "a", "rc", "_p", "pl", "nb", ".", "_", "+", ",1", "~", "é",
    ];
    let mut version = || {
        let middle: String = (0..4).filter_map(|_| random.choice(parts)).collect();
        format!("1{middle}-1")
    };
    for scheme in Scheme::ALL {
        let mut versions: Vec<String> = (0..60).map(|_| version()).collect();
        versions.sort_by(|a, b| scheme.compare(a, b));
        for (at, earlier) in versions.iter().enumerate() {
            assert!(
                versions[at..]
                    .iter()
                    .all(|later| scheme.compare(later, earlier).is_ge())
            );
        }
    }
}

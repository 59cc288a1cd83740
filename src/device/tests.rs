use anyhow::{Result, ensure};
use fastrand::Rng;

use super::candidate::Candidate;
use super::change::{Change, Console, Editor};
use super::dialect::frr;
use super::outline::Outline;
use super::stand_in::Router;

const RESTORED: &str = "The earlier configuration is restored, and was read back to check.";

#[derive(Default)]
struct Bench {
    router: Router,
    /// The link is cut when the router has taken this many lines.
    cut_after: Option<usize>,
    is_cut: bool,
    stays_cut: bool,
    truncates: bool,
    refuses_logins: bool,
    forgets_at_login: bool,
}

impl Console for Bench {
    fn enter(&mut self, line: &str) -> Result<String> {
        ensure!(!self.is_cut, "the session has ended");
        let answer = self.router.answer(line);
        self.is_cut = self.cut_after == Some(self.router.typed.len());
        ensure!(!self.is_cut, "the connection was lost");
        Ok(answer
            .trim_end_matches(if self.truncates { "end" } else { "\n" })
            .into())
    }

    fn mode(&self) -> String {
        self.router.mode().into()
    }

    fn reset(&mut self) -> Result<()> {
        self.is_cut &= self.stays_cut;
        self.router.log_in();
        Ok(())
    }

    fn log_in_anew(&mut self) -> Result<()> {
        ensure!(!self.refuses_logins, "denied");
        if self.forgets_at_login {
            self.router = Router::default();
        }
        self.reset()
    }
}

thread_local! {
    static FRR: super::Dialect = frr();
}

impl Bench {
    fn with(text: &str) -> Bench {
        let mut bench = Bench::default();
        assert_eq!(bench.apply(text).failure, None, "{text}");
        bench.router.typed.clear();
        bench
    }

    fn edit<T>(&mut self, text: &str, work: fn(&mut Editor, &Candidate) -> Result<T>) -> Result<T> {
        FRR.with(|dialect| {
            let candidate = Candidate::parse("test", text, dialect)?;
            work(
                &mut Editor {
                    console: self,
                    dialect,
                },
                &candidate,
            )
        })
    }

    fn predict(&mut self, text: &str) -> Result<String> {
        self.edit(text, |editor, candidate| editor.predict(candidate))
    }

    fn apply(&mut self, text: &str) -> Change {
        let change = self.edit(text, |editor, candidate| editor.apply(candidate, true));
        change.unwrap()
    }

    /// Returns why, having checked that all is as before.
    fn refuses(&mut self, text: &str) -> String {
        let before = (self.router.running(), self.router.saved.clone());
        let Change { diff, failure, .. } = self.apply(text);
        let failure = failure.unwrap_or_else(|| panic!("it was accepted:\n{text}"));
        assert_eq!(
            (self.router.running(), self.router.saved.clone()),
            before,
            "{text}"
        );
        assert!(diff.is_empty() && failure.ends_with(RESTORED), "{failure}");
        failure
    }
}

/// Lines that the router accepts, whatever it holds.
fn some_config(random: &mut Rng, removes: bool) -> String {
    let mut text = String::new();
    for _ in 0..random.usize(1..8) {
        let (a, b, c) = (random.u8(1..4), random.u8(1..4), random.u8(1..4));
        let peer = format!("router bgp 1\n neighbor 10.0.0.{a} remote-as {b}\n");
        text += &match random.u8(0..if removes { 13 } else { 7 }) {
            0 => format!("ip route 10.{a}.0.0/16 blackhole\n"),
            1 => format!("ip prefix-list L{a} seq {b} permit 10.{c}.0.0/16\n"),
            2 => format!("interface eth{a}\n  description to {b}\nexit\n!\n"),
            3 => format!("{peer} neighbor 10.0.0.{a} password word{c}\n"),
            4 => format!("{peer} address-family ipv6 unicast\n  neighbor 10.0.0.{a} activate\n"),
            5 => format!("router bgp 1\n address-family ipv4 unicast\n  network 10.{a}.0.0/16\n"),
            6 => "router bgp 1\n no bgp ebgp-requires-policy\n".into(),
            7 => format!("no ip route 10.{a}.0.0/16 blackhole\n"),
            8 => format!("no ip prefix-list L{a}\n"),
            9 => format!("interface eth{a}\n no description\n"),
            10 => format!("router bgp 1\n no neighbor 10.0.0.{a}\n"),
            11 => "router bgp 1\n bgp ebgp-requires-policy\n".into(),
            _ => "no router bgp 1\n".into(),
        };
    }
    text
}

fn outline(text: &str) -> Outline {
    FRR.with(|dialect| Outline::parse(text, dialect).unwrap())
}

#[test]
fn a_dry_run_only_looks_and_foresees_the_diff_and_a_second_run_types_nothing() {
    let mut random = Rng::with_seed(1);
    for _ in 0..300 {
        let mut bench = Bench::with(&some_config(&mut random, false));
        let text = some_config(&mut random, false);
        let predicted = bench.predict(&text).unwrap();
        assert_eq!(bench.router.typed, ["show running-config"]);
        let change = bench.apply(&text);
        let sorted = |diff: &str| {
            let mut lines = Vec::from_iter(diff.lines().map(String::from));
            lines.sort();
            lines
        };
        assert_eq!(sorted(&change.diff), sorted(&predicted), "{text}");
        assert_eq!((change.failure, change.warnings), (None, Vec::new()));
        assert_eq!(bench.router.saved, bench.router.running());
        bench.router.typed.clear();
        assert_eq!(bench.apply(&text).diff, "");
        assert_eq!(bench.router.typed, ["show running-config"]);
    }
}

#[test]
fn a_run_leaves_what_typing_every_line_would() {
    let mut random = Rng::with_seed(2);
    for _ in 0..5000 {
        let (start, text) = (
            some_config(&mut random, false),
            some_config(&mut random, true),
        );
        let (mut bench, mut by_hand) = (Bench::with(&start), Bench::with(&start).router);
        for line in ["configure terminal"].into_iter().chain(text.lines()) {
            by_hand.answer(line.trim());
        }
        assert_eq!(bench.apply(&text).failure, None);
        assert_eq!(
            bench.router.running(),
            by_hand.running(),
            "{start}---\n{text}"
        );
    }
}

#[test]
fn whatever_came_before_a_rejected_line_is_undone() {
    let mut random = Rng::with_seed(3);
    for _ in 0..500 {
        let mut bench = Bench::with(&some_config(&mut random, false));
        let text = some_config(&mut random, true);
        let failure = bench.refuses(&format!("{text}bogus\nip route 9.0.0.0/8 late\n"));
        let place = format!("test:{}: the device rejected", text.lines().count() + 1);
        assert!(failure.starts_with(&place), "{failure}");
        assert!(!bench.router.typed.iter().any(|line| line.ends_with("late")));
    }
}

#[test]
fn a_link_that_is_cut_at_any_line_is_followed_by_an_undo() {
    let mut random = Rng::with_seed(4);
    for _ in 0..40 {
        let start = some_config(&mut random, false);
        let text = some_config(&mut random, true) + "ip route 9.0.0.0/8 new\n";
        let mut whole = Bench::with(&start);
        whole.apply(&text);
        // The first two only prepare, and the last one saves.
        for cut in 3..whole.router.typed.len() {
            let mut bench = Bench::with(&start);
            bench.cut_after = Some(cut);
            assert!(bench.refuses(&text).contains("the connection was lost"));
        }
    }
}

#[test]
fn an_undo_that_fails_says_so() {
    let change = Bench::default().apply("forever\nip route 9.0.0.0/8 x\nbogus");
    assert!(change.failure.unwrap().contains("could NOT be restored"));
    assert_eq!(change.diff, "+forever");

    let mut bench = Bench {
        cut_after: Some(3),
        stays_cut: true,
        ..Bench::default()
    };
    let failure = bench.apply("ip route 9.0.0.0/8 x").failure.unwrap();
    assert!(failure.contains("may hold a part of the new one"));
}

#[test]
fn a_refusal_without_a_mark_is_a_refusal() {
    let failure = Bench::with("router bgp 1").refuses("router bgp 2\n neighbor a remote-as 1");
    assert!(failure.contains("BGP is already running"));
}

#[test]
fn a_change_that_locks_brine_out_or_does_not_last_is_a_failure() {
    let mut bench = Bench {
        refuses_logins: true,
        ..Bench::default()
    };
    assert!(
        bench
            .refuses("router bgp 1")
            .contains("could not log in: denied")
    );
    let mut bench = Bench {
        forgets_at_login: true,
        ..Bench::default()
    };
    assert!(
        bench
            .refuses("router bgp 1")
            .contains("does not last:\n-router bgp 1\n")
    );
}

#[test]
fn what_cannot_be_saved_is_undone() {
    let mut bench = Bench::with("router bgp 1");
    bench.router.has_daemon_down = true;
    assert!(
        bench
            .refuses("ip route 9.0.0.0/8 x")
            .contains("could not be saved")
    );
}

#[test]
fn a_line_is_never_typed_in_another_section_than_it_is_written_in() {
    let mut bench = Bench::with("router bgp 1");
    let stray = bench.refuses("interface lo\n ip route 9.0.0.0/8 x\n description a");
    assert!(stray.starts_with("test:2: this line leaves the section"));
    let flat = "interface lo\ndescription a";
    assert!(bench.refuses(flat).contains("indent the lines"));
    assert!(
        Bench::with("interface lo\n description b")
            .predict(flat)
            .is_err()
    );
}

#[test]
fn a_line_that_is_accepted_but_does_not_show_is_warned_of() {
    let change = Bench::default().apply("timers default");
    assert_eq!((&*change.diff, change.failure), ("", None));
    assert!(change.warnings[0].ends_with("\n+timers default"));
}

#[test]
fn a_configuration_that_is_cut_short_is_not_believed() {
    let mut bench = Bench::with("router bgp 1");
    bench.truncates = true;
    assert!(
        bench
            .predict("")
            .unwrap_err()
            .to_string()
            .contains("does not end with")
    );
}

#[test]
fn a_diff_shows_the_sections_around_and_hides_secrets() {
    let old = outline("a\n b\n  c\n  neighbor x password old\n d\ne\n f");
    let new = outline("g\na\n d\n b\n  neighbor x password new\n  c");
    let shown = "-e\n- f\n+g\n a\n  b\n-  neighbor x password *\n+  neighbor x password *";
    assert_eq!(
        frr().conceal(&old.diff(&new)),
        shown.replace('*', crate::secrets::MASK)
    );
    let line = "- ipv6 ospf6 authentication key-id 1 hash-algo hmac-sha-256 key ";
    assert_eq!(
        frr().conceal(&format!("{line}old")),
        line.to_owned() + crate::secrets::MASK
    );
}

#[test]
fn the_width_of_indentation_and_comments_do_not_matter() {
    let mut random = Rng::with_seed(5);
    for _ in 0..200 {
        let text = Bench::with(&some_config(&mut random, false))
            .router
            .running();
        let unit = *random.choice(&["\t", "  ", "    "]).unwrap();
        let restyle = |line: &str| {
            let indent = unit.repeat(line.len() - line.trim_start().len());
            let extra = *random
                .choice(&["", "\r\n", "! note\r\n", "   # note\n"])
                .unwrap();
            format!("{indent}{} \r\n{extra}", line.trim_start())
        };
        let restyled = String::from_iter(text.lines().map(restyle));
        assert!(!outline(&text).is_empty());
        assert_eq!(outline(&restyled), outline(&text));
    }
    let deep = String::from_iter((0..99).map(|depth| format!("{:depth$}a\n", "")));
    assert!(Outline::parse(&deep, &frr()).is_err());
}

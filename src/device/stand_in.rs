//! A router for tests, with the habits of FRR's vtysh that make an undo hard. The integration tests
//! use it too.

use std::collections::BTreeSet;

#[derive(Default)]
pub struct Router {
    /// Each line, after the sections that it stands in.
    lines: BTreeSet<Vec<String>>,
    /// `None` outside configuration mode.
    place: Option<Vec<String>>,
    pub typed: Vec<String>,
    pub saved: String,
    pub has_daemon_down: bool,
}

impl Router {
    pub fn log_in(&mut self) {
        self.place = None;
    }

    pub fn mode(&self) -> &'static str {
        match self.place.as_deref() {
            None => "",
            Some([]) => "config",
            Some([section]) if section.starts_with("interface") => "config-if",
            Some([_]) => "config-router",
            Some(_) => "config-router-af",
        }
    }

    /// Interfaces and address families show only while they hold a line.
    pub fn running(&self) -> String {
        let paths = self.lines.iter();
        let paths = paths.flat_map(|path| (1..=path.len()).map(|length| &path[..length]));
        let line =
            |path: &[String]| format!("{:1$}{2}\n", "", path.len() - 1, path[path.len() - 1]);
        let lines = String::from_iter(BTreeSet::from_iter(paths).into_iter().map(line));
        format!("Building configuration...\n\nCurrent configuration:\n!\n{lines}!\nend")
    }

    pub fn answer(&mut self, line: &str) -> String {
        self.typed.push(line.into());
        match (&mut self.place, line) {
            (_, "") | (None, "terminal length 0") => {}
            (None, "configure terminal") => self.place = Some(Vec::new()),
            (None, "show running-config") => return self.running(),
            (None, "show version") => return "FRRouting 8.4.4 (r1) on Linux(6.1).".into(),
            (None, "show watchfrr") if self.has_daemon_down => return "  bgpd     Down".into(),
            (None, "show watchfrr") => return "  bgpd     Up".into(),
            (None, "write memory") => {
                self.saved = self.running();
                return "[OK]".into();
            }
            (None, _) => return format!("% Unknown command: {line}"),
            (Some(_), "end") => self.place = None,
            (Some(place), "exit") => self.place = place.pop().map(|_| place.clone()),
            (Some(place), _) => {
                let mut place = place.clone();
                // vtysh tries a line in the sections around, too.
                let was = self.place.clone();
                loop {
                    self.place = Some(place.clone());
                    if let Some(answer) = self.configure(&place, line) {
                        return answer.into();
                    } else if place.pop().is_none() {
                        self.place = was;
                        return format!("% Unknown command: {line}");
                    }
                }
            }
        }
        String::new()
    }

    fn remove(&mut self, place: &[String], start: &str) {
        let is_named = |line: &String| format!("{line} ").starts_with(&format!("{start} "));
        (self.lines).retain(|path| {
            !path
                .strip_prefix(place)
                .is_some_and(|it| it.iter().any(is_named))
        });
    }

    fn has(&self, place: &[String], start: &str) -> bool {
        let begins = |rest: &[String]| rest.first().is_some_and(|line| line.starts_with(start));
        (self.lines.iter()).any(|path| path.strip_prefix(place).is_some_and(begins))
    }

    /// `None` for a line that does not belong there.
    fn configure(&mut self, place: &[String], line: &str) -> Option<&'static str> {
        let (words, path) = (
            Vec::from_iter(line.split(' ')),
            [place, &[line.into()]].concat(),
        );
        let is_peer = |peer| self.has(&place[..1], &format!("neighbor {peer} remote-as"));
        match (self.mode(), &words[..]) {
            ("config", ["router", "bgp", _])
                if self.has(place, "router") && !self.has(place, line) =>
            {
                return Some("BGP is already running");
            }
            ("config", ["router", "bgp", _]) => {
                self.lines.insert(path.clone());
                self.place = Some(path);
            }
            ("config", ["interface", _]) | ("config-router", ["address-family", _, _]) => {
                self.place = Some(path)
            }
            ("config", ["no", "interface", _]) => return Some("% Configuration failed."),
            ("config", ["timers", "default"]) | ("config-if", ["no", "shutdown"]) => {}
            ("config", ["no", "ip", "route", ..])
                if !self.lines.contains(&vec![line[3..].into()]) =>
            {
                return Some("% Refusing to remove a non-existent route");
            }
            ("config-router" | "config-router-af", ["neighbor", peer, kind, ..])
                if *kind != "remote-as" && !is_peer(peer) =>
            {
                return Some("% Specify remote-as or peer-group commands first");
            }
            ("config", ["ip", "prefix-list", _, "seq", _, _, _]) => {
                self.remove(place, &words[..5].join(" "));
                self.lines.insert(path);
            }
            ("config-if", ["description", _, ..])
            | ("config-router", ["neighbor", _, "remote-as" | "password", _]) => {
                let named = if words[0] == "neighbor" { 3 } else { 1 };
                self.remove(place, &words[..named].join(" "));
                self.lines.insert(path);
            }
            ("config", ["ip", "route", _, _] | ["forever"])
            | ("config-router", ["no", "bgp", "ebgp-requires-policy"])
            | ("config-router-af", ["network", _] | ["neighbor", _, "activate"]) => {
                self.lines.insert(path);
            }
            ("config-router", ["bgp", "ebgp-requires-policy"]) => {
                self.remove(place, &format!("no {line}"))
            }
            ("config-router", ["no", "neighbor", _] | ["no", "neighbor", _, "remote-as", _]) => {
                self.remove(place, &words[1..3].join(" "))
            }
            ("config", ["no", "ip" | "router", _, _, ..])
            | ("config-if", ["no", "description"])
            | ("config-router", ["no", "neighbor", _, "password", _])
            | ("config-router-af", ["no", "network" | "neighbor", ..]) => {
                self.remove(place, &line[3..])
            }
            _ => return None,
        }
        Some("")
    }
}

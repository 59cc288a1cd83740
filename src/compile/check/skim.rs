//! What can be read from an SLS file without rendering it, for one that only a real host could
//! render.

use std::sync::LazyLock;

use crate::data::pattern::{DOTALL, Pattern};

fn pattern(source: &str) -> Pattern {
    Pattern::new(source, DOTALL).expect("it is a constant")
}

static TAG: LazyLock<Pattern> = LazyLock::new(|| pattern(r"\{#.*?#\}|\{%.*?%\}|\{\{.*?\}\}"));
static CALL: LazyLock<Pattern> =
    LazyLock::new(|| pattern(r#"\bsalt(?:\[\s*['"](\w+\.\w+)['"]\s*\]|\.(\w+\.\w+))\s*\("#));
const BLOCKS: [&str; 4] = ["if", "for", "macro", "raw"];

#[derive(Debug, PartialEq)]
pub struct Mention {
    /// `state`, `function` or `include`.
    pub kind: &'static str,
    pub name: String,
    pub line: usize,
    /// It stands in no condition, loop or macro.
    pub is_certain: bool,
}

#[derive(Default)]
pub struct Skim {
    pub mentions: Vec<Mention>,
    /// The text, with `*` for each expression.
    pub text: String,
    source: String,
    /// In how many conditions, loops and macros each line stands.
    depths: Vec<usize>,
}

impl Skim {
    /// Whether this text is written out on a line that always counts.
    pub fn surely_has(&self, text: &str) -> bool {
        let mut lines = self.text.lines().zip(&self.depths);
        lines.any(|(line, depth)| *depth == 0 && line.contains(text) && !line.contains('*'))
    }

    /// Whether the file at `path` fails with this message whatever a host answers.
    pub fn surely_fails(&self, path: &str, message: &str) -> bool {
        let sentence = message.lines().next().unwrap_or_default();
        let place = sentence.split_once(&format!("{path}:"));
        let number = place.and_then(|(_, rest)| rest.split(':').next()?.parse::<usize>().ok());
        let Some(at) = number.and_then(|number| number.checked_sub(1)) else {
            return false;
        };
        if sentence.contains("YAML error") {
            let is_computed = self.source.contains("{{") || self.source.contains("include ");
            return !is_computed && self.depths.iter().all(|depth| *depth == 0);
        }
        let line = self.source.lines().nth(at).unwrap_or_default();
        let is_conditional = [" if ", " and ", " or "].iter().any(|it| line.contains(it));
        let named = |before: &str, after: &str| {
            let name = sentence.split_once(before)?.1.split_once(after)?.0;
            line.contains(name).then_some(name)
        };
        let is_never_set = |name| self.source.matches(name).count() == line.matches(name).count();
        let is_written_out = |_| !line.contains(['~', '+', '|', '(']);
        self.depths.get(at) == Some(&0)
            && !is_conditional
            && (named("Jinja variable '", "' is undefined").is_some_and(is_never_set)
                || named("there is no file ", " to import").is_some_and(is_written_out))
    }
}

pub fn skim(source: &str) -> Skim {
    let source = source.trim_start_matches('\u{feff}');
    let mut skim = Skim::default();
    // By line, from 0.
    let mut depths = vec![0_usize];
    let mut from = 0;
    for tag in TAG.find_all(source, 0).unwrap_or_default() {
        let Some(tag) = tag.get(0) else { continue };
        let mut depth = depths[depths.len() - 1];
        let before = &source[from..tag.start()];
        depths.extend(before.matches('\n').map(|_| depth));
        skim.text += before;
        let (opening, body) = tag.as_str().split_at(2);
        let calls = CALL.find_all(body, 0).unwrap_or_default();
        for call in calls.iter().filter(|_| opening != "{#") {
            skim.mentions
                .extend(call.get(1).or(call.get(2)).map(|name| Mention {
                    kind: "function",
                    name: name.as_str().into(),
                    line: depths.len(),
                    is_certain: depth == 0,
                }));
        }
        let word = body
            .split(|c: char| !c.is_alphabetic())
            .find(|word| !word.is_empty());
        match (opening, word.unwrap_or_default()) {
            ("{{", _) => skim.text.push('*'),
            ("{%", word) if BLOCKS.contains(&word) => depth += 1,
            ("{%", word)
                if word
                    .strip_prefix("end")
                    .is_some_and(|it| BLOCKS.contains(&it)) =>
            {
                depth = depth.saturating_sub(1)
            }
            _ => {}
        }
        skim.text.extend(body.matches('\n'));
        depths.extend(body.matches('\n').map(|_| depth));
        depths.last_mut().into_iter().for_each(|last| *last = depth);
        from = tag.end();
    }
    skim.text += &source[from..];
    depths.resize(
        skim.text.lines().count().max(depths.len()),
        depths[depths.len() - 1],
    );
    let declared = declarations(&skim.text, &depths);
    skim.mentions.extend(declared);
    (skim.source, skim.depths) = (source.into(), depths);
    skim
}

fn declarations(text: &str, depths: &[usize]) -> Vec<Mention> {
    let (mut mentions, mut heading, mut level) = (Vec::new(), "", None);
    for (index, line) in text.lines().enumerate() {
        let line = line.split(" #").next().unwrap_or(line).trim_end();
        let (body, indent) = (line.trim_start(), line.len() - line.trim_start().len());
        if body.is_empty() || body.starts_with('#') {
            continue;
        }
        let rest = if indent == 0 && !body.starts_with('-') {
            let rest;
            (heading, rest) = body
                .split_once(": ")
                .unwrap_or((body.trim_end_matches(':'), ""));
            level = None;
            rest
        } else if *level.get_or_insert(indent) == indent {
            body
        } else {
            continue;
        };
        let bare = |word: &'_ str| word.trim_matches(|c| " -[]{'\"".contains(c)).to_owned();
        let (kind, names) = match heading {
            "include" => ("include", rest.split(',').map(bare).collect()),
            "exclude" | "extend" => continue,
            _ => ("state", Vec::from_iter(rest.split(':').next().map(bare))),
        };
        let is_name = |name: &String| match kind {
            "state" => name.split('.').count() == 2 && !name.contains([' ', '/', '*']),
            _ => !name.is_empty(),
        };
        mentions.extend(names.into_iter().filter(is_name).map(|name| Mention {
            kind,
            line: index + 1,
            is_certain: depths.get(index).is_none_or(|depth| *depth == 0)
                && !name.contains(['*', ':']),
            name,
        }));
    }
    mentions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_found_with_their_lines_and_whether_they_are_sure_to_count() {
        let source = "include:\r\n  - a.b  # why\r\n{% if x %}\n  - c\n{% endif %}\n\
            {# salt.no.call() #}{% set n =\n salt['cmd.run']('x') %}\n\
            {{ n }}:\n  file.managed:\n    - context:\n        a.b: 1\n\
            {%- for i in salt.zfs.list() %}\n{{ i }}: pkg.installed\n{% endfor %}\n";
        let found = skim(source).mentions.into_iter();
        let found =
            found.map(|it| format!("{} {} {} {}", it.line, it.kind, it.name, it.is_certain));
        assert_eq!(
            Vec::from_iter(found),
            [
                "6 function cmd.run true",
                "12 function zfs.list true",
                "2 include a.b true",
                "4 include c false",
                "9 state file.managed true",
                "13 state pkg.installed false",
            ]
        );
    }

    #[test]
    fn no_text_makes_it_panic_or_moves_a_line() {
        let parts = [
            "{%", "%}", "{{", "}}", "{#", "#}", "\n", " if ", "endif", "é", "a.b: ", "-",
        ];
        let mut dice = fastrand::Rng::with_seed(16);
        for _ in 0..500 {
            let source: String = (0..20).filter_map(|_| dice.choice(parts)).collect();
            let lines = |text: &str| text.matches('\n').count();
            assert_eq!(lines(&skim(&source).text), lines(&source), "{source:?}");
        }
    }
}

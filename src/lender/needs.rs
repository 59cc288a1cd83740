//! Tells from its text whether a tree's own Python needs the real Salt.

use std::sync::LazyLock;

use crate::data::pattern::{DOTALL, MULTILINE, Pattern};

/// What `bridge.py` offers in Salt's place: each module, then its members.
const OFFERED: [&str; 8] = [
    "salt",
    "salt.utils",
    "salt.exceptions SaltException CommandExecutionError CommandNotFoundError \
     SaltInvocationError SaltRenderError MinionError",
    "salt.utils.dictupdate update merge",
    "salt.utils.files fopen",
    "salt.utils.json load loads dump dumps",
    "salt.utils.path which which_bin join",
    "salt.utils.platform is_linux is_windows is_darwin is_freebsd is_openbsd is_netbsd is_sunos \
     is_smartos is_aix is_junos is_proxy",
];
/// salt-ssh takes these to each host, so a module may count on them.
const PACKED_WITH_SALT: [&str; 14] = [
    "certifi",
    "charset_normalizer",
    "distro",
    "idna",
    "jinja2",
    "looseversion",
    "markupsafe",
    "msgpack",
    "packaging",
    "requests",
    "saltext",
    "tornado",
    "urllib3",
    "yaml",
];

fn pattern(source: &str, flags: i64) -> Pattern {
    Pattern::new(source, flags).expect("it is a constant")
}

static PROSE: LazyLock<Pattern> = LazyLock::new(|| {
    let quoted = r#"""".*?"""|'''.*?'''|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|#[^\n]*|\\\r?\n"#;
    pattern(quoted, DOTALL)
});
static IMPORT: LazyLock<Pattern> = LazyLock::new(|| {
    let line = r"(?:^|[:;])[ \t]*(?:from +([\w.]+) +)?import[ \t]*(\([^)]*\)|[ \t][^\n;]*)";
    pattern(line, MULTILINE)
});

#[derive(Debug, PartialEq)]
pub enum Need {
    /// A part of Salt, or a helper that only Salt's loader puts in reach.
    Salt(String),
    /// A library that comes with Salt, and that a machine may also have of its own.
    Library(String),
}

impl Need {
    pub fn name(&self) -> &str {
        let (Need::Salt(name) | Need::Library(name)) = self;
        name
    }
}

/// The first of them. `helpers` are the names in the tree's `_utils`, and the module's neighbours.
pub fn of(source: &str, helpers: &[&str]) -> Option<Need> {
    let code = PROSE
        .replace(source.trim_start_matches('\u{feff}'), " ", 0)
        .ok()?
        .0;
    let imports = imports(&code)?;
    let top = |path: &str| path.split('.').next().unwrap_or_default().to_owned();
    let words = code.split(|c: char| !c.is_alphanumeric() && !"_.".contains(c));
    let uses = words.filter_map(|word| {
        let (first, rest) = word.split_once('.').unwrap_or((word, ""));
        if ["__utils__", "__serializers__", "__runner__"].contains(&first) {
            return Some(first.to_owned());
        }
        let import = imports.iter().find(|import| import.bound == first)?;
        let path = format!("{}.{rest}", import.meaning);
        (top(&path) == "salt" && !rest.is_empty() && !is_offered(&path)).then_some(path)
    });
    let paths = || imports.iter().map(|import| import.path.clone());
    let lacks =
        |path: &String| helpers.contains(&&*top(path)) || top(path) == "salt" && !is_offered(path);
    let library = || {
        paths()
            .map(|path| top(&path))
            .find(|it| PACKED_WITH_SALT.contains(&&**it))
    };
    let of_salt = paths().filter(lacks).chain(uses).next();
    of_salt
        .map(Need::Salt)
        .or_else(|| library().map(Need::Library))
}

struct Import {
    path: String,
    /// The name that it gives the module, and the path that this stands for.
    bound: String,
    meaning: String,
}

fn imports(code: &str) -> Option<Vec<Import>> {
    let mut all = Vec::new();
    for found in IMPORT.find_all(code, 0).ok()? {
        let package = found.get(1).map(|package| package.as_str());
        for item in found.get(2)?.as_str().split([',', '(', ')']) {
            let mut words = item.split_whitespace();
            let (Some(name), alias) = (words.next(), words.nth(1)) else {
                continue;
            };
            let path = package.map_or(name.into(), |package| format!("{package}.{name}"));
            let bound = alias.or(name.split('.').next())?.to_owned();
            let is_whole = alias.is_some() || package.is_some();
            all.push(Import {
                meaning: if is_whole {
                    path.clone()
                } else {
                    bound.clone()
                },
                path,
                bound,
            });
        }
    }
    Some(all)
}

fn is_offered(path: &str) -> bool {
    OFFERED.iter().any(|line| {
        let mut words = line.split(' ');
        match path.strip_prefix(words.next().unwrap_or_default()) {
            Some("") => true,
            Some(rest) => {
                rest.starts_with('.') && words.any(|it| rest.split('.').nth(1) == Some(it))
            }
            None => false,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_bridge_offers_needs_no_salt() {
        for source in [
            "import os\nimport salt.utils.path\nsalt.utils.path.which('x')",
            "from salt.exceptions import (\n  SaltException,\n  MinionError,\n)\n",
            "from salt.utils import files as f\r\nf.fopen('x')\r\n",
            "import salt.utils.json\n'''salt.modules.file\nimport salt.loader'''\n# __utils__",
            "def run():\n    return salt.cmd.run('x')",
        ] {
            assert_eq!(of(source, &[]), None, "{source}");
        }
    }

    #[test]
    fn anything_else_of_salts_is_named() {
        for (source, name) in [
            ("\u{feff}import salt.loader", "salt.loader"),
            ("import os, salt.utils.yaml as y", "salt.utils.yaml"),
            (
                "def f():\n    from salt.utils import network",
                "salt.utils.network",
            ),
            (
                "import salt.utils.files\nsalt.utils.files.rm_rf(x)",
                "salt.utils.files.rm_rf",
            ),
            (
                "from salt.utils import path\npath.os_walk(x)",
                "salt.utils.path.os_walk",
            ),
            (
                "from salt.exceptions import \\\n  LoaderError",
                "salt.exceptions.LoaderError",
            ),
            ("import yaml\nx = __utils__['a.b']()", "__utils__"),
            ("try: import shared\nexcept: pass", "shared"),
        ] {
            assert_eq!(of(source, &["shared"]), Some(Need::Salt(name.into())));
        }
        assert_eq!(of("import yaml", &[]), Some(Need::Library("yaml".into())));
    }

    #[test]
    fn the_bridge_has_each_member_that_is_counted_on() {
        let bridge = include_str!("../runtime/python/bridge.py");
        for word in OFFERED.iter().flat_map(|line| line.split(' ')) {
            let quoted = format!("{}\"", word.trim_start_matches("is_"));
            assert!(bridge.contains(&quoted), "{word}");
        }
    }
}

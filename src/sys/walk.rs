//! Finding paths: all below a folder, and those that match a pattern.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use glob::{MatchOptions, Pattern};

use super::files::unless_missing;
use super::machine::{Kind, machine};

/// Empty if there is no such folder.
pub fn sorted_entries(folder: &Path) -> Result<Vec<(PathBuf, Kind)>> {
    let mut entries = unless_missing(machine().list(folder), folder)?.unwrap_or_default();
    entries.sort();
    Ok(entries)
}

fn folder_identity(path: &Path) -> Option<(u64, u64)> {
    let found = machine().describe(path, true).ok().filter(|it| it.is_dir());
    found.map(|it| (it.dev(), it.ino()))
}

/// Each folder comes before what it holds. A link that dangles or loops is listed, not followed.
pub fn descendants(top: &Path, follow_links: bool) -> Result<Vec<(PathBuf, Kind)>> {
    let mut found = Vec::new();
    // The folders above, with what is left of each. Only a link can lead back to one.
    let own = follow_links.then(|| folder_identity(top)).flatten();
    let mut open = vec![(own, sorted_entries(top)?.into_iter())];
    while let Some((_, entries)) = open.last_mut() {
        let Some((path, kind)) = entries.next() else {
            open.pop();
            continue;
        };
        let own = (follow_links && kind != Kind::Other)
            .then(|| folder_identity(&path))
            .flatten();
        if kind == Kind::Folder || own.is_some() && open.iter().all(|(above, _)| *above != own) {
            open.push((own, sorted_entries(&path)?.into_iter()));
        }
        found.push((path, kind));
    }
    Ok(found)
}

/// Whether it is a folder, and not one that it lies in.
fn leads_on(path: &Path) -> bool {
    let own = folder_identity(path);
    own.is_some()
        && path
            .ancestors()
            .skip(1)
            .all(|above| folder_identity(above) != own)
}

/// As in a shell, a folder that cannot be read has no match, and a hidden name needs its dot.
pub fn glob(pattern: &str) -> Result<Vec<PathBuf>> {
    let options = MatchOptions {
        require_literal_leading_dot: true,
        ..MatchOptions::new()
    };
    let or_here = |path: &Path| Path::new(".").join(path);
    let mut paths = vec![PathBuf::new()];
    let mut parts = Path::new(pattern).components().peekable();
    while let Some(part) = parts.next() {
        let text = part.as_os_str().to_string_lossy();
        if !matches!(part, Component::Normal(_)) || !text.contains(['*', '?', '[']) {
            paths.iter_mut().for_each(|path| path.push(part));
            continue;
        }
        let (wanted, is_deep) = (Pattern::new(&text)?, text == "**");
        let mut folders = std::mem::take(&mut paths);
        paths.extend(
            folders
                .iter()
                .filter(|_| is_deep && parts.peek().is_some())
                .cloned(),
        );
        while let Some(folder) = folders.pop() {
            for (path, _) in machine().list(&or_here(&folder)).unwrap_or_default() {
                let name = Path::new(path.file_name().unwrap_or_default());
                if wanted.matches_path_with(name, options) && (!is_deep || leads_on(&path)) {
                    paths.push(folder.join(name));
                    folders.extend(is_deep.then(|| folder.join(name)));
                }
            }
        }
    }
    let wants_folder = pattern.ends_with(std::path::is_separator);
    paths.retain(|path| {
        machine()
            .describe(path, wants_folder)
            .is_ok_and(|it| !wants_folder || it.is_dir())
    });
    paths.sort();
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> tempfile::TempDir {
        let top = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(top.path().join("a/b")).unwrap();
        for file in ["a/one.conf", "a/.two.conf", "a/b/three.conf", "a-[x]"] {
            std::fs::write(top.path().join(file), "").unwrap();
        }
        for (link, target) in [("a/b/loop", ".."), ("dangling", "none"), ("way", "a/b")] {
            std::os::unix::fs::symlink(target, top.path().join(link)).unwrap();
        }
        top
    }

    fn names(top: &Path, paths: impl IntoIterator<Item = PathBuf>) -> String {
        let name = |path: PathBuf| path.strip_prefix(top).unwrap().display().to_string();
        Vec::from_iter(paths.into_iter().map(name)).join(" ")
    }

    #[test]
    fn a_link_is_followed_unless_it_leads_back() {
        let top = sample();
        let below = |follow| {
            let found = descendants(&top.path().join("a"), follow).unwrap();
            names(top.path(), found.into_iter().map(|it| it.0))
        };
        assert_eq!(
            below(false),
            "a/.two.conf a/b a/b/loop a/b/three.conf a/one.conf"
        );
        assert_eq!(below(true), below(false));
        let all = descendants(top.path(), true).unwrap();
        assert!(
            names(top.path(), all.into_iter().map(|it| it.0))
                .contains("dangling way way/loop way/loop/.two.conf")
        );
    }

    #[test]
    fn a_pattern_matches_as_in_a_shell() {
        let top = sample();
        for (pattern, wanted) in [
            ("*", "a a-[x] dangling way"),
            ("*/", "a way"),
            ("*/*.conf", "a/one.conf way/three.conf"),
            ("a/.*", "a/.two.conf"),
            ("a-[[]x[]]", "a-[x]"),
            ("a/**/three.conf", "a/b/three.conf"),
            ("a/**", "a/b"),
            ("a/**/*.conf", "a/b/three.conf a/one.conf"),
            ("none/*", ""),
            ("none", ""),
        ] {
            let found = glob(&format!("{}/{pattern}", top.path().display())).unwrap();
            assert_eq!(names(top.path(), found), wanted, "{pattern}");
        }
    }
}

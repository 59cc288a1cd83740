//! The folders of a `PATH`. Those that are not touched stay as they were written.

use crate::runtime::prelude::*;

#[derive(Clone, PartialEq)]
pub struct Folders(pub Vec<String>);

/// With backslashes, and none at the end but that of a drive.
pub fn normal(folder: &str) -> String {
    let folder = folder.replace('/', "\\");
    match folder.trim_end_matches('\\') {
        drive if drive.ends_with(':') => format!("{drive}\\"),
        trimmed => trimmed.into(),
    }
}

fn is_same(one: &str, other: &str) -> bool {
    normal(one).to_lowercase() == normal(other).to_lowercase()
}

impl Folders {
    pub fn parse(text: &str) -> Folders {
        let text = text.strip_suffix(';').unwrap_or(text);
        Folders(
            text.split(';')
                .filter(|_| !text.is_empty())
                .map(String::from)
                .collect(),
        )
    }

    pub fn text(&self) -> String {
        self.0.join(";")
    }

    /// Counted from the end if `like` is.
    pub fn index_of(&self, folder: &str, like: Option<i64>) -> Option<i64> {
        let at = self.0.iter().position(|own| is_same(own, folder))? as i64;
        Some(if like.is_some_and(i64::is_negative) {
            at - self.0.len() as i64
        } else {
            at
        })
    }

    pub fn without(&self, folder: &str) -> Folders {
        let others = self.0.iter().filter(|own| !is_same(own, folder));
        Folders(others.cloned().collect())
    }

    /// An index past either end means that end. Without one, a new folder goes last.
    pub fn with(&self, folder: &str, index: Option<i64>) -> Result<Folders> {
        ensure!(
            !matches!(normal(folder).as_str(), "" | ".") && !folder.contains([';', '\0']),
            "{folder:?} cannot be on the PATH; name one folder"
        );
        let old = self.index_of(folder, index);
        if old.is_some() && (index.is_none() || index == old) {
            return Ok(self.clone());
        }
        let written = self.0.iter().find(|own| is_same(own, folder)).cloned();
        let mut others = self.without(folder);
        let (count, index) = (others.0.len() as i64, index.unwrap_or(-1));
        let at = if index < 0 { count + 1 + index } else { index }.clamp(0, count);
        others
            .0
            .insert(at as usize, written.unwrap_or(normal(folder)));
        Ok(others)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_placed_once_and_the_others_stay_as_written() {
        let old = Folders::parse(r"%SystemRoot%\;C:\B;");
        for (folder, index, wanted) in [
            ("c:/b/", None, r"%SystemRoot%\;C:\B"),
            ("c:/b/", Some(0), r"C:\B;%SystemRoot%\"),
            ("D:/", None, r"%SystemRoot%\;C:\B;D:\"),
            (r"D:\n", Some(-2), r"%SystemRoot%\;D:\n;C:\B"),
            (r"D:\n", Some(-9), r"D:\n;%SystemRoot%\;C:\B"),
            (r"D:\n", Some(9), r"%SystemRoot%\;C:\B;D:\n"),
        ] {
            let new = old.with(folder, index).unwrap();
            assert_eq!(new.text(), wanted);
            assert_eq!(new.with(folder, index).unwrap().text(), wanted);
        }
        assert!(old.with(r"C:\a;C:\b", None).is_err());
    }
}

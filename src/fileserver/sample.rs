//! A config folder, for tests.

use std::path::PathBuf;

use crate::data::{Map, yaml};

pub struct Sample(tempfile::TempDir);

impl Sample {
    /// Takes paths and their contents, as YAML. In `master`, `$` is the folder.
    pub fn new(files: &str) -> Sample {
        let sample = Sample(tempfile::tempdir().unwrap());
        for (path, content) in yaml::load(files).unwrap().as_map().unwrap() {
            sample.write(
                &path.to_string(),
                &content
                    .as_str()
                    .map_or_else(|| yaml::dump(content, yaml::Flow::Never), str::to_owned),
            );
        }
        sample
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, content: &str) {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), content).unwrap();
    }

    pub fn shell(&self, folder: &str, script: &str) {
        let mut shell = std::process::Command::new("sh");
        assert!(
            shell
                .args(["-ec", script])
                .current_dir(self.path(folder))
                .status()
                .unwrap()
                .success(),
            "{script}"
        );
    }

    /// Makes a folder a repository with its files on `master`, then runs the script there.
    pub fn commit(&self, folder: &str, script: &str) {
        let identity = "git config user.name t; git config user.email t@example.org";
        self.shell(
            folder,
            &format!("git init -qb master; {identity}; git add .; git commit -qm first; {script}"),
        );
    }

    pub fn opts(&self) -> Map {
        let own = std::fs::read_to_string(self.path("master")).unwrap_or("{}".into());
        let defaults = "{config_dir: $, cachedir: $/cache, file_roots: {base: [$/salt]}, \
            pillar_roots: {base: [$/pillar]}, borrow_salt: false}";
        let read = |text: &str| {
            yaml::load(&text.replace('$', &self.0.path().to_string_lossy()))
                .unwrap()
                .as_map()
                .unwrap()
                .clone()
        };
        read(defaults).into_iter().chain(read(&own)).collect()
    }
}

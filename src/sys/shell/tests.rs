//! Real shells on this machine, held to what its system calls do.

use std::process::{Child, Command, Stdio};
use std::time::Duration;

use super::*;
use crate::sys::files::Attributes;
use crate::sys::unix::Native;
use crate::sys::walk;

struct Sample {
    shell: Arc<Shell>,
    child: Child,
    folder: tempfile::TempDir,
}

impl Drop for Sample {
    fn drop(&mut self) {
        self.shell.channel.tell("exit\n").ok();
        self.child.wait().ok();
    }
}

/// Those that are installed, and `sh` once more as on a router that lacks some programs.
fn shells() -> impl Iterator<Item = Sample> {
    let lacking = "stat() { false; }; env() { [ $# = 0 ] && command env; }\n";
    let kinds = [
        ("sh", ""),
        ("busybox sh", ""),
        ("bash --posix", ""),
        ("sh", lacking),
    ];
    kinds.into_iter().filter_map(|(line, setup)| {
        let (folder, mut words) = (tempfile::tempdir().unwrap(), line.split(' '));
        let mut command = Command::new(words.next()?);
        command
            .args(words)
            .arg("-s")
            .env("BRINE_DIR", folder.path())
            .env("work", "a\nb");
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .ok()?;
        let (from, mut to) = (child.stdout.take()?, child.stdin.take()?);
        to.write_all(setup.as_bytes()).unwrap();
        let shell = Shell::greet(from, to, |_| {}).unwrap();
        Some(Sample {
            shell,
            child,
            folder,
        })
    })
}

fn run(machine: &dyn Machine, words: &[&str], streams: Streams) -> Result<Ended> {
    let mut environment = machine.environment();
    environment.extend(
        [("wrapper", "it's\n$HOME"), ("odd-name", "1")]
            .map(|(name, value)| (name.into(), value.into())),
    );
    machine.run(Launch {
        program: words[0].as_ref(),
        arguments: &Vec::from_iter(words[1..].iter().map(OsString::from)),
        environment,
        cwd: Path::new("/"),
        identity: None,
        umask: Some(0o027),
        streams: &streams,
    })
}

/// All below a folder, as the system calls see it.
fn survey(top: &Path) -> Vec<String> {
    let row = |(path, _): (PathBuf, Kind)| {
        let found = Native.describe(&path, false).unwrap();
        let content = found.is_file().then(|| std::fs::read(&path).ok());
        format!(
            "{:?} {:o} {content:?} {:?}",
            path.strip_prefix(top),
            found.mode(),
            path.read_link().ok()
        )
    };
    walk::descendants(top, false)
        .unwrap()
        .into_iter()
        .map(row)
        .collect()
}

#[test]
fn any_changes_leave_what_the_system_calls_leave() {
    let names = ["a", "-b c", "it's\n$(x)*", "a/.é", "a/\\", "-b c/a"];
    for (seed, sample) in shells().enumerate() {
        let tops = ["own", "far"].map(|name| sample.folder.path().join(name));
        tops.iter()
            .for_each(|top| std::fs::create_dir(top).unwrap());
        let mut random = fastrand::Rng::with_seed(seed as u64);
        for _ in 0..120 {
            let ([name, other], step) = (
                [(); 2].map(|()| random.choice(names).unwrap()),
                random.u8(..12),
            );
            let bytes = Vec::from_iter((0..random.u8(..20)).map(|_| random.u8(..)));
            let act = |machine: &dyn Machine, top: &Path| {
                let (path, second) = (top.join(name), top.join(other));
                let kind = |path| machine.describe(path, false).ok().map(|it| it.mode() >> 12);
                let done = match step {
                    0 | 1 => machine.change(&path, Change::MakeFolder { mode: 0o750 }),
                    2 => machine
                        .create(&path, 0o640)
                        .and_then(|mut file| file.write_all(&bytes).and(file.flush())),
                    3 => machine.change(&path, Change::LinkTo(other.as_ref())),
                    4 if name != other => machine.change(&path, Change::RenameTo(&second)),
                    5 => machine.change(&path, Change::RemoveFile),
                    6 => machine.change(&path, Change::RemoveEmptyFolder),
                    7 => machine.change(&path, Change::Mode(0o2775)),
                    8 => machine.change(
                        &path,
                        Change::Write {
                            offset: Some(3),
                            bytes: &bytes,
                        },
                    ),
                    9 => machine.change(&path, Change::Truncate(5)),
                    _ => machine.draft(path.parent().unwrap()).and_then(|mut draft| {
                        draft.write_all(&bytes)?;
                        let replaces = machine.describe(&path, true).is_ok_and(|it| it.is_file());
                        draft
                            .install(&path, replaces, Attributes::mode(0o604))
                            .map(drop)
                            .map_err(io::Error::other)
                    }),
                };
                let read = machine
                    .open(&path)
                    .and_then(|file| file.bytes().collect::<io::Result<Vec<_>>>());
                let listed = machine.list(&path).map(|entries| entries.len());
                let [read, listed] = [
                    read.map(|it| format!("{it:?}")),
                    listed.map(|it| it.to_string()),
                ]
                .map(|it| it.map_err(|error| error.kind()));
                (
                    done.is_ok(),
                    kind(&path),
                    read,
                    listed,
                    machine.read_link(&path).ok(),
                    survey(top),
                )
            };
            assert_eq!(
                act(&sample.shell, &tops[1]),
                act(&Native, &tops[0]),
                "shell {seed}, step {step}: {name:?} {other:?}"
            );
        }
    }
}

#[test]
fn a_large_file_of_any_bytes_goes_there_and_back_with_its_times() {
    let mut content = vec![b'a'; (4 << 20) + 50_000];
    fastrand::Rng::with_seed(1).fill(&mut content[(4 << 20) - 50_000..]);
    for Sample { shell, folder, .. } in shells().collect::<Vec<_>>().iter() {
        let path = folder.path().join("large");
        let mut draft = shell.draft(folder.path()).unwrap();
        draft.write_all(&content).unwrap();
        draft
            .install(&path, false, Attributes::mode(0o600))
            .unwrap();
        let mut back = Vec::new();
        shell.open(&path).unwrap().read_to_end(&mut back).unwrap();
        assert!(back == content && std::fs::read(&path).unwrap() == content);
        assert_eq!(
            shell.digest(Algorithm::Sha256, &path).unwrap(),
            Algorithm::Sha256.of_bytes(&content)
        );
        shell
            .change(
                &path,
                Change::Times {
                    accessed: Some(7),
                    modified: Some(1_234_567_890),
                },
            )
            .unwrap();
        let facts = |it: Metadata| (it.mtime(), it.len(), it.ino(), it.uid(), it.mode());
        let far = facts(shell.describe(&path, true).unwrap());
        assert_eq!(
            (far, far.0),
            (facts(Native.describe(&path, true).unwrap()), 1_234_567_890)
        );
    }
}

#[test]
fn a_command_ends_as_it_does_under_a_thin() {
    let fed = Streams {
        stdin: Some(b"\0-n\\c\n".repeat(20_000)),
        ..Streams::default()
    };
    let merged = Streams {
        merge_stderr: true,
        ..Streams::default()
    };
    let hurried = Streams {
        timeout: Some(Duration::from_millis(300)),
        ..Streams::default()
    };
    for sample in shells() {
        for (words, streams) in [
            (
                &[
                    "sh",
                    "-c",
                    "echo a; echo b >/dev/stdout; printf c >&2; umask; pwd; exit 130",
                ][..],
                &Streams::default(),
            ),
            (
                &["printenv", "wrapper", "odd-name", "work"],
                &Streams::default(),
            ),
            (&["cat"], &fed),
            (&["sh", "-c", "echo a; echo b >&2; kill -9 $$"], &merged),
            (&["sh", "-c", "sleep 600 & sleep 600"], &hurried),
            (&["sh", "-c", "sleep 5 & echo started"], &Streams::default()),
            (&["no-such-program"], &Streams::default()),
            (&["/etc/passwd"], &Streams::default()),
        ] {
            let [far, own] = [&sample.shell as &dyn Machine, &Native].map(|machine| {
                let ended = run(machine, words, streams.clone()).map_err(|error| error.to_string());
                ended.map(|it| (it.retcode, it.stdout, it.stderr, it.timed_out))
            });
            assert_eq!(far, own, "{words:?}");
        }
    }
}

#[test]
fn a_dialogue_goes_line_by_line_until_its_program_ends() {
    for sample in shells() {
        let program = sample.folder.path().join("program");
        let script = "read -r a; echo \"1 $a\"; read -r b; echo \"2 $b\"; read -r c";
        std::fs::write(&program, script).unwrap();
        let mut dialogue = sample
            .shell
            .converse("sh".as_ref(), &[program.as_ref()])
            .unwrap();
        let answers = ["it's\n", "\\n\n", "end\n"].map(|line| dialogue.exchange(line).unwrap());
        assert_eq!(answers, ["1 it's\n", "2 \\n\n", ""]);
    }
}

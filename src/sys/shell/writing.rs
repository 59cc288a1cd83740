//! Changing files, with the programs that every such host has.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::Shell;
use super::script::Script;
use crate::data::locked;
use crate::sys::draft::{self, Temporary};
use crate::sys::files::Attributes;
use crate::sys::machine::{self, Change, Installed};
use crate::sys::metadata::Metadata;
use crate::sys::os;
use crate::sys::write::cannot;

/// For one request.
const BATCH: usize = 1 << 20;

fn chown(uid: Option<u32>, gid: Option<u32>, flag: &str) -> Script {
    Script::new(&match (uid, gid) {
        (Some(uid), Some(gid)) => format!("chown {flag} {uid}:{gid}"),
        (Some(uid), None) => format!("chown {flag} {uid}"),
        (None, Some(gid)) => format!("chgrp {flag} {gid}"),
        (None, None) => "must_exist".into(),
    })
}

/// With fewer digits, GNU's would keep the set-ID bits of a folder.
fn chmod(mode: u32) -> Script {
    Script::new(&format!("chmod {:05o}", mode & 0o7777))
}

fn touch(flag: &str, time: Option<i64>, path: &Path) -> io::Result<Script> {
    let time = time
        .map(jiff::Timestamp::from_second)
        .transpose()
        .map_err(io::Error::other)?;
    let time = time.map(|time| time.strftime("-t %Y%m%d%H%M.%S").to_string());
    Ok(Script::new("&& TZ=UTC0 touch -c")
        .code(flag)
        .code(time.unwrap_or_default())
        .path(path))
}

impl Shell {
    pub(super) fn act(&self, script: Script) -> io::Result<Vec<u8>> {
        let answer = self.channel.ask(script);
        locked(&self.memory).clear();
        answer
    }

    /// A subshell in which what is made gets no more than this mode.
    fn masked(&self, mode: u32) -> Script {
        Script::new(&format!("(umask {:03o} &&", !mode & 0o777 | self.umask))
    }

    pub(super) fn make(&self, path: &Path, change: Change) -> io::Result<()> {
        let on_existing =
            |script: Script| Script::new("must_exist").path(path).code("&&").then(script);
        let where_free = |code| Script::new("must_be_free").path(path).code("&&").code(code);
        let script = match change {
            Change::MakeFolder { mode } => {
                self.masked(mode).code("exec mkdir").path(path).code(")")
            }
            Change::RemoveFile => on_existing(Script::new("rm -f").path(path)),
            Change::RemoveEmptyFolder => Script::new("rmdir").path(path),
            Change::RemoveTree => on_existing(Script::new("rm -rf").path(path)),
            Change::RenameTo(other) => {
                // `mv` would copy, and could stop halfway.
                let device = |path: &Path| {
                    self.stat(&os::absolute(path)?.with_file_name(""), true)
                        .map(|it| it.dev())
                };
                if path.parent() != other.parent() && device(path)? != device(other)? {
                    return Err(io::Error::from_raw_os_error(libc::EXDEV));
                }
                Script::new("rename").path(path).path(other)
            }
            Change::LinkTo(target) => where_free("ln -s --").word(target).path(path),
            Change::HardLinkTo(target) => where_free("ln").path(target).path(path),
            Change::Owner { uid, gid, follow } => {
                chown(uid, gid, if follow { "" } else { "-h" }).path(path)
            }
            Change::Mode(mode) => chmod(mode).path(path),
            Change::Times { accessed, modified } if accessed == modified => {
                on_existing(Script::new("true").then(touch("", modified, path)?))
            }
            // A `touch` that cannot tell the two apart leaves both at the second.
            Change::Times { accessed, modified } => on_existing(
                Script::new("true")
                    .then(touch("-a", accessed, path)?)
                    .then(touch("-m", modified, path)?),
            ),
            Change::Truncate(length) => {
                on_existing(Script::new(&format!("dd bs=1 seek={length} of=")).quoted(path))
            }
            Change::Write { offset, bytes } => {
                let bytes = Script::default().emit(bytes);
                on_existing(match offset {
                    Some(offset) => bytes
                        .code(format!("| dd bs=1 seek={offset} conv=notrunc of="))
                        .quoted(path),
                    None => bytes.code(">").path(path),
                })
            }
        };
        self.act(script).map(drop)
    }

    pub(super) fn new_file(self: &Arc<Self>, path: &Path, mode: u32) -> io::Result<Box<dyn Write>> {
        let create = Script::new("must_be_free")
            .path(path)
            .code("&&")
            .then(self.masked(mode));
        self.act(create.code("set -C && true >").path(path).code(")"))?;
        let around = [Script::default(), Script::new(">>").path(path)];
        Ok(Box::new(Appender::new(self, around)))
    }
}

struct Appender {
    shell: Arc<Shell>,
    /// What stands before the command that prints, and after it.
    around: [Script; 2],
    size: u64,
}

impl Appender {
    fn new(shell: &Arc<Shell>, around: [Script; 2]) -> BufWriter<Appender> {
        BufWriter::with_capacity(
            BATCH,
            Appender {
                shell: shell.clone(),
                around,
                size: 0,
            },
        )
    }
}

impl Write for Appender {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let ([before, after], batch) = (self.around.clone(), &bytes[..bytes.len().min(BATCH)]);
        self.shell.act(before.emit(batch).then(after))?;
        self.size += batch.len() as u64;
        Ok(batch.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// See `begin_draft` in the prelude.
pub struct Draft {
    file: BufWriter<Appender>,
    folder: Temporary,
}

fn within(folder: &Path) -> Script {
    Script::new("(enter_draft").path(folder).code("&&")
}

impl Draft {
    pub fn new(shell: &Arc<Shell>, parent: &Path) -> io::Result<Draft> {
        let begin = |folder: &Path| shell.act(Script::new("begin_draft").path(folder));
        let (folder, _) = Temporary::make_with(parent, &draft::name, begin)?;
        let file = Appender::new(shell, [within(folder.path()), Script::new(r#">>"$mark")"#)]);
        Ok(Draft { file, folder })
    }

    fn shell(&self) -> &Shell {
        &self.file.get_ref().shell
    }

    fn dress(
        &mut self,
        replaced: Option<&Path>,
        Attributes { uid, gid, mode }: Attributes,
    ) -> Result<()> {
        // Not every shell tells of a write that has failed.
        let (found, size) = (machine::Draft::metadata(self)?, self.file.get_ref().size);
        ensure!(
            found.len() == size,
            "only {} of its {size} bytes were written",
            found.len()
        );
        let mut steps =
            Vec::from_iter(replaced.map(|old| Script::new("copy_attributes").path(old)));
        // That also takes away the capabilities that were copied.
        if replaced.is_some()
            || (uid.unwrap_or(found.uid()), gid.unwrap_or(found.gid()))
                != (found.uid(), found.gid())
        {
            steps.push(chown(uid, gid, "").code(r#""./$mark""#));
        }
        steps.extend(mode.map(|mode| chmod(mode).code(r#""$mark""#)));
        steps.extend(replaced.map(|_| Script::new(r#"{ works sync "$mark" || sync; }"#)));
        let script = steps
            .into_iter()
            .fold(within(self.folder.path()), |script, step| {
                script.then(step).code("&&")
            });
        Ok(self.shell().act(script.code("true)")).map(drop)?)
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl machine::Draft for Draft {
    fn metadata(&mut self) -> io::Result<Metadata> {
        self.flush()?;
        self.shell()
            .stat(&self.folder.path().join(&self.shell().mark), false)
    }

    fn install(
        mut self: Box<Self>,
        path: &Path,
        replaces: bool,
        attributes: Attributes,
    ) -> Result<Installed> {
        let whole: PathBuf = os::absolute(path)?;
        self.dress(replaces.then_some(&whole), attributes)
            .with_context(|| cannot("write", path))?;
        let finish = |verb| {
            self.shell()
                .act(within(self.folder.path()).code(verb).path(&whole).code(")"))
        };
        match finish(r#"rename "./$mark""#) {
            Err(error) if error.kind() == ErrorKind::ResourceBusy => finish("pour")
                .map(|_| Installed::PouredIn)
                .with_context(|| cannot("write", path)),
            renamed => renamed
                .map(|_| Installed::Renamed)
                .with_context(|| cannot("replace", path)),
        }
    }
}

//! The messages. Either side may have several requests open; a reply carries the number of its
//! request.
//!
//! A job is `Begin`, then any number of `Call`s and `Run`s, none of which has to wait for another.
//! Another `Begin` starts the next job, which sees nothing of the last. The thin ends when its
//! input does.

use serde::{Deserialize, Serialize};

use super::StateRun;
use crate::data::{Arguments, Map, Value};

#[derive(Debug, Serialize, Deserialize)]
pub enum ToThin {
    Begin(Job),
    /// Answered by `Returned`, with the quick grains. Slow ones take a `grains.item` call.
    Greet(u32),
    /// Answered by `Returned`.
    Call(u32, Call),
    /// Answered by `StateStarted` and `StateEnded` for each state, then `Returned`. That holds
    /// `None` if all states had their turn (the results are the return), else a list of errors or
    /// the reason why the run stopped.
    Run(u32, Box<StateRun>),
    /// Makes these the beacons that run, by name. Answered by `Returned` once they are armed. They
    /// report through `Ask::Call`.
    Beacons(u32, Map),
    /// Part of the file that an `Ask::Read` wants. The thin stops reading while its disk is behind.
    Bytes(u32, #[serde(with = "serde_bytes")] Vec<u8>),
    /// Ends an `Ask`. The error is a refusal, for the user to read.
    Answer(u32, Result<Answer, String>),
    /// Let the running state end and start no other, until the next `Begin`.
    Cancel,
    /// The thin sends one back.
    Heartbeat,
    /// Ends the thin, as the end of its input does. A terminal has no other way to say so.
    Bye,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum FromThin {
    Ask(u32, Ask),
    StateStarted {
        run: u32,
        id: String,
        function: String,
        total: u32,
    },
    /// `result` is Salt's dict for one state: `name`, `result`, `comment`, `changes`, `__run_num__`
    /// and so on.
    StateEnded {
        run: u32,
        tag: String,
        result: Map,
    },
    Returned(u32, Return),
    Log(Level, String),
    Heartbeat,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    /// The roster's name for the host.
    pub id: String,
    /// What templates and `config.get` see as `opts`. Never the master's own options.
    pub opts: Map,
    /// From the roster; they override the host's.
    pub grains: Map,
    pub umask: Option<u32>,
    /// The thin takes the link for lost after this many seconds without a frame while it has work.
    /// 0: never.
    pub patience: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Call {
    pub function: String,
    pub arguments: Arguments,
    pub saltenv: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Return {
    /// The function's value, or the message of the error that it raised.
    pub value: Result<Value, String>,
    /// 0 for success. A value can come with a failure: the output of a command that exited 3, say.
    pub retcode: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Level {
    Debug,
    Info,
    Warning,
    Error,
}

/// A `salt://` file or folder, by its path below the roots.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileRef {
    pub saltenv: String,
    pub path: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Ask {
    /// → `Answer::Value`, a map. A `Run` brings its own.
    Pillar,
    /// → `Answer::Info`
    Info(FileRef),
    /// → `Answer::Value`: the SHA-256 in hex.
    Hash(FileRef),
    /// → `Bytes`, then `Answer::Done`
    Read(FileRef),
    /// → `Answer::Listing` of all below a folder.
    List(FileRef),
    /// → `Answer::Value`: a function that only the controller can compute, such as `mine.get` or
    /// `cp.list_states`.
    Call(Call),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Answer {
    Done,
    Value(Value),
    /// `None`: no such file.
    Info(Option<FileInfo>),
    Listing(Listing),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileInfo {
    pub size: u64,
    pub mode: u32,
    /// In hex. May be left out for a large file: the thin asks only if its own copy has the same
    /// size.
    pub sha256: Option<String>,
}

/// Paths are whole ones, from the roots, and sorted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Listing {
    /// Links to files are here too, as the files that they point to.
    pub files: Vec<(String, FileInfo)>,
    pub folders: Vec<String>,
    /// Each link, with its target as written.
    pub links: Vec<(String, String)>,
}

/// A file that the low state names, sent with it to save a round trip.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileAhead {
    pub file: FileRef,
    /// `None`: no such file.
    pub info: Option<FileInfo>,
    /// Only for a small file.
    #[serde(with = "serde_bytes")]
    pub content: Option<Vec<u8>>,
}

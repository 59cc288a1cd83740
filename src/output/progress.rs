//! What is running, shown on standard error when that is a terminal.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::data::terminal::escape;

/// The most hosts that get a line each.
const LINES: usize = 10;
const REFRESH: Duration = Duration::from_millis(100);

/// There is one terminal, and all that writes to it must first clear the display.
static DISPLAY: LazyLock<ProgressBar> = LazyLock::new(ProgressBar::hidden);
static BOARD: LazyLock<Mutex<Board>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct Board {
    total: usize,
    done: usize,
    failed: usize,
    /// What each running host is doing.
    running: BTreeMap<String, String>,
}

impl Board {
    fn text(&self, columns: usize) -> String {
        let Self {
            total,
            done,
            failed,
            running,
        } = self;
        let mut text = format!(
            "{done}/{total} done, {failed} failed, {} running",
            running.len()
        );
        for (host, doing) in running.iter().take(LINES) {
            let line = escape(&format!("  {host}: {doing}")).replace(['\n', '\t'], " ");
            text.extend([
                "\n",
                &console::truncate_str(&line, columns.saturating_sub(1), "…"),
            ]);
        }
        if running.len() > LINES {
            text += &format!("\n  and {} more", running.len() - LINES);
        }
        text
    }
}

/// A job that ends within the first refresh never draws anything.
pub fn start() {
    if !std::io::stderr().is_terminal() {
        return;
    }
    DISPLAY.set_style(
        ProgressStyle::with_template("{spinner} {elapsed} {msg}").expect("the template is valid"),
    );
    std::thread::spawn(|| {
        std::thread::sleep(REFRESH);
        DISPLAY.set_draw_target(ProgressDrawTarget::stderr());
        while !DISPLAY.is_finished() {
            let text = BOARD
                .lock()
                .unwrap()
                .text(console::Term::stderr().size().1.into());
            DISPLAY.set_message(text);
            DISPLAY.tick();
            std::thread::sleep(REFRESH);
        }
    });
}

pub fn expect(hosts: usize) {
    BOARD.lock().unwrap().total += hosts;
}

pub fn doing(host: &str, what: &str) {
    let shown = crate::secrets::job_mask().text(what);
    BOARD.lock().unwrap().running.insert(host.to_owned(), shown);
}

pub fn idle(host: &str) {
    BOARD.lock().unwrap().running.remove(host);
}

pub fn done(has_failed: bool) {
    let mut board = BOARD.lock().unwrap();
    board.done += 1;
    board.failed += usize::from(has_failed);
}

pub fn stop() {
    DISPLAY.finish_and_clear();
}

/// Runs `write` with the display cleared away.
pub fn aside<T>(write: impl FnOnce() -> T) -> T {
    DISPLAY.suspend(write)
}

//! One login to a device: a line is typed, and its answer is read up to the next prompt.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::dialect::{Dialect, Patterns};
use super::screen::Screen;
use crate::ssh::{Output, Remote};

const LARGEST_ANSWER: usize = 16 << 20;
/// A line editor may scroll the start of a long line out of sight.
const ECHOED_TAIL: usize = 8;

pub struct Terminal {
    remote: Remote,
    dialect: Arc<Dialect>,
    patience: Duration,
    prompt: String,
}

/// The part of a typed line that must come back before its answer begins.
struct Echo {
    awaited: String,
    heard: String,
}

impl Echo {
    fn of(line: &str) -> Echo {
        let tail = line.rsplit(|c: char| !c.is_ascii()).next().unwrap_or("");
        let tail = tail.replace(' ', "");
        Echo {
            awaited: tail[tail.len().saturating_sub(ECHOED_TAIL)..].to_owned(),
            heard: String::new(),
        }
    }

    /// The device may have wrapped the line anywhere.
    fn ends_in(&mut self, line: &str) -> bool {
        self.heard
            .extend(line.chars().filter(char::is_ascii_graphic));
        let is_whole = self.heard.contains(&self.awaited);
        let older = self.heard.len().saturating_sub(ECHOED_TAIL);
        self.heard.drain(..older);
        is_whole
    }
}

impl Terminal {
    pub async fn open(
        remote: Remote,
        dialect: Arc<Dialect>,
        patience: Duration,
        secret: Option<&str>,
    ) -> Result<Terminal> {
        let mut terminal = Terminal {
            remote,
            dialect: dialect.clone(),
            patience,
            prompt: String::new(),
        };
        let greeting = terminal.exchange(Vec::new(), None, None).await;
        greeting.context("after the login")?;
        terminal.enable(secret).await?;
        for line in &dialect.setup {
            let answer = terminal.enter(line).await?;
            ensure!(
                !dialect.errors.matches_a_line_of(&answer),
                "the device rejected `{line}` of its dialect's `setup`: {answer}"
            );
        }
        Ok(terminal)
    }

    async fn enable(&mut self, secret: Option<&str>) -> Result<()> {
        let dialect = self.dialect.clone();
        let Some(enable) = (dialect.enable.as_ref()).filter(|it| it.when.matches(&self.prompt))
        else {
            return Ok(());
        };
        let (line, question) = (&enable.send, Some(&enable.question));
        self.exchange(dialect.keystrokes(line)?, Some(Echo::of(line)), question)
            .await?;
        if enable.question.matches(&self.prompt) {
            let secret =
                secret.context("the device asks for a password to enable; set `secret`")?;
            ensure!(
                !secret.contains(char::is_control),
                "`secret` has a control character"
            );
            self.prompt.clear();
            self.exchange(format!("{secret}\n").into_bytes(), None, question)
                .await?;
        }
        ensure!(
            !enable.question.matches(&self.prompt) && !enable.when.matches(&self.prompt),
            "the device refused `{line}`; check `secret`"
        );
        Ok(())
    }

    /// Empty outside configuration mode.
    pub fn mode(&self) -> &str {
        let found = self.dialect.prompt.find(&self.prompt);
        (found.and_then(|it| it.name("mode"))).map_or("", |mode| mode.as_str())
    }

    /// After an error, nothing is known of where the terminal stands.
    pub async fn enter(&mut self, line: &str) -> Result<String> {
        let keys = self.dialect.keystrokes(line)?;
        let answer = self.exchange(keys, Some(Echo::of(line)), None).await;
        answer
            .map_err(|error| anyhow!("the device did not finish its answer to:\n  {line}\n{error}"))
    }

    /// Only configuration can rename a device, so other output cannot pass for its prompt.
    fn is_prompt(&self, text: &str) -> bool {
        let name = self.prompt.trim_end_matches(|c: char| !c.is_alphanumeric());
        self.dialect.prompt.matches(text) && (!self.mode().is_empty() || text.starts_with(name))
    }

    async fn exchange(
        &mut self,
        keys: Vec<u8>,
        echo: Option<Echo>,
        question: Option<&Patterns>,
    ) -> Result<String> {
        let (mut screen, mut answer, patience) = (Screen::default(), String::new(), self.patience);
        let reading = async {
            if !keys.is_empty() {
                self.remote.input.send(keys).await.ok();
            }
            self.read(&mut screen, &mut answer, echo, question).await
        };
        let done = tokio::time::timeout(patience, reading).await;
        let done = done.unwrap_or_else(|_| {
            bail!("no prompt came within {patience:?}; check the dialect, or raise `timeout`")
        });
        let Err(error) = done else {
            return Ok(answer.trim_matches('\n').to_owned());
        };
        let last = Some(screen.prompt()).filter(|text| !text.is_empty());
        Err(match last.or(answer.trim_end().lines().last()) {
            Some(last) => anyhow!("{error}. It last printed: {last:.200}"),
            None => error,
        })
    }

    async fn read(
        &mut self,
        screen: &mut Screen,
        answer: &mut String,
        mut echo: Option<Echo>,
        question: Option<&Patterns>,
    ) -> Result<()> {
        let mut size = 0;
        loop {
            let bytes = match self.remote.next().await {
                Output::Stdout(bytes) | Output::Stderr(bytes) => bytes,
                Output::End(Ok(status)) => bail!("the session ended with status {status}"),
                Output::End(Err(reason)) => bail!(reason),
            };
            size += bytes.len();
            ensure!(
                size <= LARGEST_ANSWER,
                "it printed more than {} MiB",
                LARGEST_ANSWER >> 20
            );
            screen.show(&bytes);
            for line in screen.take_finished_lines().split_inclusive('\n') {
                match echo.as_mut().map(|echo| echo.ends_in(line)) {
                    None => answer.push_str(line),
                    Some(true) => echo = None,
                    Some(false) => {}
                }
            }
            let text = screen.prompt();
            if echo.is_some() {
                continue;
            } else if self.is_prompt(text) || question.is_some_and(|it| it.matches(text)) {
                self.prompt = text.to_owned();
                return Ok(());
            }
            let keys = [(&self.dialect.pager, b' '), (&self.dialect.pager_end, b'q')];
            if let Some((_, key)) = keys.iter().find(|(pause, _)| pause.matches(text)) {
                screen.clear_line();
                self.remote.input.send(vec![*key]).await.ok();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Value;
    use crate::device::dialect::{Enable, frr};

    /// Prints the first text, and each further one when it is sent something. Returns the answer to
    /// `line`, and all that was typed.
    fn talk(mut dialect: Dialect, script: &[&str], line: &str) -> (Result<String>, String) {
        dialect.setup.clear();
        let script = Vec::from_iter(script.iter().map(|text| text.as_bytes().to_vec()));
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .build();
        runtime.unwrap().block_on(async {
            let (remote, mut typed, printed) = Remote::new();
            let device = tokio::spawn(async move {
                let mut keys = Vec::new();
                for text in script {
                    for byte in text {
                        printed.send(Output::Stdout(vec![byte])).await.ok();
                    }
                    keys.extend(typed.recv().await.unwrap_or_default());
                }
                String::from_utf8(keys).unwrap()
            });
            let answer = async {
                let patience = Duration::from_secs(1);
                let opening = Terminal::open(remote, dialect.into(), patience, Some("word"));
                opening.await?.enter(line).await
            };
            (answer.await, device.await.unwrap())
        })
    }

    #[test]
    fn pages_are_turned_and_text_like_a_prompt_is_text() {
        let script = [
            "Hello\r\nr1# ",
            "a log line\r\nshow it\r\nother# one\r\n--More--",
            "\r        \rtwo\r\nr1# ",
        ];
        let (answer, typed) = talk(frr(), &script, "show it");
        assert_eq!(answer.unwrap(), "other# one\ntwo");
        assert_eq!(typed, "show it\n ");
    }

    #[test]
    fn a_question_from_the_device_ends_the_wait_and_is_shown() {
        let (answer, typed) = talk(frr(), &["r1# ", "reload\r\nProceed? [confirm]"], "reload");
        let error = format!("{:#}", answer.unwrap_err());
        assert!(error.contains("no prompt came within 1s") && error.ends_with("[confirm]"));
        assert_eq!(typed, "reload\n");
    }

    #[test]
    fn the_secret_is_typed_only_when_it_is_asked_for() {
        let dialect = || {
            let pattern = |text| Patterns::try_from(Value::from(text)).unwrap();
            let mut dialect = frr();
            dialect.enable = Some(Enable {
                when: pattern("> $"),
                send: "enable".into(),
                question: pattern("^Password: $"),
            });
            dialect
        };
        let asks = ["r1> ", "enable\r\nPassword: ", "\r\nr1# ", "x\r\ny\r\nr1# "];
        let (answer, typed) = talk(dialect(), &asks, "x");
        assert_eq!((&*answer.unwrap(), &*typed), ("y", "enable\nword\nx\n"));
        let (_, typed) = talk(dialect(), &["r1> ", "enable\r\nr1# ", asks[3]], "x");
        assert_eq!(typed, "enable\nx\n");
        let (answer, typed) = talk(dialect(), &[asks[0], asks[1], "\r\nPassword: "], "x");
        assert!(answer.unwrap_err().to_string().contains("check `secret`"));
        assert_eq!(typed, "enable\nword\n");
    }
}

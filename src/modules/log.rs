//! Messages for the operator's log.

use crate::runtime::prelude::*;
use crate::wire::Level;

exec! {
    /// Log a message that only `-l debug` shows.
    "log.debug" | "log.trace" strict => debug(Message {
        /// The message.
        message: Value,
    }),
    /// Log a message that `-l info` shows.
    "log.info" strict => info(Message),
    /// Log a warning.
    "log.warning" strict => warning(Message),
    /// Log an error. The run goes on.
    "log.error" | "log.critical" | "log.exception" strict => error(Message),
}

impl Message {
    fn log(self, level: Level, scope: &Scope) -> Result<bool> {
        scope.log(level, self.message.to_string());
        Ok(true)
    }
}

fn debug(message: Message, scope: &Scope) -> Result<bool> {
    message.log(Level::Debug, scope)
}

fn info(message: Message, scope: &Scope) -> Result<bool> {
    message.log(Level::Info, scope)
}

fn warning(message: Message, scope: &Scope) -> Result<bool> {
    message.log(Level::Warning, scope)
}

fn error(message: Message, scope: &Scope) -> Result<bool> {
    message.log(Level::Error, scope)
}

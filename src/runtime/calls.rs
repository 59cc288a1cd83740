//! Calling execution functions by name.

use anyhow::{Result, anyhow};

use super::host::{Host, Invocation, Live};
use super::{INERT, Scope, python, registry};
use crate::data::{Arguments, Value, locked};
use crate::function::Binder;
use crate::template::Unavailable;
use crate::wire::{Call, Return};

/// Salt's exit status for a function that it lacks.
const NOT_AVAILABLE: i32 = 255;

impl Live {
    pub fn call(&self, function: &str, arguments: Arguments) -> Result<Value> {
        Scope::call(self, function, arguments)
    }

    /// Like `call`, with the function's exit status.
    pub fn call_for_return(&self, function: &str, arguments: Arguments) -> Result<Return> {
        Scope::call_for_return(self, function, arguments)
    }
}

impl Scope {
    pub fn has_function(&self, name: &str) -> bool {
        python::find_exec(self, name).is_ok()
    }

    /// Calls a function that only reads.
    pub fn consult(&self, function: &str, arguments: Arguments) -> Result<Value> {
        let changes_host =
            registry::find_exec(function).is_some_and(|entry| entry.body.changes_host);
        anyhow::ensure!(!changes_host, "{function} may change the host");
        self.call(function, arguments)
    }

    /// For a function that mostly needs no host: where it does, and the host is another machine,
    /// the whole call goes there.
    pub fn on_host(
        &self,
        function: &str,
        arguments: Arguments,
        read: impl FnOnce(&Host) -> Result<Value>,
    ) -> Result<Value> {
        let has_none = self.opts().is_set(INERT) || self.is_for_device();
        anyhow::ensure!(!has_none, "{function} needs a machine");
        let Some(remote) = self.remote() else {
            return read(&Live::new(self.clone()));
        };
        let call = Call {
            function: function.into(),
            arguments,
            saltenv: Some(self.saltenv().into()),
        };
        remote.call(call)?.value.map_err(|message| anyhow!(message))
    }

    /// For the user's own code: a template, a guard, a slot or Python. As in Salt, those may call
    /// anything, even in a dry run.
    pub(super) fn call(&self, function: &str, arguments: Arguments) -> Result<Value> {
        let Return { value, retcode } = self.call_for_return(function, arguments)?;
        value.map_err(|message| match retcode {
            NOT_AVAILABLE if message.starts_with('\'') => Unavailable(message).into(),
            _ => anyhow!(message),
        })
    }

    /// Like `call`, with the function's exit status. Fails only if the host cannot be asked.
    pub(super) fn call_for_return(&self, function: &str, arguments: Arguments) -> Result<Return> {
        let failure = |error: anyhow::Error| {
            let is_lacking = error.is::<Unavailable>();
            let made_up = is_lacking.then(|| self.make_up(super::Lack::Function(function)));
            Ok(match made_up.flatten() {
                Some(value) => Return {
                    value: Ok(value),
                    retcode: 0,
                },
                None => Return {
                    retcode: if is_lacking { NOT_AVAILABLE } else { 1 },
                    value: Err(format!("{error:#}")),
                },
            })
        };
        if let Err(refusal) = super::restrictions::permit_function(self.opts(), function) {
            return failure(refusal);
        }
        let needs_host = python::may_have(self.opts(), "function", function)
            || registry::find_exec(function).is_none_or(|entry| entry.body.needs_host);
        anyhow::ensure!(
            !(needs_host && self.opts().is_set(INERT)),
            "{function} needs a machine"
        );
        if let Some(remote) = self.remote().filter(|_| needs_host) {
            return remote.call(Call {
                function: function.into(),
                arguments,
                saltenv: Some(self.saltenv().into()),
            });
        }
        // Such as `file.join`, which would be computed here by Unix's rules.
        #[cfg(feature = "controller")]
        if self.remote().is_some()
            && super::windows::is_meant_by(&*self.grains()?)
            && let Err(refusal) = super::windows::permit("function", function)
        {
            return failure(refusal);
        }
        let entry = match python::find_exec(self, function) {
            Ok(entry) => entry,
            Err(error) => return failure(error),
        };
        let mut invocation = self.invocation.nested();
        if let Some(sight) = invocation
            .sight
            .as_mut()
            .filter(|_| entry.body.changes_host)
        {
            sight.foreseen = None;
        }
        let live = Live::new(self.with_invocation(invocation));
        let mut binder = Binder::new(function, arguments, |keyword| keyword.starts_with("__pub_"));
        match (entry.body.run)(entry, &mut binder, &live) {
            Ok(value) => Ok(Return {
                value: Ok(value),
                retcode: locked(&live.invocation.progress).retcode,
            }),
            Err(error) => failure(error),
        }
    }

    /// For a beacon, and a reactor's `caller`. As in Salt, `cmd.run` then has no shell unless it is
    /// asked for.
    pub fn call_unprompted(&self, function: &str, arguments: Arguments) -> Return {
        self.call_for_return(function, arguments)
            .unwrap_or_else(|error| Return {
                value: Err(format!("{error:#}")),
                retcode: 1,
            })
    }

    /// Calls the function that the operator named. Salt also fails it for a dict with a false
    /// `result` or `success`.
    pub fn call_for_operator(&self, function: &str, arguments: Arguments) -> Return {
        let scope = self.with_invocation(Invocation {
            from_operator: true,
            ..self.invocation.nested()
        });
        let mut returned = scope.call_unprompted(function, arguments);
        let denies = |key| {
            returned
                .value
                .as_ref()
                .ok()
                .and_then(|value| value.get(key))
                == Some(&Value::Bool(false))
        };
        if returned.retcode == 0 && (denies("result") || denies("success")) {
            returned.retcode = 1;
        }
        returned
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_that_may_write_cannot_be_consulted() {
        let consult =
            |function| Live::for_tests().consult(function, vec![Value::from("true")].into());
        assert_eq!(consult("cmd.has_exec").unwrap(), Value::Bool(true));
        assert_eq!(
            consult("cmd.run").unwrap_err().to_string(),
            "cmd.run may change the host"
        );
    }
}

//! Every function that brine has. A declaration puts itself here; there is no list to keep.

use std::collections::HashMap;
use std::sync::LazyLock;

use anyhow::{Result, bail};

use super::host::{Host, Live};
use super::plan::Plan;
use super::scope::Scope;
use crate::data::{Map, Value};
use crate::function::{Binder, Field, Param, asks_for_dry_run, nearest};
use crate::wire::Level;

pub struct Function<Body> {
    /// Its name, then any aliases.
    pub names: &'static [&'static str],
    pub doc: &'static str,
    /// Whether Salt refuses keywords that the function does not know. If not, they get a warning.
    pub strict: bool,
    pub fields: &'static [Field],
    /// Where its fields leave Salt's order: how many positions agree, and the names of Salt's next
    /// ones. Later arguments must be given by name.
    pub positions: Option<(usize, &'static str)>,
    /// Says, in Salt's words, what the host lacks. Without this, a state that removes would succeed
    /// unseen.
    pub needs: Option<fn(&Host) -> Result<()>>,
    /// Judges the keywords as they were written, where to ignore one could do harm.
    pub screen: Option<Screen>,
    pub body: Body,
}

pub type Screen = fn(&'static [Field], &Map) -> Result<()>;

pub struct ExecBody {
    /// False if it needs only grains, pillar, options and `salt://`, so that the controller can
    /// compute it.
    pub needs_host: bool,
    /// True if it takes `Live`.
    pub changes_host: bool,
    pub run: fn(&Exec, &mut Binder, &Live) -> Result<Value>,
    /// Only binds the arguments, to find what is wrong with them.
    pub vet: fn(&Exec, &mut Binder) -> Result<()>,
}

pub type Exec = Function<ExecBody>;
pub type State = Function<fn(&StateEntry, &mut Binder, &Host) -> Result<Plan>>;
/// Breaks the cycle in the type of a state, whose body is given its own entry.
pub struct StateEntry(pub State);

inventory::collect!(Exec);
inventory::collect!(StateEntry);

static STATES: LazyLock<HashMap<&str, &StateEntry>> = LazyLock::new(|| {
    inventory::iter::<StateEntry>()
        .flat_map(|entry| entry.0.names.iter().map(move |name| (*name, entry)))
        .collect()
});

/// Most thins look up one function and end, sooner than an index would be built.
pub fn find_exec(name: &str) -> Option<&'static Exec> {
    inventory::iter::<Exec>().find(|entry| entry.names.contains(&name))
}

pub fn find_state(name: &str) -> Option<&'static StateEntry> {
    STATES.get(name).copied()
}

pub fn exec_names() -> Vec<&'static str> {
    sorted(
        inventory::iter::<Exec>()
            .flat_map(|entry| entry.names)
            .copied()
            .collect(),
    )
}

pub fn state_names() -> Vec<&'static str> {
    sorted(STATES.keys().copied().collect())
}

fn sorted(mut names: Vec<&'static str>) -> Vec<&'static str> {
    names.sort_unstable();
    names
}

/// Salt's sentence for a function that it lacks, and the nearest one that brine has.
pub fn not_available(name: &str, known: Vec<&'static str>) -> String {
    let hint = nearest(name, known).map(|near| format!(" Did you mean '{near}'?"));
    format!("'{name}' is not available.{}", hint.unwrap_or_default())
}

/// The controller vets a call; a thin is smaller without the code.
pub fn vet<T: Param>(entry: &Exec, binder: &mut Binder) -> Result<()> {
    if cfg!(feature = "controller") {
        entry.bind_as_salt::<T>(binder).map(drop)
    } else {
        Ok(())
    }
}

impl<Body> Function<Body> {
    /// The keywords that it has no field of their own for.
    pub fn undeclared(&self, keywords: &Map) -> Vec<String> {
        let fields = Field::flatten(self.fields);
        let is_declared = |keyword: &String| {
            fields
                .iter()
                .any(|field| field.prefix.is_empty() && field.name() == keyword)
        };
        keywords
            .keys()
            .map(Value::to_string)
            .filter(|keyword| !is_declared(keyword))
            .collect()
    }

    pub fn positional_names(&self) -> Vec<&'static str> {
        let plain = Field::flatten(self.fields)
            .into_iter()
            .take_while(|field| field.prefix.is_empty());
        let declared = plain.map(Field::name);
        match self.positions {
            Some((kept, next)) => declared.take(kept).chain(next.split_whitespace()).collect(),
            None => declared.collect(),
        }
    }

    /// Where there can be a template, other keywords are only its variables.
    pub fn reads_any_keyword(&self, keywords: &Map) -> bool {
        let fields = Field::flatten(self.fields);
        let lacks_template = |field: &&Field| {
            field.name() == "template" && field.default.is_none() && !keywords.is_set("template")
        };
        fields.iter().any(|field| field.prefix == "**") && !fields.iter().any(lacks_template)
    }

    pub fn screen(&self, keywords: &Map) -> Result<()> {
        let Some(screen) = self.screen else {
            return Ok(());
        };
        screen(self.fields, keywords).map_err(|error| error.context(self.names[0]))
    }

    fn bind_as_salt<T: Param>(&self, binder: &mut Binder) -> Result<T> {
        if let Some((declared, next)) = self.positions {
            binder.name_positions(declared, next)?;
        }
        binder.bind()
    }

    /// Fills the function's struct, and deals with the keywords that it has no field for.
    pub fn bind<T: Param>(&self, binder: &mut Binder, scope: &Scope) -> Result<T> {
        #[cfg(windows)]
        self.screen_for_windows(binder, scope)?;
        self.screen(binder.keywords())?;
        let bound = self.bind_as_salt(binder)?;
        self.judge_leftovers(binder, scope)?;
        Ok(bound)
    }

    #[cfg(windows)]
    fn screen_for_windows(&self, binder: &Binder, scope: &Scope) -> Result<()> {
        use super::windows::{named, permit_arguments};
        let umask = Value::from(scope.invocation.umask);
        let positional = self.positional_names().into_iter().zip(binder.positional());
        let given = positional
            .chain(named(binder.keywords()))
            .chain([("umask", &umask)]);
        permit_arguments(self.names[0], given)
    }

    fn judge_leftovers(&self, binder: &mut Binder, scope: &Scope) -> Result<()> {
        for (keyword, _) in binder.leftovers() {
            if self.strict {
                bail!(self.unknown_keyword(&keyword.to_string()));
            }
            self.pass_over(&keyword.to_string(), scope)?;
        }
        Ok(())
    }

    /// For a keyword that Salt ignores too. One that asks for a dry run must not be followed by a
    /// real one.
    pub fn pass_over(&self, keyword: &str, scope: &Scope) -> Result<()> {
        if asks_for_dry_run(keyword) {
            bail!(
                "{} takes no '{keyword}', so it was not run; for a dry run, give brine test=True",
                self.names[0]
            );
        }
        // Salt may read it there, as it does `win_owner`.
        if cfg!(windows) {
            bail!(self.unknown_keyword(keyword));
        }
        self.warn_of_unknown(keyword, scope);
        Ok(())
    }

    pub fn warn_of_unknown(&self, keyword: &str, scope: &Scope) {
        scope.log(
            Level::Warning,
            format!(
                "{} It is ignored, as in Salt.",
                self.unknown_keyword(keyword)
            ),
        );
    }

    pub fn unknown_keyword(&self, keyword: &str) -> String {
        let known = Field::flatten(self.fields).into_iter().map(Field::name);
        let hint = nearest(keyword, known).map(|near| format!(" Did you mean '{near}'?"));
        format!(
            "'{keyword}' is an invalid keyword argument for '{}'.{}",
            self.names[0],
            hint.unwrap_or_default()
        )
    }
}

impl Scope {
    /// For a state or function that takes any keyword but, as it is used here, reads none of these.
    pub fn pass_over(&self, function: &str, keywords: &Map) -> Result<()> {
        for keyword in keywords.keys().map(Value::to_string) {
            match (find_state(function), find_exec(function)) {
                (Some(state), _) => state.0.pass_over(&keyword, self)?,
                (None, Some(exec)) => exec.pass_over(&keyword, self)?,
                (None, None) => {}
            }
        }
        Ok(())
    }
}

/// What a function's second parameter lets it reach.
pub trait Reach {
    const NEEDS_HOST: bool = true;
    const CHANGES_HOST: bool = false;
}
impl Reach for Live {
    const CHANGES_HOST: bool = true;
}
impl Reach for Host {}
impl Reach for Scope {
    const NEEDS_HOST: bool = false;
}

pub const fn needs_host<A, M: Reach, R>(_: fn(A, &M) -> R) -> bool {
    M::NEEDS_HOST
}

pub const fn changes_host<A, M: Reach, R>(_: fn(A, &M) -> R) -> bool {
    M::CHANGES_HOST
}

/// Declares execution functions: `/// Doc`, then `"name" | "alias" strict => function(Struct {
/// fields })`.
///
/// `#[positions(KEPT, "NEXT NAMES")]` may follow the documentation: see `Function::positions`.
/// Aliases and `strict` are optional, and so are the fields if `arguments!` declares the struct.
/// The function is `fn(Struct, &Scope | &Host | &Live) -> Result<impl Into<Value>>`.
macro_rules! exec {
    ($($(#[doc = $doc:literal])* $(#[positions($kept:literal, $next:literal)])?
        $($name:literal)|+ $($strict:ident)? =>
        $function:ident($arguments:ident $({ $($fields:tt)* })?)),* $(,)?) => {$(
        $($crate::function::arguments! { pub struct $arguments { $($fields)* } })?
        inventory::submit! {
            $crate::runtime::registry::Exec {
                names: &[$($name),+],
                doc: $crate::function::prose(concat!($($doc),*)),
                strict: $crate::runtime::registry::exec!(@is $($strict)?),
                fields: <$arguments as $crate::function::Param>::FIELDS,
                positions: $crate::runtime::registry::exec!(@some $(($kept, $next))?),
                needs: None,
                screen: None,
                body: $crate::runtime::registry::ExecBody {
                    needs_host: $crate::runtime::registry::needs_host($function),
                    changes_host: $crate::runtime::registry::changes_host($function),
                    run: |entry, binder, live|
                        $function(entry.bind(binder, live)?, live).map(Into::into),
                    vet: $crate::runtime::registry::vet::<$arguments>,
                },
            }
        }
    )*};
    (@some) => { None };
    (@some $value:expr) => { Some($value) };
    (@is) => { false };
    (@is strict) => { true };
}
pub(crate) use exec;

/// Declares states, as `exec!` does. The function is `fn(Struct, &Host) -> Result<Plan>`.
///
/// `#[needs(CHECK)]` and `#[screen(CHECK)]` may follow the documentation: see `Function`.
/// A module's `mod_watch` is declared like any state. It gets the watching state's arguments, and
/// `sfun`.
macro_rules! state {
    ($($(#[doc = $doc:literal])* $(#[needs($needs:path)])? $(#[screen($screen:path)])?
        $($name:literal)|+ $($strict:ident)? =>
        $function:ident($arguments:ident $({ $($fields:tt)* })?)),* $(,)?) => {$(
        $($crate::function::arguments! { pub struct $arguments { $($fields)* } })?
        inventory::submit! {
            $crate::runtime::registry::StateEntry($crate::runtime::registry::State {
                names: &[$($name),+],
                doc: $crate::function::prose(concat!($($doc),*)),
                strict: $crate::runtime::registry::exec!(@is $($strict)?),
                fields: <$arguments as $crate::function::Param>::FIELDS,
                positions: None,
                needs: $crate::runtime::registry::exec!(@some $($needs)?),
                screen: $crate::runtime::registry::exec!(@some $($screen)?),
                body: |entry, binder, host| {
                    let given = entry.0.bind(binder, host).map_err(|error| host.located(error))?;
                    $function(given, host)
                },
            })
        }
    )*};
}
pub(crate) use state;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_is_declared_twice() {
        assert_eq!(
            exec_names().windows(2).find(|pair| pair[0] == pair[1]),
            None
        );
        assert_eq!(
            inventory::iter::<StateEntry>()
                .map(|entry| entry.0.names.len())
                .sum::<usize>(),
            STATES.len()
        );
    }

    #[test]
    fn positions_are_declared_only_where_the_fields_leave_salts_order() {
        for entry in inventory::iter::<Exec>() {
            let Some((declared, next)) = entry.positions else {
                continue;
            };
            let own = Field::flatten(entry.fields)[declared].name();
            assert_ne!(Some(own), next.split(' ').next(), "{}", entry.names[0]);
        }
    }

    #[test]
    fn an_unknown_function_is_named_with_the_nearest() {
        assert_eq!(
            not_available("tset.ping", exec_names()),
            "'tset.ping' is not available. Did you mean 'test.ping'?"
        );
    }
}

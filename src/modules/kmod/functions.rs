//! The functions of `kmod`.

use super::loaded::normal;
use crate::runtime::prelude::*;

arguments! {
    pub struct Module {
        /// The kernel module.
        r#mod: String,
        /// At boot too.
        persist: bool,
    }
}

exec! {
    /// The loaded kernel modules.
    "kmod.mod_list" strict => mod_list(List {
        /// Those that are loaded at boot instead.
        only_persist: bool,
    }),
    /// Whether a kernel module is loaded.
    "kmod.is_loaded" strict => is_loaded(Module),
    /// Load a kernel module, and return those that came.
    "kmod.load" strict => load(Module),
    /// Unload a kernel module, and return those that went.
    "kmod.remove" strict => remove(Remove {
        module: Module,
        /// Comment its line out rather than delete it.
        comment: bool = true,
    }),
}

fn mod_list(List { only_persist }: List, host: &Host) -> Result<Value> {
    Ok(if only_persist {
        host.saved_modules()?
    } else {
        host.loaded_modules()?
    }
    .into_iter()
    .collect())
}

fn is_loaded(module: Module, host: &Host) -> Result<bool> {
    Ok(host.loaded_modules()?.contains(&normal(&module.r#mod)))
}

fn load(Module { r#mod, persist }: Module, live: &Live) -> Result<Value> {
    Ok(live.load_module(&r#mod, persist)?.into_iter().collect())
}

fn remove(Remove { module, comment }: Remove, live: &Live) -> Result<Value> {
    Ok(live
        .remove_module(&module.r#mod, module.persist, comment)?
        .into_iter()
        .collect())
}

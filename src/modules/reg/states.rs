//! Values and keys of the registry.

use super::{View, data, ensure_removable, shown};
use crate::runtime::prelude::*;
use crate::sys::hives::Key;

state! {
    /// On Windows: keep a value in the registry, or only its key.
    "reg.present" strict => present(Present {
        /// The hive and the key, as in `HKLM\SOFTWARE\App`.
        name: String,
        /// The value's name; else the key's default value.
        vname: Option<String>,
        /// Its data. With neither this nor a name, only the key is kept.
        vdata: Value = (),
        /// REG_SZ, REG_EXPAND_SZ, REG_MULTI_SZ, REG_DWORD, REG_QWORD or REG_BINARY.
        vtype: String = "REG_SZ",
        view: View,
    }),
    /// On Windows: keep a value out of the registry.
    "reg.absent" strict => absent(Absent {
        /// The hive and the key.
        name: String,
        /// The value's name; else the key's default value.
        vname: String = "",
        view: View,
    }),
    /// On Windows: keep a key, and all below it, out of the registry.
    "reg.key_absent" strict => key_absent(KeyAbsent {
        /// The hive and the key.
        name: String,
        view: View,
    }),
}

fn parse(name: &str, view: View) -> Result<Key> {
    let (hive, path) = name.split_once('\\').unwrap_or((name, ""));
    Key::new(hive, path, view.use_32bit_registry)
}

/// `comments` and `headings` are each for a dry run, then for a real one.
fn plan(
    comments: [String; 2],
    headings: [&str; 2],
    change: Map,
    work: impl FnOnce(&Live) -> Result<()> + 'static,
) -> Plan {
    let [predicted, made] = headings.map(|it| map! {"reg" => map! {it => change.clone()}});
    let [will, did] = comments;
    Plan::change(will, predicted, move |live| {
        work(live).map(|()| Outcome::ok(did).with_changes(made))
    })
}

fn present(
    Present {
        name,
        vname,
        vdata,
        vtype,
        view,
    }: Present,
    host: &Host,
) -> Result<Plan> {
    let key = parse(&name, view)?;
    let has_value = vname.is_some() || !vdata.is_null();
    let wanted = has_value
        .then(|| data::encode(&vdata, &vtype))
        .transpose()?;
    let (label, vname) = (Value::from(vname.as_ref()), vname.unwrap_or_default());
    let is_right = match &wanted {
        // Salt overlooks a wrong type, with which `%NAME%` is not expanded.
        Some(wanted) => host.stored(&key, &vname)?.is_some_and(|found| {
            found.kind == wanted.kind && data::decode(&found) == data::decode(wanted)
        }),
        None => host.subkeys(&key)?.is_some(),
    };
    if is_right {
        let comment = format!("{} in {name} is already present", shown(&vname));
        return Ok(Plan::already_right(comment));
    }
    let change = map! {
        "Key" => key.to_string(),
        "Entry" => shown(&vname),
        "Value" => wanted.as_ref().map(data::decode),
        "Owner" => (),
        "Perms" => map! {"Grant" => (), "Deny" => ()},
        "Inheritance" => true,
    };
    let headings = ["Will add", "Added"];
    let comments = headings.map(|verb| format!("{verb} {label} to {key}"));
    Ok(plan(comments, headings, change, move |live| {
        live.store(&key, wanted.as_ref().map(|it| (&*vname, it)))
    }))
}

fn absent(Absent { name, vname, view }: Absent, host: &Host) -> Result<Plan> {
    let key = parse(&name, view)?;
    if host.stored(&key, &vname)?.is_none() {
        return Ok(Plan::already_right(format!("{name} is already absent")));
    }
    let change = map! {"Key" => key.to_string(), "Entry" => shown(&vname)};
    let comments = [
        format!("Will remove {} to {key}", shown(&vname)),
        format!("Removed {} from {}", key.path, key.hive_name),
    ];
    let remove = move |live: &Live| live.remove_stored(&key, &vname);
    Ok(plan(comments, ["Will remove", "Removed"], change, remove))
}

fn key_absent(KeyAbsent { name, view }: KeyAbsent, host: &Host) -> Result<Plan> {
    let key = parse(&name, view)?;
    ensure_removable(&key)?;
    if host.subkeys(&key)?.is_none() {
        return Ok(Plan::already_right(format!("{name} is already absent")));
    }
    let headings = ["Will remove", "Removed"];
    let comments = headings.map(|verb| format!("{verb} {key}"));
    let change = map! {"Key" => key.to_string()};
    Ok(plan(comments, headings, change, move |live| {
        live.remove_key(&key)?;
        ensure!(
            live.subkeys(&key)?.is_none(),
            "Failed to remove registry key {name}"
        );
        Ok(())
    }))
}

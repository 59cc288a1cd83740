//! The functions of `reg`.

use super::{View, data, ensure_removable, shown};
use crate::runtime::prelude::*;
use crate::sys::hives::{Key, Stored};

arguments! {
    pub struct Place {
        /// HKLM, HKCU, HKU, HKCR or HKCC, or its long name.
        hive: String,
        /// The key's path below the hive.
        key: String = "",
    }

    pub struct AtKey {
        place: Place,
        view: View,
    }

    pub struct AtValue {
        place: Place,
        /// The value's name; else the key's default value.
        vname: Option<String>,
        view: View,
    }
}

exec! {
    /// On Windows: a value's data and type.
    "reg.read_value" strict => read_value(AtValue),
    /// On Windows: set a value, and make its key if that is missing.
    "reg.set_value" strict => set_value(SetValue {
        place: Place,
        /// The value's name; else the key's default value.
        vname: Option<String>,
        /// Its data. With neither this nor a name, only the key is made.
        vdata: Value = (),
        /// REG_SZ, REG_EXPAND_SZ, REG_MULTI_SZ, REG_DWORD, REG_QWORD or REG_BINARY.
        vtype: String = "REG_SZ",
        view: View,
        _volatile: Unsupported,
    }),
    /// On Windows: remove a value. None if it was not there.
    "reg.delete_value" strict => delete_value(AtValue),
    /// On Windows: remove a key with all below it. False if it was not there.
    "reg.delete_key_recursive" strict => delete_key_recursive(AtKey),
    /// On Windows: whether a key exists.
    "reg.key_exists" strict => key_exists(AtKey),
    /// On Windows: whether a value exists.
    "reg.value_exists" strict => value_exists(AtValue),
    /// On Windows: the names of the keys in a key.
    "reg.list_keys" strict => list_keys(AtKey),
    /// On Windows: the values in a key.
    "reg.list_values" strict => list_values(AtKey),
    /// On Windows: tell the programs of this session that the environment has changed.
    "reg.broadcast_change" strict => broadcast_change(NoArguments),
}

impl Place {
    fn key(&self, view: View) -> Result<Key> {
        Key::new(&self.hive, &self.key, view.use_32bit_registry)
    }
}

fn report(key: &Key, vname: &str, stored: Option<&Stored>) -> Map {
    map! {
        "hive" => &key.hive_name,
        "key" => &key.path,
        "vname" => shown(vname),
        "vdata" => stored.map(data::decode),
        "vtype" => stored.and_then(data::kind_name),
        "success" => stored.is_some(),
    }
}

fn missing(key: &Key) -> String {
    format!("Cannot find key: {key}")
}

fn read_value(AtValue { place, vname, view }: AtValue, host: &Host) -> Result<Map> {
    let (key, name) = (place.key(view)?, vname.as_deref().unwrap_or_default());
    let stored = host.stored(&key, name)?;
    let mut answer = report(&key, name, stored.as_ref());
    answer.extend(match (stored, &vname) {
        (Some(_), _) => Map::new(),
        _ if host.subkeys(&key)?.is_none() => map! {"comment" => missing(&key)},
        (_, Some(name)) => map! {"comment" => format!("Cannot find {name} in {key}")},
        (_, None) => map! {"vdata" => "(value not set)", "vtype" => "REG_SZ", "success" => true},
    });
    Ok(answer)
}

fn set_value(arguments: SetValue, live: &Live) -> Result<bool> {
    let SetValue {
        place,
        vname,
        vdata,
        vtype,
        view,
        ..
    } = arguments;
    let has_value = vname.is_some() || !vdata.is_null();
    let stored = has_value
        .then(|| data::encode(&vdata, &vtype))
        .transpose()?;
    let name = vname.as_deref().unwrap_or_default();
    live.store(&place.key(view)?, stored.as_ref().map(|it| (name, it)))?;
    Ok(true)
}

fn delete_value(AtValue { place, vname, view }: AtValue, live: &Live) -> Result<Option<bool>> {
    let (key, name) = (place.key(view)?, vname.unwrap_or_default());
    let removed = live
        .stored(&key, &name)?
        .map(|_| live.remove_stored(&key, &name));
    Ok(removed.transpose()?.map(|()| true))
}

fn delete_key_recursive(AtKey { place, view }: AtKey, live: &Live) -> Result<Value> {
    let key = place.key(view)?;
    ensure_removable(&key)?;
    if live.subkeys(&key)?.is_none() {
        return Ok(false.into());
    }
    live.remove_key(&key)?;
    Ok(map! {"Deleted" => vec![key.to_string()], "Failed" => Value::List(Vec::new())}.into())
}

fn key_exists(AtKey { place, view }: AtKey, host: &Host) -> Result<bool> {
    Ok(host.subkeys(&place.key(view)?)?.is_some())
}

fn value_exists(AtValue { place, vname, view }: AtValue, host: &Host) -> Result<bool> {
    Ok(host
        .stored(&place.key(view)?, &vname.unwrap_or_default())?
        .is_some())
}

fn or_missing(listed: Option<Value>, key: &Key) -> Value {
    listed.unwrap_or_else(|| vec![Value::from(false), missing(key).into()].into())
}

fn list_keys(AtKey { place, view }: AtKey, host: &Host) -> Result<Value> {
    let key = place.key(view)?;
    Ok(or_missing(host.subkeys(&key)?.map(Value::from), &key))
}

fn list_values(AtKey { place, view }: AtKey, host: &Host) -> Result<Value> {
    let key = place.key(view)?;
    let each = |(name, stored): &(String, Stored)| report(&key, name, Some(stored));
    let listed = host
        .stored_values(&key)?
        .map(|all| all.iter().map(each).collect());
    Ok(or_missing(listed, &key))
}

fn broadcast_change(_: NoArguments, live: &Live) -> Result<bool> {
    live.announce_environment()
}

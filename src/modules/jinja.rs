//! What a template would import, as data.

use crate::data::json;
use crate::runtime::prelude::*;
use crate::template;

exec! {
    /// A variable of a Jinja file, such as a formula's `map.jinja`.
    "jinja.load_map" strict => load_map(LoadMap {
        /// The file, from the roots.
        path: String,
        /// The variable.
        value: String,
    }),
    /// What `import_yaml` makes of a file.
    "jinja.import_yaml" strict => import_yaml(Import {
        /// The file, from the roots.
        path: String,
    }),
    /// What `import_json` makes of a file.
    "jinja.import_json" strict => import_json(Import),
}

fn load_map(LoadMap { path, value }: LoadMap, scope: &Scope) -> Result<Value> {
    ensure!(
        value.chars().all(|c| c.is_alphanumeric() || c == '_'),
        "`value` must be the name of a variable"
    );
    let tag = format!("from _path import {value} as imported with context");
    imported(&tag, path, scope)
}

fn import_yaml(Import { path }: Import, scope: &Scope) -> Result<Value> {
    imported("import_yaml _path as imported", path, scope)
}

fn import_json(Import { path }: Import, scope: &Scope) -> Result<Value> {
    imported("import_json _path as imported", path, scope)
}

/// As in Salt, the value goes through JSON, so its keys become text.
fn imported(tag: &str, path: String, scope: &Scope) -> Result<Value> {
    let text = format!("{{% {tag} %}}{{{{ imported | tojson }}}}");
    let rendered = template::render(scope, "<jinja>", &text, map! {"_path" => path})?;
    Ok(json::load(&rendered)?)
}

//! Making and removing the services of Windows.

use crate::runtime::prelude::*;
use crate::runtime::tools::plain_name;
use crate::runtime::windows;

exec! {
    /// On Windows: make a service that runs as LocalSystem.
    "service.create" strict => create(Create {
        /// Its name.
        name: String,
        /// The path of its program.
        bin_path: String,
        /// The program's arguments, as one text.
        exe_args: Option<String>,
        /// The name that people see.
        display_name: Option<String>,
        _description: Unsupported,
        _service_type: Unsupported,
        /// `auto`, `manual` or `disabled`.
        start_type: String = "manual",
    }),
    /// On Windows: remove a service. One that runs goes when it stops.
    "service.delete" strict => delete(Delete {
        /// Its name.
        name: String,
    }),
}

fn exists(name: &str, host: &Host) -> Result<bool> {
    let found = host.consult("service.available", vec![Value::from(name)].into())?;
    Ok(found.is_truthy())
}

fn create(arguments: Create, live: &Live) -> Result<Map> {
    windows::ensure_here("service.create")?;
    let Create {
        name,
        bin_path,
        exe_args,
        display_name,
        start_type,
        ..
    } = arguments;
    ensure!(!exists(&name, live)?, "Service {name} already exists");
    let start = match start_type.to_lowercase().as_str() {
        "auto" => "auto",
        "manual" => "demand",
        "disabled" => "disabled",
        _ => bail!("`start_type` must be auto, manual or disabled"),
    };
    // Without the quotes, Windows would try `C:\Program.exe` first.
    let line = format!(
        r#""{}" {}"#,
        bin_path.trim_matches('"'),
        exe_args.unwrap_or_default()
    );
    let (line, shown) = (line.trim_end(), display_name.as_ref().unwrap_or(&name));
    let settings = ["binPath=", line, "start=", start, "DisplayName=", shown];
    live.must(
        Command::new("sc")
            .args(["create", plain_name(&name)?])
            .args(settings),
    )?;
    ensure!(exists(&name, live)?, "Failed to create {name}");
    Ok(map! {"BinaryPath" => line, "DisplayName" => shown})
}

fn delete(Delete { name }: Delete, live: &Live) -> Result<bool> {
    windows::ensure_here("service.delete")?;
    if exists(&name, live)? {
        live.must(Command::new("sc").args(["delete", plain_name(&name)?]))?;
    }
    Ok(true)
}

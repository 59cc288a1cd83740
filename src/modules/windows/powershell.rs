//! `cmd.powershell`: a command whose result comes back as data.

use crate::data::json;
use crate::runtime::prelude::*;
use crate::runtime::user_command::Options;
use crate::runtime::windows;

exec! {
    /// On Windows: run a PowerShell command, and return what `ConvertTo-Json` makes of its result.
    #[positions(3, "")]
    "cmd.powershell" strict => powershell(Script {
        /// The command.
        cmd: String,
        options: Options,
        /// How many levels of objects to convert.
        depth: Option<u32>,
    }),
}

fn powershell(
    Script {
        cmd,
        mut options,
        depth,
    }: Script,
    live: &Live,
) -> Result<Value> {
    windows::ensure_here("cmd.powershell")?;
    let shell = options.shell.get_or_insert("powershell".into());
    ensure!(
        ["powershell", "pwsh"].contains(&shell.as_str()),
        "Must specify a valid powershell binary. Must be 'powershell' or 'pwsh'"
    );
    let depth = depth.map_or(String::new(), |depth| format!(" -Depth {depth}"));
    let line = Value::from(format!("{} | ConvertTo-Json{depth}", cmd.trim_end()));
    let output = options
        .run(options.command(&line, true, live)?, cmd, live)?
        .output;
    match output.stdout.trim() {
        _ if !output.succeeded() && !options.ignore_retcode => bail!("{}", output.complaint()),
        "" => Ok("".into()),
        said => Ok(json::load(said).unwrap_or_else(|_| said.into())),
    }
}

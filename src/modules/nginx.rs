//! The functions of `nginx`.

use crate::runtime::prelude::*;

exec! {
    /// Check nginx's configuration.
    "nginx.configtest" strict => configtest(NoArguments),
    /// nginx's version.
    "nginx.version" strict => version(NoArguments),
    /// Start nginx, or signal it.
    "nginx.signal" strict => signal(Signal {
        /// `start`, `reopen`, `stop`, `quit` or `reload`.
        signal: String,
    }),
}

fn configtest(_: NoArguments, host: &Host) -> Result<Map> {
    let output = host.probe(&Query::new("nginx").arg("-t").merge_stderr())?;
    let (key, comment) = if output.succeeded() {
        ("stdout", "Syntax OK")
    } else {
        ("stderr", "Syntax Error")
    };
    Ok(map! {"comment" => comment, key => output.complaint(), "result" => output.succeeded()})
}

fn version(_: NoArguments, host: &Host) -> Result<Option<String>> {
    Ok(host
        .ask(Query::new("nginx").arg("-v").merge_stderr())?
        .split(['/', ' '])
        .nth(3)
        .map(String::from))
}

fn signal(Signal { signal }: Signal, live: &Live) -> Result<String> {
    let option = (signal != "start").then_some(signal);
    let said = live.must(
        Command::new("nginx")
            .option("-s", option.as_ref())
            .merge_stderr(),
    )?;
    let arguments = option
        .map(|signal| format!(" -s {signal}"))
        .unwrap_or_default();
    Ok(if said.is_empty() {
        format!(r#"Command: "nginx{arguments}" completed successfully!"#)
    } else {
        said
    })
}

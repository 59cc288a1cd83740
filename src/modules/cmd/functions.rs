//! Running commands and scripts.

use super::shell::{Rendering, chroot_command};
use crate::runtime::prelude::*;
use crate::runtime::user_command::{Finished, Options};

arguments! {
    pub struct Run {
        /// The command: a line, or a list of words.
        cmd: Value,
        options: Options,
        /// Mix standard error into the output. `cmd.run` and `cmd.shell` do by default.
        redirect_stderr: Option<bool>,
        /// Make a failing exit status an error.
        raise_err: bool,
        /// The environment that the template imports from.
        saltenv: Option<String>,
        rendering: Rendering,
    }
    pub struct Script {
        /// Where the script is: `salt://`, `http(s)://` or a path.
        source: String,
        /// Its arguments: a line to split, or a list.
        args: Value = (),
        options: Options,
        /// The environment to fetch it from.
        saltenv: Option<String>,
        rendering: Rendering,
    }
    pub struct Code {
        /// The interpreter.
        lang: String,
        /// The program.
        code: String,
        options: Options,
        /// Arguments for the program.
        args: Vec<String>,
    }
    pub struct Program {
        /// The program's name.
        cmd: String,
    }
}

exec! {
    /// Run a command and return its output. A shell reads it if it comes from the command line, or
    /// over SSH from an SLS file.
    #[positions(9, "")]
    "cmd.run" => run(Run),
    /// Run a line with a shell and return its output.
    #[positions(6, "")]
    "cmd.shell" => shell(Run),
    /// Run a command and return its standard output.
    #[positions(9, "")]
    "cmd.run_stdout" => run_stdout(Run),
    /// Run a command and return its standard error.
    #[positions(9, "")]
    "cmd.run_stderr" => run_stderr(Run),
    /// Run a command and return `pid`, `retcode`, `stdout` and `stderr`.
    #[positions(9, "")]
    "cmd.run_all" => run_all(Run),
    /// Run a command and return its exit status.
    #[positions(9, "")]
    "cmd.retcode" => retcode(Run),
    /// Start a command and return its `pid`.
    #[positions(2, "runas group shell python_shell")]
    "cmd.run_bg" => run_bg(Run),
    /// Run a line in a chroot, with `/dev`, `/proc` and `/sys` mounted, and return what
    /// `cmd.run_all` does.
    #[positions(8, "")]
    "cmd.run_chroot" => run_chroot(Chroot {
        /// The new root.
        root: String,
        /// The line.
        cmd: Vec<String>,
        options: Options,
        /// Further folders of the host to mount at the same place.
        binds: Vec<String>,
    }),
    /// Fetch a script, run it, and return what `cmd.run_all` does.
    #[positions(9, "")]
    "cmd.script" => script(Script),
    /// Fetch a script, run it, and return its exit status.
    #[positions(9, "")]
    "cmd.script_retcode" => script_retcode(Script),
    /// Run a program given as text and return its standard output.
    #[positions(3, "args")]
    "cmd.exec_code" => exec_code(Code),
    /// Run a program given as text and return what `cmd.run_all` does.
    #[positions(3, "args")]
    "cmd.exec_code_all" => exec_code_all(Code),
    /// The path of a program, or nothing.
    "cmd.which" strict => which(Program),
    /// Whether a program is on the `PATH`.
    "cmd.has_exec" strict => has_exec(Program),
    /// The path of the first of these programs that exists.
    "cmd.which_bin" strict => which_bin(Programs {
        /// Their names.
        cmds: Vec<String>,
    }),
    /// The login shells in `/etc/shells`.
    "cmd.shells" strict => shells(NoArguments),
    /// Write a text to a terminal.
    "cmd.tty" strict => tty(Tty {
        /// Such as `tty0` or `pts3`.
        device: String,
        /// The text.
        echo: String = "",
    }),
}

fn execute(mut args: Run, merge_by_default: bool, live: &Live) -> Result<Finished> {
    args.rendering.pass_over_unread("cmd.run", live)?;
    args.cmd = args.rendering.command(
        &args.cmd,
        &mut args.options,
        &live.in_saltenv(args.saltenv.as_deref()),
    )?;
    let mut command = args
        .options
        .command(&args.cmd, live.invocation.from_operator, live)?;
    command.streams.merge_stderr = args.redirect_stderr.unwrap_or(merge_by_default);
    let finished = args.options.run(command, args.cmd, live)?;
    ensure!(
        !args.raise_err || args.options.ignore_retcode || finished.output.succeeded(),
        "{}",
        finished.output.stdout
    );
    Ok(finished)
}

fn run(args: Run, live: &Live) -> Result<String> {
    Ok(execute(args, true, live)?.output.stdout)
}

fn shell(mut args: Run, live: &Live) -> Result<String> {
    args.options.python_shell.get_or_insert(true);
    run(args, live)
}

fn run_stdout(args: Run, live: &Live) -> Result<String> {
    Ok(execute(args, false, live)?.output.stdout)
}

fn run_stderr(args: Run, live: &Live) -> Result<String> {
    Ok(execute(args, false, live)?.output.stderr)
}

fn run_all(args: Run, live: &Live) -> Result<Map> {
    Ok(execute(args, false, live)?.into())
}

fn retcode(args: Run, live: &Live) -> Result<i32> {
    Ok(execute(args, true, live)?.output.retcode)
}

fn run_bg(mut args: Run, live: &Live) -> Result<Map> {
    args.options.bg = true;
    Ok(map! {"pid" => execute(args, false, live)?.output.pid})
}

fn run_chroot(
    Chroot {
        root,
        cmd,
        mut options,
        binds,
    }: Chroot,
    live: &Live,
) -> Result<Map> {
    let command = chroot_command(&root, &cmd.join(" "), &binds, &mut options, live);
    Ok(options.run(command, cmd.join(" "), live)?.into())
}

fn script(args: Script, live: &Live) -> Result<Map> {
    let live = live.in_saltenv(args.saltenv.as_deref());
    args.rendering.pass_over_unread("cmd.script", &live)?;
    let finished = args
        .options
        .run_script(&args.source, &args.args, &args.rendering, &live)?;
    if finished.is_none() {
        live.set_retcode(1);
    }
    Ok(finished.map_or_else(super::shell::script_not_found, Map::from))
}

fn script_retcode(args: Script, live: &Live) -> Result<Value> {
    Ok(script(args, live)?.remove("retcode").unwrap_or_default())
}

fn exec_code(args: Code, live: &Live) -> Result<Value> {
    Ok(exec_code_all(args, live)?
        .remove("stdout")
        .unwrap_or_default())
}

fn exec_code_all(
    Code {
        lang,
        code,
        options,
        args,
    }: Code,
    live: &Live,
) -> Result<Map> {
    Ok(options
        .run_file(
            "code",
            code.as_bytes(),
            &|path| Command::new(&lang).arg(path).args(&args),
            live,
        )?
        .into())
}

fn which(Program { cmd }: Program, host: &Host) -> Result<Option<PathBuf>> {
    Ok(host.which(&cmd))
}

fn has_exec(Program { cmd }: Program, host: &Host) -> Result<bool> {
    Ok(host.which(&cmd).is_some())
}

fn which_bin(Programs { cmds }: Programs, host: &Host) -> Result<Option<PathBuf>> {
    Ok(cmds.iter().find_map(|name| host.which(name)))
}

fn shells(_: NoArguments, host: &Host) -> Result<Value> {
    let listed = host.read_text("/etc/shells")?.unwrap_or_default();
    Ok(listed
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect())
}

fn tty(Tty { device, echo }: Tty, live: &Live) -> Result<Map> {
    ensure!(
        device.starts_with("tty") || device.starts_with("pts"),
        "{device} is not a terminal; name one like tty0 or pts3"
    );
    let path = format!("/dev/{}", device.replace("pts", "pts/"));
    live.write_in_place(&path, echo)?;
    Ok(map! {"Success" => format!("Message was successfully echoed to {path}")})
}

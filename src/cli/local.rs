//! `--local`: one function on this machine, with a minion's config and salt-call's exit status.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::status::{CHANGED, INTERRUPTED};
use super::{config, terminal};
use crate::compile::Master;
use crate::data::{Arguments, Map, Value, map};
use crate::job::{self, Fleet, Task};
use crate::output::{Report, progress};
use crate::roster::{Fields, Roster};
use crate::settings::{self, LOCAL_FOLDER, Side};
use crate::ssh::{Client, ConfigFiles, expand_home};
use crate::sys::names;
use crate::sys::os;

/// What salt-call prints in place of an ID.
const LABEL: &str = "local";
/// The options with which a minion makes its ID from something else than its name.
const ID_RULES: [&str; 4] = [
    "id_function",
    "append_domain",
    "minion_id_lowercase",
    "minion_id_remove_domain",
];

pub fn run(flags: Map, words: &[String]) -> Result<u8> {
    let opts = gather(flags)?;
    let fields = Fields(&opts);
    terminal::start_logging(fields)?;
    crate::secrets::mark_config(&opts);
    let [function, rest @ ..] = words else {
        bail!("name a function, as in: brine --local test.ping");
    };
    let task = Task::Function {
        name: function.clone(),
        arguments: Arguments::from_words(rest, &fields.comma_list("no_parse")),
    };
    let master = Master::new(&opts)?;
    task.mark_secrets();
    task.vet(&master)?;
    let passes_through = fields.is_on("retcode_passthrough")?;
    let reports_changes = fields.is_on("exit_changes")?;

    let (id, runtime) = (id(fields)?, job::runtime()?);
    let fleet = Fleet::new(
        opts.clone(),
        master,
        Roster::of_one(&id, &opts),
        Client::new(ConfigFiles::standard(), None),
        super::jid(fields)?,
        runtime.handle().clone(),
    )?;
    super::signals::watch(&fleet, &runtime)?;
    super::announce(&fleet)?;
    progress::start();
    progress::expect(1);
    let mut reports = fleet.each(
        &[id],
        |host| Ok(host.perform(&task)),
        |id, report| report.unwrap_or_else(|error| Report::failure(id, &error)),
    );
    fleet.close();
    progress::stop();
    fleet.master.acknowledge_loans();
    runtime.shutdown_background();

    let mut report = reports.pop().context("nothing was run")?;
    fleet.printer.rename(&mut report, LABEL);
    let status = match report.retcode {
        _ if fleet.is_interrupted() => INTERRUPTED,
        0 if reports_changes && report.has_drifted() => CHANGED,
        0 => 0,
        failure if reports_changes && failure == i32::from(CHANGED) => 1,
        // A status that does not fit must not wrap around to success.
        failure if passes_through => u8::try_from(failure).unwrap_or(1),
        _ => 1,
    };
    fleet.printer.report(report, function);
    fleet.printer.finish().map(|()| status)
}

/// A minion without a master is its own, so its config serves for both.
fn gather(flags: Map) -> Result<Map> {
    let mut given = config::saltfile(Fields(&flags), &["salt-call"])?;
    given.extend(flags);
    let folder = config::folder(Fields(&given))?;
    let mut opts = config::with_includes(&folder, "minion")?;
    for (flag, option) in [("file_root", "file_roots"), ("pillar_root", "pillar_roots")] {
        let roots = Fields(&given).list(flag);
        let roots = roots.iter().map(|root| existing_root(root));
        let roots = roots.collect::<Result<Vec<_>>>()?;
        if !roots.is_empty() {
            opts.insert(option, map! {"base" => roots});
        }
    }
    let file = folder.join("minion");
    let sources = || format!("{}, its includes or the Saltfile", file.display());
    let mut opts = crate::runtime::sdb::resolve_config(opts).with_context(sources)?;
    let own = settings::read(opts.clone(), Side::Minion).with_context(sources)?;
    opts.extend(given);
    let mut opts = settings::read(opts, Side::Master).with_context(sources)?;
    let cache = config::under_root(Fields(&opts), "cachedir", "var/cache/salt/minion")?;
    opts.extend(map! {
        "ssh_minion_opts" => own,
        "config_dir" => folder,
        "conf_file" => file,
        "pki_dir" => "/etc/salt/pki/minion",
        LOCAL_FOLDER => cache.join("brine-local"),
        "cachedir" => cache,
        // The tree is on this machine already.
        "extra_filerefs" => "salt://",
    });
    Ok(opts)
}

fn existing_root(name: &str) -> Result<Value> {
    let root = std::path::absolute(expand_home(name))?;
    ensure!(root.is_dir(), "the root {name} is not a folder");
    Ok(root.into())
}

/// The option, else what a minion left in `minion_id`, else the machine's full name.
fn id(opts: Fields) -> Result<String> {
    let file = Path::new(&opts.text("config_dir")?.unwrap_or_default()).join("minion_id");
    let stored = crate::sys::READER.read_text(file)?.unwrap_or_default();
    let stored = stored
        .trim_start_matches('\u{feff}')
        .split_whitespace()
        .next();
    let uses_stored = opts.switch("minion_id_caching")?.unwrap_or(true);
    let stored = stored.filter(|_| uses_stored).map(String::from);
    if let Some(id) = opts.text("id")?.or(stored) {
        return Ok(id);
    }
    if let Some(rule) = ID_RULES.iter().find(|rule| opts.0.is_set(rule)) {
        bail!("brine does not make an ID with `{rule}`; give it with --id");
    }
    Ok(names::canonical(&os::hostname()).unwrap_or_else(os::hostname))
}

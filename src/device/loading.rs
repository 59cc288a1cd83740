//! What the functions and the state that load a configuration share.

use std::sync::Arc;

use super::Device;
use super::candidate::Candidate;
use super::change::Change;
use crate::data::locked;
use crate::function::asks_for_dry_run;
use crate::runtime::prelude::*;
use crate::wire::FileRef;

arguments! {
    pub struct Manner {
        /// Only compare, and return the diff.
        test: bool,
        /// It must be true: a line takes effect as it is typed.
        commit: bool = true,
        /// Also return the configuration that was loaded.
        debug: bool,
        _replace: Unsupported,
        _commit_in: Unsupported,
        _commit_at: Unsupported,
        _revert_in: Unsupported,
        _revert_at: Unsupported,
    }

    pub struct Template {
        /// The template's `salt://` URL, or a list of them to join.
        template_name: Vec<String>,
        /// The template itself.
        template_source: Option<String>,
        /// Variables for the template.
        context: Map,
        /// Variables that `context` overrides.
        defaults: Map,
        /// It must be `jinja`.
        template_engine: String = "jinja",
    }

    pub struct Verification {
        _template_hash: Unsupported,
        _template_hash_name: Unsupported,
        /// It concerns downloads, and a device's templates come from `salt://`.
        _skip_verify: Needless,
    }
}

pub fn has_jinja(text: &str) -> bool {
    ["{{", "{%", "{#", "#jinja2:"]
        .iter()
        .any(|mark| text.contains(mark))
}

pub fn served_text(url: &str, scope: &Scope) -> Result<(FileRef, String)> {
    let file = FileRef::from_url(url, scope.saltenv())
        .with_context(|| format!("a device has no files, so {url} must be a salt:// URL"))?;
    let bytes = scope.served_bytes(&file)?;
    let bytes = bytes.with_context(|| format!("there is no {url}"))?;
    let text = String::from_utf8(bytes.to_vec()).with_context(|| format!("{url} is not UTF-8"))?;
    Ok((file, text))
}

impl Template {
    /// Returns a name for the text too.
    pub fn render(self, others: Map, scope: &Scope) -> Result<(String, String)> {
        let device = Device::of(scope)?;
        ensure!(
            self.template_engine == "jinja",
            "a device's templates are rendered by jinja only, not {}",
            self.template_engine
        );
        if let Some(keyword) = (others.keys()).find(|key| asks_for_dry_run(&key.to_string())) {
            bail!(
                "`{keyword}` would only be a variable of the template; for a dry run, write `test`"
            );
        }
        let variables: Map = [self.defaults, self.context, others]
            .into_iter()
            .flatten()
            .collect();
        let source = match (self.template_source, &self.template_name[..]) {
            (Some(source), []) => source,
            (None, urls @ [_, ..]) => {
                let mut rendered = Vec::new();
                for url in urls {
                    let (file, text) = served_text(url, scope)?;
                    let scope = scope.with_saltenv(&file.saltenv);
                    let text =
                        crate::template::render(&scope, &file.path, &text, variables.clone())?;
                    rendered.push(text.strip_suffix('\n').unwrap_or(&text).to_owned());
                }
                let label = format!("{} as rendered", urls.join(" + "));
                return Ok((label, rendered.join("\n")));
            }
            _ => bail!("give either `template_name` or `template_source`"),
        };
        // An SLS file may have put what the device printed into the argument.
        ensure!(
            !(has_jinja(&source) && *locked(&device.has_printed_jinja)),
            "the device has printed Jinja's marks in this job, so `template_source` may hold its \
             text and is not rendered; use `template_name`, and pass that text in `context`"
        );
        let label = "template_source";
        let text = crate::template::render(scope, label, &source, variables)?;
        Ok((format!("{label} as rendered"), text))
    }
}

/// A configuration that is ready to be compared or typed.
pub struct Loading {
    device: Arc<Device>,
    candidate: Candidate,
    /// Under `debug`; else empty.
    pub shown: String,
}

impl Loading {
    pub fn new(label: &str, text: &str, manner: &Manner, scope: &Scope) -> Result<Loading> {
        let device = Device::of(scope)?;
        ensure!(
            manner.commit || manner.test,
            "`commit` cannot be false, since the device keeps no candidate; use test=True"
        );
        let shown = device.dialect.conceal(if manner.debug { text } else { "" });
        Ok(Loading {
            candidate: Candidate::parse(label, text, &device.dialect)?,
            device,
            shown,
        })
    }

    pub fn predict(&self) -> Result<Change> {
        let diff = self.device.edit(|editor| editor.predict(&self.candidate))?;
        Ok(self.concealed(Change {
            diff,
            ..Change::default()
        }))
    }

    pub fn apply(&self, _: &Live) -> Result<Change> {
        let saves = self.device.proxy.saves;
        let change = (self.device).edit(|editor| editor.apply(&self.candidate, saves))?;
        Ok(self.concealed(change))
    }

    fn concealed(&self, mut change: Change) -> Change {
        let texts = change.warnings.iter_mut().chain(&mut change.failure);
        for text in texts.chain([&mut change.diff]) {
            *text = self.device.dialect.conceal(text);
        }
        change
    }
}

impl Change {
    /// Salt's words.
    pub fn comment(&self, is_test: bool) -> String {
        let usual = match () {
            () if is_test => "Configuration discarded.",
            () if self.diff.is_empty() => "Already configured.",
            () => "",
        };
        self.failure.as_deref().unwrap_or(usual).to_owned()
    }
}

//! Rendering the templates that states and functions are given.

use super::prelude::*;
use super::source::{Content, Source};

pub const BORROWED_ENGINES: [&str; 5] = ["py", "mako", "wempy", "genshi", "cheetah"];

arguments! {
    pub struct Templating {
        /// `jinja`, to render the content as a template. Salt's other engines are borrowed.
        template: Option<String>,
        /// Variables for the template.
        context: Map,
        /// Variables that `context` overrides.
        defaults: Map,
    }
}

impl Templating {
    pub fn plain(template: Option<String>) -> Templating {
        Templating {
            template,
            context: Map::new(),
            defaults: Map::new(),
        }
    }

    pub fn is_wanted(&self) -> bool {
        self.template
            .as_ref()
            .is_some_and(|engine| !engine.is_empty() && engine != "False")
    }

    /// `label` is the `salt://` path that relative imports start from, or a name for errors.
    pub fn render(
        &self,
        label: &str,
        text: &str,
        mut variables: Map,
        scope: &Scope,
    ) -> Result<String> {
        let Some(engine) = self.template.as_deref().filter(|_| self.is_wanted()) else {
            return Ok(text.to_owned());
        };
        let context: Map = self.defaults.iter().chain(self.context.iter()).collect();
        variables.extend(context.clone());
        if engine == "jinja" {
            return crate::template::render(scope, label, text, variables);
        }
        ensure!(
            BORROWED_ENGINES.contains(&engine),
            "Specified template format {engine} is not supported; brine renders jinja"
        );
        let arguments = Arguments {
            positional: vec![text.into(), context.into()],
            keywords: variables,
        };
        Ok(super::python::plugins::call(scope, "template", engine, arguments)?.to_string())
    }

    pub fn render_content(
        &self,
        content: Content,
        source: &Source,
        variables: Map,
        host: &Host,
    ) -> Result<Content> {
        if !self.is_wanted() {
            return Ok(content);
        }
        let bytes = content.bytes(host)?;
        let text = str::from_utf8(&bytes)
            .with_context(|| format!("the template {source} is not UTF-8"))?;
        let rendered = match source {
            Source::Served(file) => self.render(
                &file.path,
                text,
                variables,
                &host.with_saltenv(&file.saltenv),
            ),
            other => self.render(&other.to_string(), text, variables, host),
        };
        #[cfg(windows)]
        let rendered = rendered.map(|text| crate::data::text::with_endings(&text, "\r\n"));
        Ok(rendered?.into_bytes().into())
    }
}

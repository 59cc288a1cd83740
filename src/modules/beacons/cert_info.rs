//! `cert_info`: certificates that are about to expire.

use super::{Seen, Sensor, settings};
use crate::runtime::prelude::*;

arguments! {
    pub struct Settings {
        files: Vec<Value>,
        notify_days: i64 = 45,
    }
    pub struct OwnSettings {
        notify_days: Option<i64>,
    }
}

/// Each path, with the days of warning. Less than none means always.
struct Certificates(Vec<(AbsPath, i64)>);

pub fn sensor(given: Map) -> Result<Box<dyn Sensor>> {
    let Settings { files, notify_days } = settings("cert_info", given)?;
    ensure!(!files.is_empty(), "name some `files`");
    let file = |entry: &Value| {
        let own = entry.as_map().and_then(|entry| entry.first());
        let (path, own) = own.unwrap_or((entry, &Value::Null));
        let own: OwnSettings = settings(&path.to_string(), own)?;
        let path = AbsPath::from_value(path.clone())
            .map_err(|error| anyhow!("each of `files` {error}"))?;
        Ok((path, own.notify_days.unwrap_or(notify_days)))
    };
    Ok(Box::new(Certificates(
        files.iter().map(file).collect::<Result<_>>()?,
    )))
}

impl Sensor for Certificates {
    fn look(&mut self, scope: &Scope, seen: &mut Seen) -> Result<()> {
        let (mut due, mut trouble) = (Vec::new(), Ok(()));
        for (path, days) in &self.0 {
            let asked = map! {"certificate" => path.to_string(), "days" => *days};
            match scope
                .fetcher()?
                .compute("x509", &("warn of certificate", asked))
            {
                Ok(Value::Null) => {}
                Ok(described) => due.push(described),
                Err(error) => trouble = Err(error.context(path.to_string())),
            }
        }
        seen.events
            .extend((!due.is_empty()).then(|| map! {"certificates" => due}));
        trouble
    }
}

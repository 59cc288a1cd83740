//! States that send a request and judge the response.

use std::rc::Rc;

use super::Pace;
use super::request::Asking;
use crate::data::pattern::Pattern;
use crate::runtime::prelude::*;

arguments! {
    pub struct Check {
        /// The address.
        name: String,
        /// What the body must hold.
        r#match: Option<String>,
        /// `string`, or `pcre` for a regular expression.
        match_type: String = "string",
        /// What the status must be.
        status: Option<Value>,
        /// `string`, `list` or `pcre`.
        status_type: String = "string",
        /// For how many seconds to try. `wait_for_successful_query` takes 300 by default.
        wait_for: Option<f64>,
        pace: Pace,
        /// The body is always read.
        _text: Needless,
        asking: Asking,
    }
}

state! {
    /// Send a request on every run, and fail unless the body or the status is as wanted.
    "http.query" => query(Check),
    /// The same, again and again until they are.
    "http.wait_for_successful_query" => wait(Check),
}

impl Check {
    fn judge(&self, data: &Map) -> Result<Outcome> {
        let shown = |key| data.get(key).map(Value::to_string).unwrap_or_default();
        let has = |pattern: &str, text: &str| {
            anyhow::Ok(Pattern::new(pattern, 0)?.search(text)?.is_some())
        };
        let (text, code, mut findings) = (shown("text"), shown("status"), Vec::new());
        if let Some(wanted) = &self.r#match {
            findings.push(match self.match_type.as_str() {
                "string" => (
                    format!("Match text \"{wanted}\" was"),
                    text.contains(wanted),
                ),
                "pcre" => (
                    format!("Match pattern \"{wanted}\" was"),
                    has(wanted, &text)?,
                ),
                _ => bail!("`match_type` must be string or pcre"),
            });
        }
        if let Some(wanted) = &self.status {
            let is_listed = wanted.items().iter().any(|it| it.to_string() == code);
            findings.push(match self.status_type.as_str() {
                "list" if is_listed => (format!("Status {code} was"), true),
                "list" => (format!("Statuses {wanted} were"), false),
                "string" => (format!("Status {wanted} was"), wanted.to_string() == code),
                "pcre" => (
                    format!("Status pattern \"{wanted}\" was"),
                    has(&wanted.to_string(), &code)?,
                ),
                _ => bail!("`status_type` must be string, list or pcre"),
            });
        }
        let sentences: Vec<_> = (findings.iter())
            .map(|(what, found)| format!("{what} {}found.", if *found { "" } else { "not " }))
            .collect();
        let result = findings.iter().all(|(_, found)| *found);
        Ok(Outcome::new(Some(result), sentences.join(" ")).with_extra("data", data.clone()))
    }

    fn rehearse(&self, live: &Live) -> Result<Outcome> {
        let (mut data, mut note) = (Map::new(), String::new());
        if let Some(url) = &self.asking.test_url {
            let request = self.asking.request(url, live)?;
            data = self.asking.send(&request, true, true, live)?;
            data.insert("test", true);
            note = format!(", TEST URL WAS: {url}");
        }
        let judged = self.judge(&data)?;
        Ok(Outcome {
            result: None,
            comment: format!("{} (TEST MODE{note})", judged.comment),
            ..judged
        })
    }

    fn plan(self, wait_for: f64, is_good: fn(&Check, &Map) -> bool) -> Result<Plan> {
        if self.r#match.is_none() && self.status.is_none() {
            let needed = " Either match text (match) or a status code (status) is required.";
            return Ok(Plan::Settled(
                Outcome::failed(needed).with_extra("data", Map::new()),
            ));
        }
        // A pattern that is wrong must not cost a request, or the whole wait.
        self.judge(&Map::new())?;
        let check = Rc::new(self);
        let rehearsed = check.clone();
        let work = move |live: &Live| {
            let request = check.asking.request(&check.name, live)?;
            let ask = || check.asking.send(&request, true, true, live);
            check.judge(
                &check
                    .pace
                    .repeat(wait_for, &ask, &|data| is_good(&check, data))?,
            )
        };
        let rehearse = move |live: &Live| rehearsed.rehearse(live);
        Ok(Plan::UsersRehearsal(Box::new(rehearse), Box::new(work)))
    }
}

fn query(check: Check, _: &Host) -> Result<Plan> {
    let wait_for = check.wait_for.unwrap_or(0.0);
    check.plan(wait_for, |_, data| !data.is_set("error"))
}

fn wait(check: Check, _: &Host) -> Result<Plan> {
    let wait_for = check.wait_for.unwrap_or(300.0);
    check.plan(wait_for, |check, data| {
        check
            .judge(data)
            .is_ok_and(|judged| judged.result == Some(true))
    })
}

//! Salt's arguments as a request, and the response as Salt's dict.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::seconds;
use crate::data::{json, yaml};
use crate::runtime::http::{Request, Response, Unanswered, redact};
use crate::runtime::prelude::*;
use crate::runtime::restrictions::list;

const FORM: &str = "application/x-www-form-urlencoded";

arguments! {
    pub struct Asking {
        /// Such as `POST`.
        method: String = "GET",
        /// What is added to the address after `?`.
        params: Map,
        /// The body: text, or a dict that is sent as a form.
        data: Option<Value>,
        /// A file that holds the body.
        data_file: Option<PathBuf>,
        /// Headers.
        header_dict: Map,
        /// Headers, each as `NAME: VALUE`.
        header_list: Vec<String>,
        /// A file of such lines.
        header_file: Option<PathBuf>,
        /// For basic authentication.
        username: Option<String>,
        /// Its password.
        password: Option<String>,
        /// The two as a list.
        auth: Vec<String>,
        /// Return the body's data as `dict`.
        decode: bool,
        /// `json`, `yaml` or `plain`; by default as the server says. XML is not read.
        decode_type: String = "auto",
        /// Return the response's headers.
        headers: bool,
        /// Where a dry run sends the request. Without it, none is sent.
        test_url: Option<String>,
        /// `proxy_host`, `proxy_port`, `proxy_username`, `proxy_password`, `no_proxy`,
        /// `http_connect_timeout`, `http_request_timeout` and `http_max_body`.
        opts: Map,
        /// With `requests`, a failure is an error, not a dict that holds one.
        backend: Option<String>,
        /// A file of the authorities to trust, in place of the machine's.
        ca_bundle: Option<PathBuf>,
        /// Check the server's certificate.
        verify_ssl: Option<bool>,
        /// The client's certificate and key: one file, or two.
        cert: Vec<PathBuf>,
        /// A file that the body is written to.
        text_out: Option<PathBuf>,
        /// The `User-Agent`.
        agent: Option<String>,
        /// Count a status outside 200 to 299 as a failure.
        raise_error: bool = true,
        /// Return the body as text, not bytes.
        decode_body: bool = true,
        /// Requests are not logged.
        _hide_fields: Needless,
        /// Salt reads it only without options, which a function always has.
        _node: Needless,
        /// The address names the port.
        _port: Needless,
        _cookies: Unsupported,
        _persist_session: Unsupported,
        _data_render: Unsupported,
        _header_render: Unsupported,
        _headers_out: Unsupported,
        _decode_out: Unsupported,
        _stream: Unsupported,
        _handle: Unsupported,
        _formdata: Unsupported,
    }
}

/// Python's `quote_plus`.
fn escaped(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' ' => "+".to_owned(),
        _ if byte.is_ascii_alphanumeric() || b"_.-~".contains(&byte) => char::from(byte).into(),
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(escape).collect()
}

fn form(fields: &Map) -> String {
    let pair = |(name, value): (&Value, &Value)| {
        escaped(&name.to_string()) + "=" + &escaped(&value.to_string())
    };
    fields.iter().map(pair).collect::<Vec<_>>().join("&")
}

fn with_params(url: &str, params: &Map) -> String {
    let url = url.split('#').next().unwrap_or(url);
    match (params.is_empty(), url.contains('?')) {
        (true, _) => url.to_owned(),
        (false, true) => format!("{}&{}", url.trim_end_matches('&'), form(params)),
        (false, false) => format!("{url}?{}", form(params)),
    }
}

fn text_of(path: &Path, host: &Host) -> Result<String> {
    host.read_text(path)?
        .with_context(|| format!("{} does not exist", path.display()))
}

/// `content-type` as `Content-Type`.
fn titled(name: &str) -> String {
    let mut titled = String::new();
    for letter in name.chars() {
        let starts_word = titled.is_empty() || titled.ends_with('-');
        titled.push(if starts_word {
            letter.to_ascii_uppercase()
        } else {
            letter
        });
    }
    titled
}

impl Asking {
    fn option<T: FromValue>(&self, name: &str, host: &Host) -> Result<Option<T>> {
        let given = self.opts.get(name).or(host.opts().get(name));
        Option::from_value(given.filter(|it| *it != "").cloned().unwrap_or_default())
            .with_context(|| format!("the option `{name}`"))
    }

    fn proxy(&self, url: &str, host: &Host) -> Result<Option<String>> {
        let text = |name| self.option::<String>(name, host);
        let (Some(proxy), Some(port)) = (text("proxy_host")?, text("proxy_port")?) else {
            return Ok(None);
        };
        let server = url.split(['/', '?']).nth(2).unwrap_or_default();
        let server = server
            .rsplit('@')
            .next()
            .and_then(|it| it.split(':').next());
        let exempt = list(self.option("no_proxy", host)?.as_ref());
        if exempt.iter().any(|name| Some(name.as_str()) == server) {
            return Ok(Some(String::new()));
        }
        let login = text("proxy_username")?.zip(text("proxy_password")?);
        let login = login.map(|(user, password)| format!("{user}:{password}@"));
        Ok(Some(format!(
            "http://{}{proxy}:{port}",
            login.unwrap_or_default()
        )))
    }

    fn header_lines(&self, host: &Host) -> Result<Vec<(String, String)>> {
        let mut headers: Vec<(String, String)> = Vec::new();
        let mut set = |name: &str, value: &str| {
            let name = name.trim().to_ascii_lowercase();
            headers.retain(|(known, _)| *known != name);
            headers.push((name, value.trim().to_owned()));
        };
        if self.method == "POST" || self.data.as_ref().is_some_and(|it| it.as_map().is_some()) {
            set("content-type", FORM);
        }
        for (name, value) in &self.header_dict {
            set(&name.to_string(), &value.to_string());
        }
        let lines = match &self.header_file {
            Some(path) => text_of(path, host)?,
            None => self.header_list.join("\n"),
        };
        for (name, value) in lines.lines().filter_map(|line| line.split_once(':')) {
            set(name.trim_start_matches('\u{feff}'), value);
        }
        if let Some(agent) = &self.agent {
            set("user-agent", agent);
        }
        let login = match (&self.auth[..], &self.username) {
            ([user, password], _) => Some(format!("{user}:{password}")),
            ([], Some(user)) => Some(format!("{user}:{}", self.password.as_deref().unwrap_or(""))),
            ([], None) => None,
            _ => bail!("`auth` must be a list of a user and a password"),
        };
        if let Some(login) = login {
            set(
                "authorization",
                &format!("Basic {}", BASE64_STANDARD.encode(login)),
            );
        }
        Ok(headers)
    }

    pub fn request(&self, url: &str, host: &Host) -> Result<Request> {
        ensure!(
            url.starts_with("http://") || url.starts_with("https://"),
            "Unsupported url scheme: {}",
            redact(url)
        );
        let body = match (&self.data_file, &self.data) {
            (Some(path), _) => Some(
                host.read(path)?
                    .with_context(|| format!("{} does not exist", path.display()))?,
            ),
            (None, None) => None,
            (None, Some(Value::Map(fields))) => Some(form(fields).into()),
            (None, Some(Value::Bytes(bytes))) => Some(bytes.clone()),
            (None, Some(Value::List(_))) => bail!("`data` must be text or a dict, not a list"),
            (None, Some(text)) => Some(text.to_string().into()),
        };
        let milliseconds = |name, default| {
            let limit = seconds(name, self.option(name, host)?.unwrap_or(default))?;
            anyhow::Ok(limit.as_millis().min(u32::MAX.into()) as u64)
        };
        let ca_bundle = self.ca_bundle.clone().or(self.option("ca_bundle", host)?);
        let mut identity = String::new();
        for path in &self.cert {
            identity += &(text_of(path, host)? + "\n");
        }
        let usual = Request::new(&self.method, &with_params(url, &self.params));
        Ok(Request {
            headers: self.header_lines(host)?,
            body,
            verify_ssl: (self.verify_ssl.or(self.option("verify_ssl", host)?)).unwrap_or(true),
            ca_bundle: ca_bundle.map(|path| text_of(&path, host)).transpose()?,
            identity: Some(identity).filter(|pem| !pem.is_empty()),
            proxy: self.proxy(url, host)?,
            connect_ms: milliseconds("http_connect_timeout", 20.0)?,
            total_ms: Some(milliseconds("http_request_timeout", 3600.0)?),
            max_body: (self.option("http_max_body", host)?.unwrap_or(u64::MAX)).min(usual.max_body),
            ..usual
        })
    }

    fn body(&self, response: &Response) -> Value {
        let kind = response
            .header("content-type")
            .unwrap_or_default()
            .to_ascii_lowercase();
        if !self.decode_body {
            Value::Bytes(response.body.clone())
        } else if kind.contains("iso-8859-1") || kind.contains("latin") {
            Value::Str(response.body.iter().copied().map(char::from).collect())
        } else {
            Value::text_or_bytes(response.body.clone())
        }
    }

    /// Salt's dict. It always has `body`, and `status` and `text` if they are wanted.
    pub fn send(&self, request: &Request, status: bool, text: bool, live: &Live) -> Result<Map> {
        let backend = self.backend.clone().or(self.option("backend", live)?);
        // Salt turns to that library for a proxy.
        let raises = backend.is_some_and(|name| name == "requests")
            || request.proxy.as_ref().is_some_and(|it| !it.is_empty());
        let response = match live.fetcher()?.request(request) {
            Ok(response) => response,
            Err(error) => {
                return match error.downcast_ref().filter(|_| !raises) {
                    Some(Unanswered::TimedOut(why)) => Ok(map! {"status" => 599, "error" => why}),
                    Some(Unanswered::Failed(why)) if status => {
                        Ok(map! {"status" => 0, "error" => why})
                    }
                    Some(Unanswered::Failed(why)) => Ok(map! {"error" => why}),
                    _ => Err(error),
                };
            }
        };
        let (code, reason, body) = (response.status, &response.reason, self.body(&response));
        if raises && code >= 400 {
            let side = if code < 500 { "Client" } else { "Server" };
            bail!(
                "{code} {side} Error: {reason} for url: {}",
                redact(&request.url)
            );
        }
        if self.raise_error && !(200..300).contains(&code) {
            let error = format!("HTTP {code}: {reason}");
            return Ok(map! {"status" => code, "error" => error, "body" => body});
        }
        if let Some(path) = &self.text_out {
            live.write_file(path, &response.body)?;
        }
        let mut answer = map! {"body" => &body};
        if status {
            answer.insert("status", code);
        }
        if self.headers {
            let headers = answer.child("headers");
            for (name, value) in &response.headers {
                let name = titled(name);
                let earlier = headers.get(&name).map(|earlier| format!("{earlier},"));
                headers.insert(name, earlier.unwrap_or_default() + value);
            }
        }
        let data = self.decode.then(|| self.decoded(&response)).transpose()?;
        if text || data == Some(None) {
            answer.insert("text", body);
        }
        if let Some(data) = data.flatten() {
            answer.insert("dict", data);
        }
        Ok(answer)
    }

    /// `None` for plain text.
    fn decoded(&self, response: &Response) -> Result<Option<Value>> {
        let said = response.header("content-type").unwrap_or("json");
        let guessed = ["xml", "json", "yaml"]
            .into_iter()
            .find(|it| said.contains(it));
        let kind = match self.decode_type.as_str() {
            "auto" => guessed.unwrap_or("plain"),
            given => given,
        };
        let text = String::from_utf8_lossy(&response.body);
        let loaded = match kind {
            "plain" => return Ok(None),
            "json" => json::load(&text),
            "yaml" => yaml::load(&text),
            _ => bail!("brine does not decode {kind}; set `decode_type` to json, yaml or plain"),
        };
        Ok(Some(
            loaded.with_context(|| format!("the response is not {kind}"))?,
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_cannot_start_another() {
        assert_eq!(
            with_params("http://a/b?x=1#top", &map! {"q" => "é &y=2", "n" => 3}),
            "http://a/b?x=1&q=%C3%A9+%26y%3D2&n=3"
        );
    }
}

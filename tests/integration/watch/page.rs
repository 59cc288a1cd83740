//! What `brine --web` answers, and to whom. `tests/full/page` shows it to a browser.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::{Staying, give_pillar, text};
use crate::site::{Site, wait_until};

struct Page {
    address: String,
    token: String,
    _server: Staying,
}

impl Page {
    fn serve(site: &Site) -> Page {
        let _server = Staying::start(site, "web", "--web");
        wait_until("the URL is printed", || {
            site.read("web.out").ends_with('\n')
        });
        let url = site.read("web.out");
        let [address, token] = [2, 3].map(|part| url.split('/').nth(part).unwrap().to_owned());
        Page {
            address,
            token,
            _server,
        }
    }

    fn ask(&self, method: &str, path: &str, host: &str) -> String {
        let (mut stream, mut answer) = (TcpStream::connect(&self.address).unwrap(), String::new());
        let path = path.replace("TOKEN", &self.token);
        write!(
            stream,
            "{method} {path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n"
        )
        .unwrap();
        stream.read_to_string(&mut answer).unwrap();
        answer
    }
}

#[test]
fn it_answers_only_a_reader_with_the_token_and_its_own_name() {
    let site = Site::new(&["a"]);
    let page = Page::serve(&site);
    assert!(page.address.starts_with("127.0.0.1:"));
    for (method, path, host, status) in [
        ("GET", "/TOKEN/", "localhost:8080", "200"),
        ("GET", "/", "localhost", "403"),
        ("GET", "/TOKENx/", "localhost", "403"),
        ("GET", "/TOKEN/", "localhost.example.com", "403"),
        ("POST", "/TOKEN/", "localhost", "405"),
        ("GET", "/TOKEN/job/..%2F..%2Froster", "localhost", "404"),
    ] {
        assert_eq!(
            &page.ask(method, path, host)[9..12],
            status,
            "{method} {path} at {host}"
        );
    }
}

#[test]
fn without_a_watch_it_shows_drift_and_a_masked_diff_from_the_records() {
    let site = Site::new(&["a"]);
    give_pillar(&site, "a", "word: walnut");
    site.write("motd", "word = pear\n<b>old</b>\n");
    site.write(
        "salt/s.sls",
        "$SITE/motd: {file.managed: [contents: 'word = {{ pillar.word }}']}",
    );
    site.json("a state.apply s test=True", 0);
    let page = Page::serve(&site);
    assert!(
        page.ask("GET", "/TOKEN/", "localhost")
            .contains("has drifted")
    );
    let jobs = site.json("--list-jobs", 0);
    let (jid, job) = jobs.as_object().unwrap().iter().next().unwrap();
    let shown = page.ask("GET", &format!("/TOKEN/job/{jid}"), "localhost");
    for wanted in [
        "-&lt;b&gt;old&lt;/b&gt;",
        "+word = **********",
        text(&job["user"]),
    ] {
        assert!(shown.contains(wanted), "{wanted} is not in {shown}");
    }
    assert!(!shown.contains("walnut"));
}

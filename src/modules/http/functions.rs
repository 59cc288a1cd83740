//! The functions of `http`.

use super::Pace;
use super::request::Asking;
use crate::runtime::prelude::*;

arguments! {
    pub struct Wish {
        /// Return the status.
        status: bool,
        /// Return the body as `text` too.
        text: bool,
        /// Send nothing, unless to `test_url`.
        test: bool,
        asking: Asking,
    }
}

exec! {
    /// Send a request. The answer has `body`, and `error` if it failed.
    #[positions(1, "")]
    "http.query" => query(Ask {
        /// The address.
        url: String,
        wish: Wish,
    }),
    /// The same, again and again until there is no `error`.
    #[positions(2, "")]
    "http.wait_for_successful_query" => wait(Wait {
        /// The address.
        url: String,
        /// For how many seconds.
        wait_for: f64 = 300,
        pace: Pace,
        wish: Wish,
    }),
}

fn query(Ask { url, wish }: Ask, live: &Live) -> Result<Map> {
    let pace = Pace {
        request_interval: 0.0,
    };
    wait(
        Wait {
            url,
            wait_for: 0.0,
            pace,
            wish,
        },
        live,
    )
}

fn wait(
    Wait {
        url,
        wait_for,
        pace,
        wish,
    }: Wait,
    live: &Live,
) -> Result<Map> {
    let url = match (wish.test, &wish.asking.test_url) {
        (false, _) => &url,
        (true, Some(url)) => url,
        (true, None) => return Ok(Map::new()),
    };
    let request = wish.asking.request(url, live)?;
    let ask = || wish.asking.send(&request, wish.status, wish.text, live);
    let mut answer = pace.repeat(wait_for, &ask, &|answer| !answer.is_set("error"))?;
    if wish.test {
        answer.insert("test", true);
    }
    Ok(answer)
}

//! What the page knows from the bus, while a watch runs.

use std::collections::VecDeque;
use std::io::BufRead;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::bus::{self, Address};
use crate::data::{Value, locked, yaml};

const MOST_EVENTS: usize = 50;
/// The page is fetched every second. A job's own page has all of its return.
const LONGEST_TEXT: usize = 4000;

#[derive(Default)]
pub struct Feed {
    /// The data of the last `bus::PRESENT`. `None` without a watch.
    pub presence: Option<Value>,
    /// Newest first.
    pub events: VecDeque<Item>,
    count: u64,
}

pub struct Item {
    pub number: u64,
    pub tag: String,
    pub host: Option<String>,
    pub stamp: String,
    pub text: String,
}

impl Feed {
    /// A watch may start and end at any time.
    pub fn follow(address: Address) -> Arc<Mutex<Feed>> {
        let feed = Arc::<Mutex<Feed>>::default();
        let filled = feed.clone();
        std::thread::spawn(move || {
            loop {
                if let Ok(Some(lines)) = address.listen(true) {
                    locked(&filled).events.clear();
                    for (tag, data) in lines.lines().map_while(|line| bus::parse(&line.ok()?).ok())
                    {
                        locked(&filled).add(tag, data);
                    }
                    locked(&filled).presence = None;
                }
                std::thread::sleep(Duration::from_millis(500));
            }
        });
        feed
    }

    fn add(&mut self, tag: String, data: Value) {
        if tag == bus::PRESENT {
            self.presence = Some(data);
            return;
        }
        let mut text = yaml::dump(&data, yaml::Flow::Never);
        if text.len() > LONGEST_TEXT {
            text.replace_range(text.floor_char_boundary(LONGEST_TEXT).., "…");
        }
        self.count += 1;
        self.events.truncate(MOST_EVENTS - 1);
        self.events.push_front(Item {
            number: self.count,
            host: data.get("id").and_then(Value::as_str).map(String::from),
            stamp: data.get("_stamp").map(Value::to_string).unwrap_or_default(),
            tag,
            text,
        });
    }
}

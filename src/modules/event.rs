//! Events of the user's own, for the bus of `brine --watch`.

use crate::runtime::prelude::*;
use crate::wire::Level;

/// What the controller is asked, with a tag and data. It answers whether a watch has heard them.
pub const FIRE: &str = "event fire";
const UNHEARD: &str = "nobody heard it: no `brine --watch` is running with this config folder, or \
    this host has sent too many";

arguments! {
    pub struct Content {
        /// What the event says.
        data: Option<Value>,
        _preload: Unsupported,
        /// Add the environment, or the variables in a list.
        with_env: Option<Value>,
        /// Add the grains, or those in a list.
        with_grains: Option<Value>,
        /// Add the pillar, or the keys in a list.
        with_pillar: Option<Value>,
    }
}

exec! {
    /// Put an event on the bus. `False` if no `brine --watch` is running.
    "event.send" => send(Send {
        /// Its tag. Salt's own, and those of other hosts, are refused.
        tag: String,
        content: Content,
        /// Add `saltenv` and `pillarenv`.
        with_env_opts: bool,
        /// Further data.
        kwargs: Rest,
    }),
    /// The same, with the data first.
    "event.fire_master" strict => fire_master(FireMaster {
        /// What the event says.
        data: Value,
        /// Its tag.
        tag: String,
        _preload: Unsupported,
    }),
}

state! {
    /// Put an event on the bus. It fails if no `brine --watch` is running.
    "event.send" | "event.fire_master" | "event.mod_watch" => sent(Sent {
        /// Its tag.
        name: String,
        content: Content,
        /// Report the event as a change.
        show_changed: bool = true,
        /// Further data.
        kwargs: Rest,
    }),
    /// Put an event on the bus only if a watched state changes.
    "event.wait" => wait(Sent),
}

impl Content {
    fn gathered(self, keywords: Map, host: &Host) -> Result<Map> {
        let mut data = Map::new();
        let mut add = |key, wanted: Option<Value>, read: &dyn Fn() -> Result<Map>| {
            if let Some(wanted) = wanted.filter(Value::is_truthy) {
                let mut all = read()?;
                all.retain(|name, _| wanted.as_list().is_none_or(|names| names.contains(name)));
                data.insert(key, all);
            }
            anyhow::Ok(())
        };
        add("environ", self.with_env, &|| {
            Map::from_value(host.consult("environ.items", Arguments::default())?)
        })?;
        add("grains", self.with_grains, &|| host.all_grains())?;
        add("pillar", self.with_pillar, &|| {
            Ok(Map::clone(&*host.pillar()?))
        })?;
        data.extend(keywords);
        data.extend(Map::from_value(self.data.into()).map_err(|error| anyhow!("`data` {error}"))?);
        Ok(data)
    }
}

fn fire(tag: &str, data: Value, live: &Live) -> Result<bool> {
    let answer = live.ask_controller(FIRE, vec![tag.into(), data].into())?;
    Ok(answer.is_truthy())
}

fn fire_master(FireMaster { data, tag, .. }: FireMaster, live: &Live) -> Result<bool> {
    let is_heard = fire(&tag, data, live)?;
    if !is_heard {
        live.log(Level::Warning, format!("the event {tag}: {UNHEARD}"));
    }
    Ok(is_heard)
}

fn send(args: Send, live: &Live) -> Result<bool> {
    let mut keywords = Map::new();
    if args.with_env_opts {
        keywords
            .extend(["saltenv", "pillarenv"].map(|key| (key.into(), live.opts().get(key).into())));
    }
    keywords.extend(args.kwargs.0);
    let firing = FireMaster {
        data: args.content.gathered(keywords, live)?.into(),
        tag: args.tag,
        _preload: Unsupported,
    };
    fire_master(firing, live)
}

fn sent(args: Sent, _: &Host) -> Result<Plan> {
    let changes = match args.show_changed {
        true => map! {"tag" => &args.name, "data" => args.content.data.as_ref()},
        false => Map::new(),
    };
    Ok(Plan::change(
        "Event would have been fired",
        changes.clone(),
        move |live| {
            let data = args.content.gathered(args.kwargs.0, live)?;
            Ok(match fire(&args.name, data.into(), live)? {
                true => Outcome::ok("Event fired"),
                false => Outcome::failed(format!("Event fired, but {UNHEARD}")),
            }
            .with_changes(changes))
        },
    ))
}

fn wait(_: Sent, _: &Host) -> Result<Plan> {
    Ok(Plan::already_right(""))
}

//! Lines that several states gather for one file, to be written by a later `file.managed` or
//! `file.blockreplace`.

use crate::runtime::engine::LowState;
use crate::runtime::engine::graph::reference;
use crate::runtime::prelude::*;
use crate::wire::Chunk;

state! {
    /// Gather text for a file's template, as `accumulator`, or for its block. The file's state must
    /// require this one.
    "file.accumulated" => accumulated(Accumulated {
        /// The key that the text is gathered under.
        name: String,
        /// The path of the file.
        filename: PathBuf,
        /// A text, or a list of them.
        text: Vec<Value>,
    }),
}

struct Accumulator {
    file: PathBuf,
    name: String,
    texts: Vec<Value>,
    /// The IDs of the file states that require one of those that filled it.
    readers: Vec<String>,
}

#[derive(Default)]
struct Gathered(Vec<Accumulator>);

fn accumulated(
    Accumulated {
        name,
        filename,
        text,
    }: Accumulated,
    host: &Host,
) -> Result<Plan> {
    let own = host
        .chunk()
        .context("file.accumulated works only in a state run")?;
    let requires_this = |chunk: &Chunk| {
        let mut entries = ["require", "watch"]
            .into_iter()
            .filter_map(|key| chunk.args.get(key))
            .flat_map(Value::items);
        entries.any(|entry| {
            [&own.id, &name]
                .map(Value::from)
                .contains(reference(entry).1)
        })
    };
    let readers: Vec<String> = host.memo(|low: &mut LowState| {
        low.0
            .iter()
            .filter(|chunk| chunk.state == "file" && requires_this(chunk))
            .map(|chunk| chunk.id.clone())
            .collect()
    });
    ensure!(
        !readers.is_empty(),
        "Orphaned accumulator {name} in {}:{}",
        Value::from(own.sls.as_ref()),
        own.id
    );
    let comment = format!(
        "Accumulator {name} for file {} was charged by text",
        filename.display()
    );
    let grew = host.memo(|Gathered(all)| {
        let at = all
            .iter()
            .position(|it| it.file == filename && it.name == name)
            .unwrap_or_else(|| {
                all.push(Accumulator {
                    file: filename,
                    name,
                    texts: Vec::new(),
                    readers: Vec::new(),
                });
                all.len() - 1
            });
        let (accumulator, given) = (&mut all[at], text.len());
        accumulator.readers.extend(readers);
        let mut repeated = 0;
        for text in text {
            if accumulator.texts.contains(&text) {
                repeated += 1
            } else {
                accumulator.texts.push(text)
            }
        }
        repeated < given
    });
    Ok(Plan::already_right(if grew {
        comment
    } else {
        String::new()
    }))
}

pub fn for_template(file: &Path, host: &Host) -> Option<Map> {
    let texts: Map = host.memo(|Gathered(all)| {
        all.iter()
            .filter(|it| it.file == file)
            .map(|it| (&it.name, it.texts.clone()))
            .collect()
    });
    Some(texts).filter(|texts| !texts.is_empty())
}

/// The lines gathered for the running state, or if there are none, all for the file.
pub fn for_block(file: &Path, host: &Host) -> Vec<String> {
    let id = host
        .chunk()
        .map(|chunk| chunk.id.clone())
        .unwrap_or_default();
    host.memo(|Gathered(all)| {
        let (own, others): (Vec<_>, Vec<_>) = all
            .iter()
            .filter(|it| it.file == file)
            .partition(|it| it.readers.contains(&id));
        if own.is_empty() { others } else { own }
            .into_iter()
            .flat_map(|it| &it.texts)
            .map(Value::to_string)
            .collect()
    })
}

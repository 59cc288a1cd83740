//! The functions of `debconf`.

use crate::runtime::prelude::*;

exec! {
    /// Every package's questions, each as its name, type and answer.
    "debconf.get_selections" strict => get_selections(Selections {
        /// Include the questions whose answer is empty.
        fetchempty: bool = true,
    }),
    /// The same for one package.
    "debconf.show" strict => show(Show {
        /// The package.
        name: String,
    }),
    /// Set one answer.
    "debconf.set" strict => set(Set {
        /// The package.
        package: String,
        /// The question.
        question: String,
        /// Its type, such as `string` or `boolean`.
        r#type: String,
        /// The answer.
        value: String,
        /// Further words of the answer.
        extra: Varargs,
    }),
    /// Load a file of answers.
    "debconf.set_file" => set_file(SetFile {
        /// The file, on the host or from any source.
        path: String,
        /// The environment of a `salt://` file.
        saltenv: Option<String>,
    }),
}

fn get_selections(Selections { fetchempty }: Selections, host: &Host) -> Result<Map> {
    let listed = |answers: Vec<[String; 3]>| {
        answers
            .into_iter()
            .filter(|it| fetchempty || !it[2].is_empty())
            .map(Vec::from)
            .collect::<Value>()
    };
    Ok(host
        .debconf_answers()?
        .into_iter()
        .map(|(package, answers)| (package, listed(answers)))
        .filter(|it| it.1.is_truthy())
        .collect())
}

fn show(Show { name }: Show, host: &Host) -> Result<Option<Value>> {
    Ok(get_selections(Selections { fetchempty: true }, host)?.remove(&name))
}

fn set(
    Set {
        package,
        question,
        r#type,
        value,
        extra,
    }: Set,
    live: &Live,
) -> Result<bool> {
    live.set_debconf(
        &package,
        &[
            question,
            r#type,
            [vec![value], extra.texts()].concat().join(" "),
        ],
    )
    .map(|()| true)
}

fn set_file(SetFile { path, saltenv }: SetFile, live: &Live) -> Result<bool> {
    live.load_debconf(&live.in_saltenv(saltenv.as_deref()).source_text(&path)?)
        .map(|()| true)
}

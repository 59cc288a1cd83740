//! The arguments of a filter, test, method or function.

use anyhow::{Context, Result, bail, ensure};

use super::{Py, Python, check_size};

/// A filter, a test or a method. It gets the value that it is applied to.
pub type Method = fn(&Py, Args) -> Result<Py>;

/// An entry may have several names, with spaces between.
pub fn find<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table
        .iter()
        .find(|(names, _)| names.split(' ').any(|known| known == name))
        .map(|(_, entry)| *entry)
}

#[derive(Clone, Default)]
pub struct Args {
    pub positional: Vec<Py>,
    pub keywords: Vec<(String, Py)>,
}

/// One parameter, with its value if one was given.
pub struct Arg {
    name: &'static str,
    pub given: Option<Py>,
}

impl Args {
    pub fn keyword(&mut self, name: &str) -> Option<Py> {
        let index = self
            .keywords
            .iter()
            .position(|(keyword, _)| keyword == name)?;
        Some(self.keywords.remove(index).1)
    }

    /// Takes the first argument, for a function that passes the others on.
    pub fn shift(&mut self) -> Result<Py> {
        ensure!(!self.positional.is_empty(), "an argument is missing");
        Ok(self.positional.remove(0))
    }

    pub fn bind<const N: usize>(self, names: [&'static str; N]) -> Result<[Arg; N]> {
        let mut bound = names.map(|name| Arg { name, given: None });
        self.fill(&mut bound)?;
        Ok(bound)
    }

    /// The value of a single, required parameter.
    pub fn one(self, name: &'static str) -> Result<Py> {
        let [only] = self.bind([name])?;
        only.required().cloned()
    }

    fn fill(mut self, parameters: &mut [Arg]) -> Result<()> {
        ensure!(
            self.positional.len() <= parameters.len(),
            "it takes at most {} argument(s)",
            parameters.len()
        );
        for (index, parameter) in parameters.iter_mut().enumerate() {
            parameter.given = self
                .positional
                .get(index)
                .cloned()
                .or_else(|| self.keyword(parameter.name));
        }
        match self.keywords.first() {
            Some((keyword, _)) => bail!("unexpected keyword argument '{keyword}'"),
            None => Ok(()),
        }
    }
}

impl Arg {
    pub fn required(&self) -> Result<&Py> {
        self.given
            .as_ref()
            .with_context(|| format!("the argument '{}' is missing", self.name))
    }

    /// Its value, unless that is `None`.
    pub fn some(&self) -> Option<&Py> {
        self.given.as_ref().filter(|value| !value.is_none())
    }

    pub fn or(&self, default: impl Into<Py>) -> Py {
        self.given.clone().unwrap_or_else(|| default.into())
    }

    pub fn text(&self) -> Result<&str> {
        self.required()?.expect_text()
    }

    pub fn some_text(&self) -> Result<Option<&str>> {
        self.some().map(Py::expect_text).transpose()
    }

    pub fn text_or<'a>(&'a self, default: &'a str) -> Result<&'a str> {
        Ok(self.some_text()?.unwrap_or(default))
    }

    pub fn int_or(&self, default: i128) -> Result<i128> {
        self.some().map_or(Ok(default), Py::expect_int)
    }

    /// A length or a count. Below zero is zero.
    pub fn size_or(&self, default: usize) -> Result<usize> {
        check_size(usize::try_from(self.int_or(default as i128)?.max(0))?)
    }

    pub fn flag_or(&self, default: bool) -> Result<bool> {
        self.given.as_ref().map_or(Ok(default), Py::truth)
    }

    pub fn flag(&self) -> Result<bool> {
        self.flag_or(false)
    }
}

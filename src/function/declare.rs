//! One declaration gives a set of arguments its struct, its checks and its documentation.

/// Documentation stays on the controller: a thin is smaller without it.
pub const fn prose(text: &'static str) -> &'static str {
    if cfg!(feature = "controller") {
        text
    } else {
        ""
    }
}

/// Declares arguments, in the order in which they can be given by position.
///
/// A field may be left out of a call if it has a default (`= any value`), or is an `Option`, a
/// `bool`, a `Vec` or a `Map`. A field whose type is another declared struct stands for that
/// struct's own arguments. A leading `_` is not part of an argument's name: it marks one that is
/// never read, such as a `Needless` or an `Unsupported`.
macro_rules! arguments {
    ($($(#[$attribute:meta])* pub struct $name:ident {
        $($(#[doc = $doc:literal])* $field:ident : $kind:ty $(= $default:expr)?),* $(,)?
    })*) => {$(
        $(#[$attribute])*
        pub struct $name {
            $(pub $field: $kind,)*
        }

        impl $crate::function::Param for $name {
            const FIELDS: &'static [$crate::function::Field] = &[$($crate::function::Field {
                identifier: stringify!($field),
                doc: $crate::function::prose(concat!($($doc),*)),
                note: $crate::function::prose(<$kind as $crate::function::Param>::NOTE),
                default: $crate::function::arguments!(@default $($default)?),
                required: <$kind as $crate::function::Param>::REQUIRED,
                prefix: <$kind as $crate::function::Param>::PREFIX,
                group: <$kind as $crate::function::Param>::FIELDS,
            }),*];

            fn bind(_binder: &mut $crate::function::Binder,
                _: &$crate::function::Field) -> anyhow::Result<Self> {
                let _fields = &mut Self::FIELDS.iter();
                Ok($name { $($field: _binder.next(_fields)?,)* })
            }
        }
    )*};
    (@default) => { None };
    (@default $default:expr) => { Some(|| $crate::data::Value::from($default)) };
}
pub(crate) use arguments;

arguments! {
    pub struct NoArguments {}
}

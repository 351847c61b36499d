//! Stored JSON has types of its own. [`mirror!`] declares one beside a live one, with the
//! conversions between them.
//!
//! The conversions name every field and variant of the live type. So renaming, adding or retyping
//! one stops the build, at the place where the format has to be thought about.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use trycore_proto::slice::{Gate, Phase};

use crate::error::Error;
use crate::files::{self, Kind};
use crate::paths::Paths;
use crate::period::Period;
use crate::process::Argv;

/// The stored form of `Live`.
pub trait Mirror<Live>: Sized {
    fn of(live: &Live) -> Self;

    /// Fails for a value that the live type excludes.
    fn live(self) -> Result<Live, String>;
}

/// What is kept as one JSON object. A new key needs a default. Any other change is a new version,
/// which the object then names under `version`; one that names none is of the first.
pub trait Document: Sized {
    type Stored: Mirror<Self> + Serialize + DeserializeOwned;

    fn to_stored(&self) -> Value {
        serde_json::json!(Self::Stored::of(self))
    }

    fn from_stored(object: Value) -> Result<Self, String> {
        if let Some(version) = object.get("version").filter(|version| **version != 1) {
            return Err(format!("it is in version {version} of its format. Upgrade trycore"));
        }
        serde_json::from_value::<Self::Stored>(object).map_err(|error| error.to_string())?.live()
    }

    /// None if the file is missing or blank.
    fn read_file(path: &Path) -> Result<Option<Self>, Error> {
        let object = files::read_json(path)?;
        object.map(Self::from_stored).transpose().map_err(|why| files::unparsable(path, why))
    }

    fn write_file(&self, path: &Path, kind: Kind) -> Result<(), Error> {
        files::write(path, files::pretty(&self.to_stored()), kind)
    }
}

/// `struct Stored = Live { key: Type, key as renamed_field: Type, }`, or an `enum` likewise.
/// `with { field: value, }` gives the live fields that are not stored.
#[macro_export]
macro_rules! mirror {
    () => {};
    (
        $(#[$meta:meta])*
        struct $name:ident = $live:path {
            $($(#[$key_meta:meta])* $key:ident $(as $field:ident)?: $type:ty,)*
        }
        $(with { $($unstored:ident: $value:expr,)* })?;
        $($rest:tt)*
    ) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        $(#[$meta])*
        pub struct $name { $($(#[$key_meta])* $key: $type,)* }

        const _: () = {
            type Live = $live;
            impl Mirror<Live> for $name {
                fn of(Live { $($($field:)? $key,)* $($($unstored: _,)*)? }: &Live) -> Self {
                    Self { $($key: Mirror::of($key),)* }
                }

                fn live(self) -> Result<Live, String> {
                    $(let $key = self.$key.live()?;)*
                    Ok(Live { $($($field:)? $key,)* $($($unstored: $value,)*)? })
                }
            }
        };
        mirror!($($rest)*);
    };
    (
        $(#[$meta:meta])*
        enum $name:ident = $live:path {$(
            $(#[$variant_meta:meta])*
            $variant:ident
            $(($only:ident: $only_type:ty))?
            $({ $($(#[$key_meta:meta])* $key:ident $(as $field:ident)?: $type:ty),* })?,
        )*};
        $($rest:tt)*
    ) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        $(#[$meta])*
        pub enum $name {$(
            $(#[$variant_meta])* $variant $(($only_type))? $({ $($(#[$key_meta])* $key: $type),* })?,
        )*}

        const _: () = {
            type Live = $live;
            impl Mirror<Live> for $name {
                fn of(live: &Live) -> Self {
                    match live {$(
                        Live::$variant $(($only))? $({ $($($field:)? $key),* })? => Self::$variant
                            $((Mirror::of($only)))? $({ $($key: Mirror::of($key)),* })?,
                    )*}
                }

                fn live(self) -> Result<Live, String> {
                    Ok(match self {$(
                        Self::$variant $(($only))? $({ $($key),* })? => {
                            $($(let $key = $key.live()?;)*)?
                            Live::$variant $(($only.live()?))? $({ $($($field:)? $key),* })?
                        }
                    )*})
                }
            }
        };
        mirror!($($rest)*);
    };
}

pub use crate::mirror;

macro_rules! stored_as_they_are {
    ($($type:ty),*) => {$(
        impl Mirror<$type> for $type {
            fn of(live: &Self) -> Self {
                live.to_owned()
            }

            fn live(self) -> Result<Self, String> {
                Ok(self)
            }
        }
    )*};
}

stored_as_they_are!(bool, char, u8, u32, u64, usize, i32, i64, f64, NonZeroU64, Duration);
stored_as_they_are!(String, PathBuf, Timestamp, serde_json::Number, serde_json::Value);

impl<Live, T: Mirror<Live>> Mirror<Option<Live>> for Option<T> {
    fn of(live: &Option<Live>) -> Self {
        live.as_ref().map(T::of)
    }

    fn live(self) -> Result<Option<Live>, String> {
        self.map(T::live).transpose()
    }
}

impl<Live, T: Mirror<Live>> Mirror<Box<Live>> for Box<T> {
    fn of(live: &Box<Live>) -> Self {
        Box::new(T::of(live))
    }

    fn live(self) -> Result<Box<Live>, String> {
        T::live(*self).map(Box::new)
    }
}

impl<Live, T: Mirror<Live>> Mirror<Arc<Live>> for Box<T> {
    fn of(live: &Arc<Live>) -> Self {
        Box::new(T::of(live))
    }

    fn live(self) -> Result<Arc<Live>, String> {
        T::live(*self).map(Arc::new)
    }
}

impl<Live, T: Mirror<Live>> Mirror<Vec<Live>> for Vec<T> {
    fn of(live: &Vec<Live>) -> Self {
        live.iter().map(T::of).collect()
    }

    fn live(self) -> Result<Vec<Live>, String> {
        self.into_iter().map(T::live).collect()
    }
}

impl<Live, T: Mirror<Live>> Mirror<BTreeMap<String, Live>> for BTreeMap<String, T> {
    fn of(live: &BTreeMap<String, Live>) -> Self {
        live.iter().map(|(key, value)| (key.clone(), T::of(value))).collect()
    }

    fn live(self) -> Result<BTreeMap<String, Live>, String> {
        self.into_iter().map(|(key, value)| Ok((key, value.live()?))).collect()
    }
}

impl<Live, T: Mirror<Live>> Mirror<IndexMap<String, Live>> for IndexMap<String, T> {
    fn of(live: &IndexMap<String, Live>) -> Self {
        live.iter().map(|(key, value)| (key.clone(), T::of(value))).collect()
    }

    fn live(self) -> Result<IndexMap<String, Live>, String> {
        self.into_iter().map(|(key, value)| Ok((key, value.live()?))).collect()
    }
}

impl<A, B, First: Mirror<A>, Second: Mirror<B>> Mirror<(A, B)> for (First, Second) {
    fn of((first, second): &(A, B)) -> Self {
        (First::of(first), Second::of(second))
    }

    fn live(self) -> Result<(A, B), String> {
        Ok((self.0.live()?, self.1.live()?))
    }
}

impl Mirror<Argv> for String {
    fn of(live: &Argv) -> Self {
        live.to_string()
    }

    fn live(self) -> Result<Argv, String> {
        self.parse()
    }
}

impl Mirror<Paths> for Vec<String> {
    fn of(live: &Paths) -> Self {
        live.patterns().to_vec()
    }

    fn live(self) -> Result<Paths, String> {
        self.try_into()
    }
}

/// In seconds.
impl Mirror<Period> for u64 {
    fn of(live: &Period) -> Self {
        live.duration().as_secs()
    }

    fn live(self) -> Result<Period, String> {
        self.to_string().parse()
    }
}

/// By the names that the protocol gives them.
macro_rules! stored_by_name {
    ($($type:ty),*) => {$(
        impl Mirror<$type> for String {
            fn of(live: &$type) -> Self {
                live.to_string()
            }

            fn live(self) -> Result<$type, String> {
                self.parse().map_err(|_| format!("`{self}` is no {}", stringify!($type)))
            }
        }
    )*};
}

stored_by_name!(Gate, Phase);

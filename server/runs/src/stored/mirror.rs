//! Declares a stored type beside a live one, with the conversions between them.
//!
//! The conversions name every field and variant of the live type. So renaming, adding or retyping
//! one stops the build, at the place where the format has to be thought about.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::PathBuf;

use jiff::Timestamp;
use trycore_base::paths::Paths;
use trycore_base::period::Period;
use trycore_base::process::Argv;

use crate::run::budget::Usd;

/// The stored form of `Live`.
pub trait Mirror<Live>: Sized {
    fn of(live: &Live) -> Self;

    /// Fails for a value that the live type excludes.
    fn live(self) -> Result<Live, String>;
}

/// `struct Stored = Live { key: Type, key as renamed_field: Type, }`, or an `enum` likewise.
/// `with { field: value, }` gives the live fields that are not stored.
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

pub(super) use mirror;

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

stored_as_they_are!(bool, char, u8, u32, u64, usize, i32, f64, NonZeroU64);
stored_as_they_are!(String, PathBuf, Timestamp, serde_json::Value);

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

impl Mirror<Usd> for f64 {
    fn of(live: &Usd) -> Self {
        (*live).into()
    }

    fn live(self) -> Result<Usd, String> {
        self.try_into()
    }
}

//! A route of the daemon's local API as a type, which its handler and its callers both name.

use std::marker::PhantomData;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize};

use crate::authority::{Authority, CommandLine};

pub trait Route: 'static {
    const METHOD: &'static str;
    /// It may have one parameter, `{id}`.
    const PATH: &'static str;
    /// A command that it serves, which says who may call it.
    const COMMAND: &'static str;
    type Request: Serialize + DeserializeOwned + Send;
    type Reply;

    fn authority() -> Authority {
        CommandLine::of(Self::COMMAND).authority()
    }
}

/// A request that carries nothing. Whatever body it has is ignored.
#[derive(Debug, Serialize)]
pub struct Nothing;

impl<'de> Deserialize<'de> for Nothing {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Nothing, D::Error> {
        IgnoredAny::deserialize(deserializer).map(|_| Nothing)
    }
}

/// A reply that is streamed, as one line of JSON for each `T`.
pub struct Lines<T>(PhantomData<T>);

/// Declares routes, as `Name: METHOD "path" for "command", Request => Reply;`.
#[macro_export]
macro_rules! routes {
    ($(
        $(#[$doc:meta])*
        $name:ident: $method:ident $path:literal for $command:literal, $request:ty => $reply:ty;
    )*) => {$(
        $(#[$doc])*
        pub struct $name;

        impl $crate::route::Route for $name {
            const METHOD: &'static str = stringify!($method);
            const PATH: &'static str = $path;
            const COMMAND: &'static str = $command;
            type Request = $request;
            type Reply = $reply;
        }
    )*};
}

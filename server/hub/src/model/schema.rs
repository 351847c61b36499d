//! Stand-ins that describe limited text and other crates' types in the OpenAPI document.

use std::borrow::Cow;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use strum::VariantArray;

use super::limits::{LINE_CHARS, NAME_CHARS};

/// One of the names of the enum `T`.
pub struct Named<T>(PhantomData<T>);

impl<T: VariantArray + ToString> JsonSchema for Named<T> {
    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<T>().rsplit("::").next().unwrap_or_default().into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let names: Vec<_> = T::VARIANTS.iter().map(ToString::to_string).collect();
        json_schema!({ "type": "string", "enum": names })
    }
}

macro_rules! text_schemas {
    ($($(#[$doc:meta])* $name:ident { $($keywords:tt)+ })+) => {$(
        $(#[$doc])*
        pub struct $name;

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": "string", $($keywords)+ })
            }
        }
    )+};
}

text_schemas! {
    Time { "format": "date-time" }
    /// What `limits::name` takes.
    Name { "pattern": "^[A-Za-z0-9][A-Za-z0-9._-]*$", "maxLength": NAME_CHARS }
    /// What `limits::line` takes.
    Line { "pattern": r"^ *[^\s\x00-\x1f\x7f-\x9f][^\x00-\x1f\x7f-\x9f]*$", "maxLength": LINE_CHARS }
}

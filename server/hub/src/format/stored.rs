//! The way between a live value and its stored form.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub trait Stored {
    type Form: Serialize + DeserializeOwned;

    fn to_form(&self) -> Self::Form;

    fn from_form(form: Self::Form) -> Self;
}

/// Declares the forms of structs: `Live as Form { "key" field: LiveType, … }`.
macro_rules! records {
    ($(
        $(#[$on_form:meta])*
        $live:ident as $form:ident { $($(#[$on_key:meta])* $key:literal $field:ident: $type:ty,)+ }
    )+) => {$(
        #[derive(Serialize, Deserialize)]
        $(#[$on_form])*
        pub struct $form {
            $($(#[$on_key])* #[serde(rename = $key)] pub $field: <$type as Stored>::Form,)+
        }

        impl Stored for $live {
            type Form = $form;

            fn to_form(&self) -> $form {
                $form { $($field: <$type>::to_form(&self.$field),)+ }
            }

            fn from_form(form: $form) -> $live {
                $live { $($field: <$type>::from_form(form.$field),)+ }
            }
        }
    )+};
}

/// Declares the forms of plain enums: `Live as Form { "word" Variant, … }`.
macro_rules! words {
    ($($live:ident as $form:ident { $($word:literal $variant:ident),+ $(,)? })+) => {$(
        #[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum $form {
            $(#[serde(rename = $word)] $variant,)+
        }

        impl Stored for $live {
            type Form = $form;

            fn to_form(&self) -> $form {
                match self {
                    $($live::$variant => $form::$variant,)+
                }
            }

            fn from_form(form: $form) -> $live {
                match form {
                    $($form::$variant => $live::$variant,)+
                }
            }
        }
    )+};
}

pub(super) use {records, words};

macro_rules! as_they_are {
    ($($type:ty),+) => {$(
        impl Stored for $type {
            type Form = $type;

            fn to_form(&self) -> $type {
                self.to_owned()
            }

            fn from_form(form: $type) -> $type {
                form
            }
        }
    )+};
}

as_they_are!(bool, i32, i64, u32, String, Timestamp, Value);

impl<T: Stored> Stored for Option<T> {
    type Form = Option<T::Form>;

    fn to_form(&self) -> Self::Form {
        self.as_ref().map(T::to_form)
    }

    fn from_form(form: Self::Form) -> Self {
        form.map(T::from_form)
    }
}

impl<T: Stored> Stored for Vec<T> {
    type Form = Vec<T::Form>;

    fn to_form(&self) -> Self::Form {
        self.iter().map(T::to_form).collect()
    }

    fn from_form(form: Self::Form) -> Self {
        form.into_iter().map(T::from_form).collect()
    }
}

impl<T: Stored + Ord> Stored for BTreeSet<T> {
    type Form = Vec<T::Form>;

    fn to_form(&self) -> Self::Form {
        self.iter().map(T::to_form).collect()
    }

    fn from_form(form: Self::Form) -> Self {
        form.into_iter().map(T::from_form).collect()
    }
}

impl<K: Stored<Form: Ord> + Ord, V: Stored> Stored for BTreeMap<K, V> {
    type Form = BTreeMap<K::Form, V::Form>;

    fn to_form(&self) -> Self::Form {
        self.iter().map(|(key, value)| (key.to_form(), value.to_form())).collect()
    }

    fn from_form(form: Self::Form) -> Self {
        form.into_iter().map(|(key, value)| (K::from_form(key), V::from_form(value))).collect()
    }
}

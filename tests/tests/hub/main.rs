//! A served hub seen from outside: agents call its HTTP API, and people run `trycore hub …`.

#![allow(clippy::unwrap_used)]

/// Makes two tests of each function of a `Store`: `sqlite::NAME` and `postgres::NAME`.
macro_rules! on_both_stores {
    ($($test:ident),+ $(,)?) => {
        mod sqlite {
            $(#[test]
            fn $test() {
                super::$test(trycore_tests::served::Store::Sqlite);
            })+
        }

        mod postgres {
            $(#[test]
            fn $test() {
                if let Some(store) = trycore_tests::served::Store::postgres() {
                    super::$test(store);
                }
            })+
        }
    };
}

mod access;
mod backlog;
mod claims;
mod clones;
mod context;
mod decisions;
mod delivery;
mod epics;
mod events;
#[cfg(unix)]
mod failover;
#[cfg(unix)]
mod replicas;
mod serving;
mod transfer;

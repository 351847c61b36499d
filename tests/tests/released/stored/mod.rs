//! Each fixture shows what the release showed, and its work goes on.

mod fixture;
mod shown;
mod solo;
mod team;

//! Names of runs, teams and tasks.

pub use trycore_base::text::{count, join, line, sentence, some_of};

use crate::error::{Result, usage};

const MAX_NAME_BYTES: usize = 48;

/// Names become parts of branches, folders and command lines, so they are plain.
pub fn check_name(noun: &str, name: &str) -> Result<()> {
    let plain = name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_'));
    if plain && name.starts_with(char::is_alphanumeric) && name.len() <= MAX_NAME_BYTES {
        return Ok(());
    }
    Err(usage!(
        "`{}` cannot name a {noun}. Use up to {MAX_NAME_BYTES} letters, digits, `-` and `_`, \
         beginning with a letter or a digit.",
        line(name, 60)
    ))
}

/// A name made of the first words of a goal.
pub fn slug(goal: &str) -> String {
    let words = goal.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let slug = join(words.take(4), "-").to_lowercase();
    let slug = slug[..slug.floor_char_boundary(32)].trim_end_matches('-');
    check_name("run", slug).map_or("run", |()| slug).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_goal_gives_a_valid_slug() {
        assert_eq!(slug("Add a cart, with totals"), "add-a-cart-with");
        assert_eq!(slug("../?!"), "run");
        assert!(check_name("run", &slug(&"añ".repeat(90))).is_ok());
    }
}

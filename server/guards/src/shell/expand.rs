//! Turns words into the arguments that a program receives.

use std::rc::Rc;

use super::Interpreter;
use super::state::State;
use super::syntax::{Expansion, Part, Word};
use crate::limits::Limit;
use crate::text::Text;

/// Arguments under construction.
#[derive(Default)]
struct Fields {
    done: Vec<Text>,
    /// None between arguments: an empty expansion starts none, but empty quotes do.
    current: Option<Text>,
}

impl Fields {
    fn push(&mut self, text: &str) {
        self.current.get_or_insert_default().push(text);
    }

    fn end(&mut self) {
        self.done.extend(self.current.take());
    }

    fn push_split(&mut self, text: &str) {
        for (position, piece) in text.split([' ', '\t', '\n']).enumerate() {
            if position > 0 {
                self.end();
            }
            if !piece.is_empty() {
                self.push(piece);
            }
        }
    }
}

impl Interpreter<'_> {
    pub(super) fn fields(&mut self, words: &[Word], state: &mut State) -> Result<Vec<Text>, Limit> {
        let mut fields = Fields::default();
        for word in words {
            let first = fields.done.len();
            self.expand(word, true, state, &mut fields)?;
            fields.end();
            if word.iter().any(|part| matches!(part, Part::Bare(text) if text.contains('{'))) {
                let unexpanded = fields.done.split_off(first);
                fields.done.extend(self.expand_braces(unexpanded)?);
            }
            self.spend(fields.done.len() - first)?;
        }
        Ok(fields.done)
    }

    /// The value of a word that is not split, such as an assignment's.
    pub(super) fn text(&mut self, word: &Word, state: &mut State) -> Result<Text, Limit> {
        let mut fields = Fields::default();
        self.expand(word, false, state, &mut fields)?;
        Ok(fields.current.unwrap_or_default())
    }

    fn expand(
        &mut self,
        word: &Word,
        split: bool,
        state: &mut State,
        fields: &mut Fields,
    ) -> Result<(), Limit> {
        self.spend(word.len())?;
        for (position, part) in word.iter().enumerate() {
            let (of, quoted) = match part {
                Part::Expansion { of, quoted } => (of, *quoted),
                Part::Bare(text) if position == 0 && (text == "~" || text.starts_with("~/")) => {
                    fields.push(&self.variable("HOME", state)[0]);
                    fields.push(&text[1..]);
                    continue;
                }
                Part::Bare(text) | Part::Quoted(text) => {
                    self.spend_bytes(text.len())?;
                    fields.push(text);
                    continue;
                }
            };
            for (position, value) in self.values(of, state)?.iter().enumerate() {
                self.spend_bytes(value.len() + 1)?;
                match position {
                    0 => {}
                    _ if split => fields.end(),
                    _ => fields.push(" "),
                }
                if split && !quoted {
                    self.spend(value.matches([' ', '\t', '\n']).count())?;
                    fields.push_split(value);
                } else {
                    fields.push(value);
                }
            }
        }
        Ok(())
    }

    fn values(&mut self, expansion: &Expansion, state: &mut State) -> Result<Rc<[Text]>, Limit> {
        let value = match expansion {
            Expansion::Variable { name, default: None } => return Ok(self.variable(name, state)),
            // A variable that the call itself did not set is taken to be unset.
            Expansion::Variable { name, default: Some(default) } => {
                match self.lookup(name, state) {
                    Some(values) if values.iter().any(|value| !value.is_empty()) => {
                        return Ok(values);
                    }
                    _ => self.nested(|this| this.text(default, state))?,
                }
            }
            Expansion::Command(script) | Expansion::Process(script) => {
                let follow = |this: &mut Self, state| this.script(script, vec![state]);
                let output = self.nested(|this| this.output_of(state, follow))?;
                if let Expansion::Process(_) = expansion {
                    state.disk_mut().open_pipe(output)
                } else {
                    output.trim_end_matches('\n').into()
                }
            }
            Expansion::Unknown(inside) => {
                self.nested(|this| this.text(inside, state))?;
                Text::unknown()
            }
        };
        Ok([value].into())
    }

    /// A variable's value, or all the elements for `@` and `NAME@`.
    pub(super) fn variable(&self, name: &str, state: &State) -> Rc<[Text]> {
        self.lookup(name, state).unwrap_or_else(|| [Text::unknown()].into())
    }

    fn lookup(&self, name: &str, state: &State) -> Option<Rc<[Text]>> {
        let variables = &state.shell.variables;
        if let Some(array) = name.strip_suffix(['@', '*']) {
            return variables.get(if array.is_empty() { "@" } else { array }).cloned();
        }
        let value = match (name.parse::<usize>(), variables.get(name)) {
            (Ok(position @ 1..), _) => {
                variables.get("@")?.get(position - 1).cloned().unwrap_or_default()
            }
            (_, Some(values)) => values.first().cloned().unwrap_or_default(),
            (_, None) => Text::from(match name {
                "PWD" => state.cwd(),
                "HOME" | "USERPROFILE" => self.context.home?,
                "TMPDIR" | "TEMP" | "TMP" => self.context.tmpdir.unwrap_or("/tmp".as_ref()),
                "CLAUDE_PROJECT_DIR" => self.context.root,
                _ => return None,
            }),
        };
        Some([value].into())
    }

    /// `a{b,c}` becomes `ab` and `ac`. A range such as `{1..9}` becomes one unknown value.
    fn expand_braces(&mut self, mut waiting: Vec<Text>) -> Result<Vec<Text>, Limit> {
        let mut expanded: Vec<Text> = Vec::new();
        waiting.reverse();
        while let Some(field) = waiting.pop() {
            let Some((before, inside, after)) = innermost_braces(&field) else {
                expanded.push(field);
                continue;
            };
            let unknown = Text::unknown();
            for choice in if inside.contains(',') { inside } else { &unknown }.rsplit(',') {
                self.spend(1)?;
                self.spend_bytes(field.len())?;
                waiting.push([before, choice, after].concat().into());
            }
        }
        Ok(expanded)
    }
}

fn innermost_braces(field: &str) -> Option<(&str, &str, &str)> {
    field.match_indices('{').find_map(|(open, _)| {
        let rest = &field[open + 1..];
        let (inside, after) = rest.split_at(rest.find(['{', '}'])?);
        let is_list = inside.contains(',') || inside.contains("..");
        Some((&field[..open], inside, after.strip_prefix('}').filter(|_| is_list)?))
    })
}

//! Turns words into the arguments that a program receives.

use std::rc::Rc;

use super::Interpreter;
use super::state::State;
use super::syntax::{Expansion, Part, Word};
use crate::limits::{Limit, MAX_STEPS};
use crate::text::{Text, spaced};

const BLANKS: [char; 3] = [' ', '\t', '\n'];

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

    fn push_values(&mut self, values: &[Text], split: bool, quoted: bool) {
        for (position, value) in values.iter().enumerate() {
            match position {
                0 => {}
                _ if split => self.end(),
                _ => self.push(" "),
            }
            if split && !quoted { self.push_split(value) } else { self.push(value) }
        }
    }

    fn push_split(&mut self, text: &str) {
        for (position, piece) in text.split(BLANKS).enumerate() {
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
            if word.iter().any(|part| has_braces(part).is_some()) {
                self.expand_each_choice(word, state, &mut fields)?;
            } else {
                self.expand(word, true, state, &mut fields)?;
                fields.end();
            }
            self.spend(fields.done.len() - first)?;
        }
        Ok(fields.done)
    }

    /// Braces come first: the rest of the word is expanded anew for each choice.
    fn expand_each_choice(
        &mut self,
        word: &Word,
        state: &mut State,
        fields: &mut Fields,
    ) -> Result<(), Limit> {
        let choices = word.iter().map(|part| self.choices(has_braces(part).unwrap_or_default()));
        let choices: Vec<Vec<String>> = choices.collect::<Result<_, _>>()?;
        let total = choices.iter().try_fold(1, |total: usize, part| total.checked_mul(part.len()));
        let total = total.filter(|total| *total <= MAX_STEPS).ok_or(Limit::Steps)?;
        for number in 0..total {
            let mut period = total;
            for (position, (part, choices)) in word.iter().zip(&choices).enumerate() {
                period /= choices.len();
                let chosen = has_braces(part)
                    .map(|_| Part::Bare(choices[number / period % choices.len()].clone()));
                self.expand_part(
                    chosen.as_ref().unwrap_or(part),
                    position == 0,
                    true,
                    state,
                    fields,
                )?;
            }
            fields.end();
        }
        Ok(())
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
        let mut parts = word.iter().enumerate();
        parts.try_for_each(|(position, part)| {
            self.expand_part(part, position == 0, split, state, fields)
        })
    }

    fn expand_part(
        &mut self,
        part: &Part,
        is_first: bool,
        split: bool,
        state: &mut State,
        fields: &mut Fields,
    ) -> Result<(), Limit> {
        self.spend(1)?;
        let text = match part {
            Part::Bare(text) if is_first && (text == "~" || text.starts_with("~/")) => {
                fields.push(&self.scalar("HOME", state));
                &text[1..]
            }
            Part::Bare(text) | Part::Quoted(text) => text,
            Part::Expansion { of, quoted } => {
                let values = self.values(of, state)?;
                self.spend(values.len())?;
                self.spend_bytes(values.iter().map(|value| value.len()).sum())?;
                if split && !quoted {
                    self.spend(values.iter().map(|value| value.matches(BLANKS).count()).sum())?;
                }
                fields.push_values(&values, split, *quoted);
                return Ok(());
            }
        };
        fields.push(text);
        self.spend_bytes(text.len())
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

    pub(super) fn scalar(&self, name: &str, state: &State) -> Text {
        spaced(&self.variable(name, state))
    }

    fn lookup(&self, name: &str, state: &State) -> Option<Rc<[Text]>> {
        let variables = &state.shell.variables;
        if let Some(array) = name.strip_suffix(['@', '*']) {
            let values = variables.get(if array.is_empty() { "@" } else { array })?;
            return Some(if name == "*" { [spaced(values)].into() } else { Rc::clone(values) });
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
    fn choices(&mut self, text: &str) -> Result<Vec<String>, Limit> {
        let (mut waiting, mut choices) = (vec![text.to_owned()], Vec::new());
        while let Some(text) = waiting.pop() {
            let Some((before, inside, after)) = innermost_braces(&text) else {
                choices.push(text);
                continue;
            };
            let unknown = Text::unknown();
            for choice in if inside.contains(',') { inside } else { &unknown }.rsplit(',') {
                self.spend(1)?;
                self.spend_bytes(text.len())?;
                waiting.push([before, choice, after].concat());
            }
        }
        Ok(choices)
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

fn has_braces(part: &Part) -> Option<&str> {
    match part {
        Part::Bare(text) if text.contains('{') => Some(text),
        _ => None,
    }
}

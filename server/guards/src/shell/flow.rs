//! Which commands run, and after what: lists, pipelines, branches and loops.

use std::rc::Rc;

use super::state::{Jump, State, Status};
use super::syntax::{Arm, Chain, Command, Connector, Kind, Pipeline, Script, Word};
use super::{Interpreter, Outcomes};
use crate::limits::Limit;
use crate::text::{HOLE, Text, fits};

/// States sorted by the status of the last command. One that could be either is in both.
#[derive(Default)]
struct Sorted {
    succeeded: Vec<State>,
    failed: Vec<State>,
    jumping: Vec<State>,
}

fn sorted(states: Vec<State>, failure_is_handled: bool) -> Sorted {
    let mut sorted = Sorted::default();
    for state in states {
        match state.status {
            _ if state.jump.is_some() => sorted.jumping.push(state),
            Status::Failed => sorted.failed.push(state),
            Status::Succeeded => sorted.succeeded.push(state),
            Status::Likely if !failure_is_handled => sorted.succeeded.push(state),
            Status::Likely | Status::Either => {
                sorted.failed.push(state.clone().with(Status::Failed));
                sorted.succeeded.push(state.with(Status::Succeeded));
            }
        }
    }
    sorted
}

impl Interpreter<'_> {
    pub(super) fn script(&mut self, script: &Script, mut states: Vec<State>) -> Outcomes {
        for chain in script {
            states = self.each(states, |this, state| match chain.background {
                true => this.child(state, |this, state| this.chain(chain, state)),
                false => this.chain(chain, state),
            })?;
            let unguarded = states.iter_mut().filter(|state| !state.shell.exits_on_error);
            unguarded.for_each(State::doubt_success);
        }
        Ok(states)
    }

    /// Follows `next` from every state that is not skipping commands.
    pub(super) fn each(
        &mut self,
        mut states: Vec<State>,
        mut next: impl FnMut(&mut Self, State) -> Outcomes,
    ) -> Outcomes {
        let mut after: Vec<State> = states.extract_if(.., |state| state.jump.is_some()).collect();
        states.iter_mut().for_each(|state| state.status = Status::Succeeded);
        self.spend(after.len())?;
        for state in State::distinct(states) {
            self.spend(1 + state.weight())?;
            after.extend(next(self, state)?);
        }
        Ok(State::distinct(after))
    }

    /// Follows commands whose failure does not end a script under `set -e`.
    fn testing(&mut self, tested: bool, inner: impl FnOnce(&mut Self) -> Outcomes) -> Outcomes {
        let outer = self.tested;
        self.tested |= tested;
        let states = inner(self);
        self.tested = outer;
        states
    }

    fn condition(&mut self, script: &Script, states: Vec<State>) -> Result<Sorted, Limit> {
        Ok(sorted(self.testing(true, |this| this.script(script, states))?, true))
    }

    fn chain(&mut self, chain: &Chain, state: State) -> Outcomes {
        let last_or = chain.rest.iter().rposition(|(connector, _)| *connector == Connector::Or);
        let mut states = self.testing(!chain.rest.is_empty() || chain.first.negated, |this| {
            this.pipeline(&chain.first, state)
        })?;
        for (position, (connector, pipeline)) in chain.rest.iter().enumerate() {
            let Sorted { succeeded, mut failed, jumping } =
                sorted(states, last_or >= Some(position));
            failed.iter_mut().for_each(State::doubt_success);
            let (running, skipping) = match connector {
                Connector::And => (succeeded, failed),
                Connector::Or => (failed, succeeded),
            };
            let next =
                |this: &mut Self, state| this.testing(true, |this| this.pipeline(pipeline, state));
            states = self.each(running, next)?;
            states.extend(skipping.into_iter().chain(jumping));
            states = State::distinct(states);
        }
        Ok(states)
    }

    fn pipeline(&mut self, pipeline: &Pipeline, mut state: State) -> Outcomes {
        let mut states = match pipeline.commands.as_slice() {
            [] => vec![state],
            [only] => self.command(only, state)?,
            [feeding @ .., last] => {
                let stdin = Rc::clone(&state.stdin);
                for command in feeding {
                    state.stdin = self.output_of(&mut state, |this, s| this.command(command, s))?;
                }
                let states = self.child(state, |this, state| this.command(last, state))?;
                states
                    .into_iter()
                    .map(|state| State { stdin: Rc::clone(&stdin), ..state })
                    .collect()
            }
        };
        for state in states.iter_mut().filter(|state| pipeline.negated && state.jump.is_none()) {
            state.status = state.status.negated();
        }
        Ok(states)
    }

    /// What `inner` prints when it runs in a subshell of `state`.
    pub(super) fn output_of(
        &mut self,
        state: &mut State,
        inner: impl FnOnce(&mut Self, State) -> Outcomes,
    ) -> Result<Rc<Text>, Limit> {
        self.spend(1 + state.weight())?;
        let listening = State { stdout: Some(Rc::default()), ..state.clone() };
        let inner = |this: &mut Self, state| this.testing(true, |this| inner(this, state));
        let Some(after) = State::merge(self.child(listening, inner)?) else {
            return Ok(Rc::default());
        };
        (state.disk, state.status) = (after.disk, after.status);
        state.doubt_success();
        Ok(after.stdout.unwrap_or_default())
    }

    pub(super) fn command(&mut self, command: &Command, state: State) -> Outcomes {
        match command.redirects.is_empty() {
            true => self.bare_command(&command.kind, state),
            false => self.redirected(command, state),
        }
    }

    pub(super) fn bare_command(&mut self, kind: &Kind, state: State) -> Outcomes {
        let mut states = match kind {
            Kind::Simple { assignments, words } => self.simple(assignments, words, state)?,
            compound => return self.nested(|this| this.compound(compound, state)),
        };
        for state in states.iter_mut().filter(|state| state.status == Status::Failed) {
            if state.shell.exits_on_error && !self.tested {
                state.jump.get_or_insert(Jump::Exit);
            }
        }
        Ok(states)
    }

    fn compound(&mut self, kind: &Kind, state: State) -> Outcomes {
        match kind {
            Kind::Simple { .. } => self.bare_command(kind, state),
            Kind::Group(script) => self.script(script, vec![state]),
            Kind::Subshell(script) => self.child(state, |this, s| this.script(script, vec![s])),
            Kind::If { branches, otherwise } => self.if_clause(branches, otherwise, state),
            Kind::While { until, condition, body } => {
                self.while_loop(*until, condition, body, state)
            }
            Kind::For { name, values, body } => self.for_loop(name, values, body, state),
            Kind::Case { subject, arms } => self.case(subject, arms, state),
            Kind::Function { name, body } => {
                self.functions.insert(name.clone(), Rc::clone(body));
                Ok(vec![state])
            }
        }
    }

    fn if_clause(
        &mut self,
        branches: &[(Script, Script)],
        otherwise: &Script,
        state: State,
    ) -> Outcomes {
        let (mut done, mut undecided) = (Vec::new(), vec![state]);
        for (condition, body) in branches {
            let tested = self.condition(condition, undecided)?;
            done.extend(self.script(body, tested.succeeded)?);
            done.extend(tested.jumping);
            done = State::distinct(done);
            undecided = tested.failed;
        }
        let undecided = undecided.into_iter().map(|state| state.with(Status::Succeeded));
        done.extend(self.script(otherwise, undecided.collect())?);
        Ok(done)
    }

    /// Two turns show what one turn does to the next.
    fn while_loop(
        &mut self,
        until: bool,
        condition: &Script,
        body: &Script,
        state: State,
    ) -> Outcomes {
        let (mut done, mut turning) = (Vec::new(), vec![state]);
        for _ in 0..2 {
            let Sorted { succeeded, failed, jumping } =
                self.condition(condition, turning.clone())?;
            let (entering, leaving) = if until { (failed, succeeded) } else { (succeeded, failed) };
            done.extend(leaving.into_iter().chain(jumping));
            let before = std::mem::replace(&mut turning, self.script(body, entering)?);
            end_turn(&mut turning, &mut done);
            if turning == before {
                break;
            }
        }
        Ok(done.into_iter().chain(turning).map(|state| state.with(Status::Likely)).collect())
    }

    fn for_loop(
        &mut self,
        name: &str,
        values: &[Word],
        body: &Script,
        mut state: State,
    ) -> Outcomes {
        let values = self.fields(values, &mut state)?;
        let (mut done, mut turning) = (Vec::new(), vec![state]);
        for value in values {
            // A pattern stands for files that are not looked up; but they are in this folder.
            let value =
                if value.starts_with('*') { format!("./{}", &*value) } else { value.to_string() };
            let value: Rc<[Text]> = [value.replace('*', &HOLE.to_string()).into()].into();
            turning.iter_mut().for_each(|state| state.set(name, Rc::clone(&value)));
            turning = self.script(body, turning)?;
            end_turn(&mut turning, &mut done);
        }
        Ok(done.into_iter().chain(turning).collect())
    }

    fn case(&mut self, subject: &Word, arms: &[Arm], mut state: State) -> Outcomes {
        let subject = self.text(subject, &mut state)?;
        let (mut done, mut falling, mut undecided) = (Vec::new(), Vec::new(), true);
        for arm in arms {
            let mut matches = Some(false);
            for pattern in &arm.patterns {
                matches =
                    match (matches, matches_pattern(&subject, &self.text(pattern, &mut state)?)) {
                        (Some(true), _) | (_, Some(true)) => Some(true),
                        (earlier, this) => earlier.and(this),
                    };
            }
            if undecided && matches != Some(false) {
                falling.push(state.clone());
                undecided = matches.is_none() || arm.falls_through;
            }
            falling = self.script(&arm.body, falling)?;
            done.extend(falling.iter().cloned());
            done = State::distinct(done);
            falling.retain(|_| arm.falls_through);
        }
        done.extend(undecided.then_some(state));
        Ok(done)
    }
}

/// Moves the states that leave a loop to `done`.
fn end_turn(turning: &mut Vec<State>, done: &mut Vec<State>) {
    for mut state in std::mem::take(turning) {
        let leaves = !matches!(state.jump, None | Some(Jump::Continue));
        state.jump.take_if(|jump| matches!(jump, Jump::Break | Jump::Continue));
        if leaves { done.push(state) } else { turning.push(state.with(Status::Succeeded)) }
    }
    *done = State::distinct(std::mem::take(done));
}

/// Whether a `case` or `[[` pattern matches; none if that cannot be told.
pub(super) fn matches_pattern(subject: &Text, pattern: &Text) -> Option<bool> {
    if &**pattern == "*" {
        return Some(true);
    }
    let pattern = pattern.known().filter(|pattern| !pattern.contains(['?', '[']))?;
    Some(fits(pattern, &['*'], subject.known()?))
}

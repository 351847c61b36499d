//! A run's questions and its gate, as things in the inbox.

use maud::{Markup, html};
use trycore_hub::console::Visit;
use trycore_hub::console::inbox::Item;
use trycore_hub::console::parts::{self, Tone};
use trycore_runs::run::budget::{Scope, dollars};
use trycore_runs::run::step::{self, Step};
use trycore_runs::run::{Question, Run, Stage, StageName};

use super::{decide, href, page};
use crate::console::Console;

pub fn count(run: &Run) -> usize {
    questions(run).count() + usize::from(at_gate(run).is_some())
}

pub async fn items(console: &Console, visit: &Visit, run: &Run) -> Vec<Item> {
    let mut items: Vec<Item> = questions(run).map(|it| question(visit, run, it)).collect();
    if let Some(stage) = at_gate(run) {
        let work = match stage.name {
            StageName::Build => html! { (page::tasks(run)) (console.diffs.of(run).await) },
            _ => product(stage),
        };
        items.push(gate(visit, run, stage, work));
    }
    items
}

fn questions(run: &Run) -> impl Iterator<Item = &Question> {
    run.open_questions().filter(|_| !run.cancelled)
}

/// The stage whose gate needs a person. One that answers alone will close does not.
pub fn at_gate(run: &Run) -> Option<&Stage> {
    match step::next(run) {
        Step::Wait(waiting) if waiting.gate.is_some() && !waiting.answers_suffice => run.current(),
        _ => None,
    }
}

/// Tells one request for approval from the next of the same stage.
pub fn edition(run: &Run, stage: &Stage) -> String {
    format!("{}-{}-{:.12}", stage.name, stage.attempts, run.head.as_deref().unwrap_or_default())
}

fn source(visit: &Visit, run: &Run, part: &str) -> Markup {
    html! { a href=(href(visit, run.id())) { (run.id()) } " · " (part) }
}

fn go_on_box(run: &Run) -> Markup {
    html! {
        @if decide::is_idle(run) {
            label {
                input type="checkbox" name="go_on" value="true" checked; " Then continue the run"
            }
        }
    }
}

fn question(visit: &Visit, run: &Run, question: &Question) -> Item {
    let recommended = question.recommendation.as_ref();
    let controls = html! {
        fieldset aria-label="Options" {
            @for choice in &question.options {
                @let advice = recommended.filter(|it| question.option(it.option) == Some(choice));
                label.option {
                    input type="radio" name="option" value=(choice.letter);
                    span {
                        b { (choice.letter) } " " (choice.text)
                        @if let Some(advice) = advice {
                            " " (parts::badge(Tone::Good, "recommended"))
                            small {
                                (advice.why) " " @if let Some(src) = &advice.src { code { (src) } }
                            }
                        }
                    }
                }
            }
        }
        (parts::text_box("words", "Your own words, instead of an option or with it"))
        div.actions { button.primary { "Answer" } (go_on_box(run)) }
    };
    let asker = question.task.clone().unwrap_or_else(|| question.stage.to_string());
    Item {
        id: format!("question-{}-{}", run.id(), question.id),
        kind: "Question",
        tone: Tone::Warn,
        source: source(visit, run, &format!("{} of {asker}", question.id)),
        since: None,
        title: question.title.clone(),
        body: html! {
            p.text { (question.why_asked) }
            (visit.form("answer", &[("run", run.id()), ("question", &question.id)], controls))
        },
    }
}

fn product(stage: &Stage) -> Markup {
    let Some(product) = &stage.product else { return Markup::default() };
    let planned = product.tasks.iter().map(|it| format!("{} ({}): {}", it.id, it.domain, it.title));
    html! {
        p.text { (product.summary) }
        pre.document tabindex="0" { (product.document) }
        (parts::facts([
            ("Paths", parts::codes(product.paths.patterns())),
            ("Tasks", parts::bullets(planned)),
        ]))
    }
}

fn gate(visit: &Visit, run: &Run, stage: &Stage, work: Markup) -> Item {
    let edition = edition(run, stage);
    let controls = html! {
        (parts::text_box("note", "A note. To reject, say what to change"))
        div.actions {
            button.primary name="verdict" value="approve" { "Approve" }
            button name="verdict" value="reject" { "Reject" }
            (go_on_box(run))
        }
    };
    let spent = html! { (run.spend(Scope::Run)) " of " (dollars(run.ceiling(Scope::Run).usd)) };
    let unmet = parts::bullets(run.unmet(stage)).map(|list| html! { div.lapsed { (list) } });
    Item {
        id: format!("gate-{}-{edition}", run.id()),
        kind: "Gate",
        tone: Tone::Busy,
        source: source(visit, run, stage.name.path()),
        since: None,
        title: match stage.name {
            StageName::What => "Approve the scope".to_owned(),
            StageName::Build => format!("Approve the build: {}", run.outcome()),
            name => format!("Approve the {name}"),
        },
        body: html! {
            (work)
            (parts::facts([
                ("Not met", unmet),
                ("Signer", stage.signer_note.as_ref().map(|note| html! { (note) })),
                ("Spent", Some(spent)),
            ]))
            (visit.form("gate", &[("run", run.id()), ("edition", &edition)], controls))
        },
    }
}

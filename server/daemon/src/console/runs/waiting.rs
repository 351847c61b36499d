//! A run's questions, its gate and its stop, as things in the inbox.

use maud::{Markup, html};
use trycore_base::text;
use trycore_hub::console::inbox::Item;
use trycore_hub::console::parts::{self, Tone};
use trycore_hub::console::{Visit, markdown};
use trycore_runs::run::budget::{Scope, dollars};
use trycore_runs::run::gate::{Condition, Unmet};
use trycore_runs::run::plan::PlannedTask;
use trycore_runs::run::stall::Stall;
use trycore_runs::run::step::{self, Step};
use trycore_runs::run::{Question, Run, Stage, StageName};

use super::{href, page, stalled, steer, words};
use crate::console::Console;

/// How many [`items`] there are.
pub fn count(run: &Run) -> usize {
    questions(run).count() + usize::from(at_gate(run).is_some()) + usize::from(stall(run).is_some())
}

pub async fn items(console: &Console, visit: &Visit, run: &Run) -> Vec<Item> {
    let mut items: Vec<Item> = questions(run).map(|it| question(visit, run, it)).collect();
    if let Some(stage) = at_gate(run) {
        let work = match stage.name {
            StageName::Build => {
                let changes = page::changes(console, run).await;
                html! { (page::tasks(run)) (changes) }
            }
            _ => product(stage),
        };
        items.push(gate(visit, run, stage, work));
    }
    items.extend(stall(run).map(|stall| stalled::item(visit, run, &stall)));
    items
}

fn questions(run: &Run) -> impl Iterator<Item = &Question> {
    run.open_questions().filter(|_| !run.cancelled)
}

/// The stage whose gate needs a person. One that answers alone will close does not. Of a failed
/// build, a person may take the part that was delivered.
pub fn at_gate(run: &Run) -> Option<&Stage> {
    match step::next(run) {
        Step::Wait(waiting) if waiting.gate.is_some() && !waiting.answers_suffice => run.current(),
        Step::Failed(StageName::Build, _) if run.is_idle() && run.delivered() > 0 => run.current(),
        _ => None,
    }
}

/// A failed build's gate itself offers to try again, unless a ceiling is in the way.
fn stall(run: &Run) -> Option<Stall> {
    run.stall().filter(|it| !matches!(it, Stall::Failed(..)) || at_gate(run).is_none())
}

/// Tells one request for approval from the next of the same stage.
pub fn edition(run: &Run, stage: &Stage) -> String {
    format!("{}-{}-{:.12}", stage.name, stage.attempts, run.head.as_deref().unwrap_or_default())
}

pub fn source(visit: &Visit, run: &Run) -> Markup {
    html! { a href=(href(visit, run.id())) { (run.id()) } }
}

pub fn goal(run: &Run) -> Markup {
    html! { p.quiet { "Goal: " (parts::prose(&text::line(&run.charter.goal, 400))) } }
}

fn go_on_box(label: &str) -> Markup {
    html! { label { input type="checkbox" name="go_on" value="true" checked; " " (label) } }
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
                        b { (choice.letter) } " " (parts::prose(&choice.text))
                        @if let Some(advice) = advice {
                            " " (parts::badge(Tone::Good, "recommended"))
                            small {
                                (parts::prose(&advice.why)) " " @if let Some(src) = &advice.src { code { (src) } }
                            }
                        }
                    }
                }
            }
            label.option {
                input type="radio" name="option" value="";
                span { "None of these: only my own words" }
            }
        }
        (parts::text_box("words", "Your own words, instead of an option or with it"))
        div.actions {
            button.primary data-doing="Recording…" { "Answer" }
            @if run.is_idle() { (go_on_box("Then continue the run")) }
        }
    };
    let of_stage = || format!("the {}", words::stage(question.stage));
    let asker = question.task.as_ref().map_or_else(of_stage, |task| format!("task {task}"));
    Item {
        id: format!("question-{}-{}", run.id(), question.id),
        kind: "Question",
        tone: Tone::Warn,
        source: html! { (source(visit, run)) " · " (question.id) " of " (asker) },
        since: None,
        title: question.title.clone(),
        body: html! {
            (goal(run))
            p.text { (parts::prose(&question.why_asked)) }
            (visit.form("answer", &[("run", run.id()), ("question", &question.id)], controls))
        },
    }
}

fn product(stage: &Stage) -> Markup {
    let Some(product) = &stage.product else { return Markup::default() };
    html! {
        p.text { (parts::prose(&product.summary)) }
        div.sheet { (markdown::render(&product.document)) }
        (parts::facts([("Paths", parts::codes(product.paths.patterns()))]))
        @if !product.tasks.is_empty() { ul.entries { @for task in &product.tasks { (planned(task)) } } }
    }
}

fn planned(task: &PlannedTask) -> Markup {
    html! {
        li {
            div.row { span.code { (task.id) } b { (parts::prose(&task.title)) } span.quiet { (task.domain) } }
            @if !task.brief.is_empty() { (markdown::render(&task.brief)) }
            (parts::facts([
                ("Paths", parts::codes(task.paths.patterns())),
                ("After", parts::codes(&task.depends_on)),
            ]))
        }
    }
}

/// The card's title already says that its stage failed.
fn unmet(Unmet { condition, reason }: Unmet) -> Option<String> {
    match condition {
        Condition::Status => None,
        Condition::Budget => Some("It spent more than a ceiling allows".to_owned()),
        Condition::Citations => Some(format!("Citations: {reason}")),
        _ => Some(reason),
    }
}

fn gate(visit: &Visit, run: &Run, stage: &Stage, work: Markup) -> Item {
    let (edition, has_failed) = (edition(run, stage), !stage.is_at_gate());
    let controls = html! {
        (parts::text_box("note", "A note. To reject, say what to change"))
        div.actions {
            button.primary[!has_failed] name="verdict" value="approve" data-doing="Approving…" {
                @if has_failed { "Approve what was delivered" } @else { "Approve" }
            }
            button name="verdict" value="reject" data-doing="Rejecting…" { "Reject" }
            @if has_failed && steer::can_go_on(run) {
                button formaction=(visit.href("steer")) name="action" value="continue" data-doing="Launching…" {
                    "Try the rest again"
                }
            }
            @if run.is_idle() {
                (go_on_box("Then continue the run"))
            } @else if run.launch.is_some() && !run.is_managed() {
                (go_on_box("After a rejection, try again"))
            }
        }
    };
    let spent = html! { (run.spend(Scope::Run)) " of " (dollars(run.ceiling(Scope::Run).usd)) };
    let unmet = parts::bullets(run.unmet(stage).into_iter().filter_map(unmet));
    let title = match stage.name {
        StageName::Build if has_failed => format!("The build failed: {}", words::delivered(run)),
        StageName::Build => format!("Approve the build: {}", words::delivered(run)),
        name => format!("Approve the {}", words::stage(name)),
    };
    Item {
        id: format!("gate-{}-{edition}", run.id()),
        kind: if has_failed { "Failed run" } else { "Gate" },
        tone: if has_failed { Tone::Bad } else { Tone::Busy },
        source: html! { (source(visit, run)) @if stage.attempts > 1 { " · attempt " (stage.attempts) } },
        since: None,
        title,
        body: html! {
            (goal(run))
            (work)
            (parts::facts([
                ("Rejected for", parts::bullets(&stage.rejections)),
                ("Not met", unmet.map(|list| html! { div.lapsed { (list) } })),
                ("Signer", stage.signer_note.as_ref().map(|note| parts::prose(&note.to_string()))),
                ("Spent", Some(spent)),
            ]))
            (visit.form("gate", &[("run", run.id()), ("edition", &edition)], controls))
        },
    }
}

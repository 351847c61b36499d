//! The prompt for each kind of turn.

use std::fmt::{Display, Write};

use crate::rules;
use crate::run::{Job, Run, StageName, Task};
use crate::text::{self, join};
use crate::topology::{Autonomy, Domain, Persona};

/// What `drive` prints, with `{run}` for the run's id.
pub const DRIVE_INSTRUCTIONS: &str = include_str!("drive.md");

pub(crate) struct Prompt {
    pub text: String,
    /// A sentence for each input that did not fit.
    pub cuts: Vec<String>,
}

/// The first line is `# trycore: JOB`.
pub(crate) fn write(run: &Run, job: &Job, agent: &Persona) -> Prompt {
    let mut prompt = Prompt {
        text: format!("# trycore: {job}\n\n{}", include_str!("conduct.md")),
        cuts: Vec::new(),
    };
    prompt.section("Your role", role(agent));
    prompt.section("Your job", instructions(run, job));
    if matches!(job, Job::Author(_) | Job::Task(_)) {
        prompt.section("Questions", include_str!("questions.md"));
    }
    if run.is_managed() && matches!(job, Job::Task(_)) {
        prompt.section("Further epics", include_str!("proposals.md"));
    }
    if matches!(job, Job::Author(_) | Job::Sign(_)) {
        prompt.section("Evidence", include_str!("evidence.md"));
    }
    prompt.section("The goal", &run.charter.goal);
    prompt.section("The project's commands", commands(run, job, agent));
    if let Some(settings) = run.config.checks().ok().filter(|_| run.is_quick()) {
        let checks = settings.checks().into_iter().map(|(_, argv)| format!("`{argv}`"));
        prompt.section("The checks that judge it", bullets(checks));
    }
    prompt.inputs(inputs(run, job), run.settings(job.stage()).inputs_max_bytes);
    prompt.section("Questions so far", questions(run));
    match job {
        Job::Author(stage) => prompt.for_author(run, *stage),
        Job::Task(key) => run.task(key).into_iter().for_each(|task| prompt.for_task(run, task)),
        Job::Sign(StageName::Build) => {
            let range =
                run.base.iter().map(|base| format!("See them with `git diff {base} HEAD`."));
            prompt.section("The changes", join(range, ""));
            prompt.section("What casts doubt on their checks", bullets(run.findings()));
        }
        Job::DomainReport(_) | Job::Summary | Job::Sign(_) => {}
    }
    prompt
}

fn instructions(run: &Run, job: &Job) -> &'static str {
    match job {
        Job::Task(_) if run.is_quick() => include_str!("quick.md"),
        Job::Sign(_) if run.is_managed() => include_str!("review.md"),
        Job::Author(StageName::What) => include_str!("what.md"),
        Job::Author(StageName::Design) => include_str!("design.md"),
        Job::Author(StageName::Plan) => include_str!("plan.md"),
        Job::Author(StageName::Build) | Job::Task(_) => include_str!("task.md"),
        Job::DomainReport(_) => include_str!("domain_report.md"),
        Job::Summary => include_str!("summary.md"),
        Job::Sign(_) => include_str!("sign.md"),
    }
}

impl Prompt {
    /// An empty section is left out.
    fn section(&mut self, title: &str, body: impl AsRef<str>) {
        let body = body.as_ref().trim();
        if !body.is_empty() {
            let _ = write!(self.text, "\n## {title}\n\n{body}\n");
        }
    }

    /// The inputs share `limit` evenly, and what a short one leaves goes to the longer ones.
    fn inputs(&mut self, inputs: Vec<(String, String)>, limit: usize) {
        let mut sizes: Vec<usize> = inputs.iter().map(|(_, body)| body.len()).collect();
        sizes.sort_unstable();
        let (mut left, mut each) = (limit, limit);
        for (shorter, size) in sizes.iter().enumerate() {
            each = left / (sizes.len() - shorter);
            if *size > each {
                break;
            }
            left -= size;
        }
        for (name, body) in inputs {
            let kept = &body[..body.floor_char_boundary(each)];
            let mut quoted = format!("<document>\n{}\n</document>", kept.trim_end());
            if kept.len() < body.len() {
                let cut = format!(
                    "{name} was cut from {} to {} bytes to fit the prompt.",
                    body.len(),
                    kept.len()
                );
                let _ = write!(quoted, "\n\n{cut}");
                self.cuts.push(cut);
            }
            self.section(&name, quoted);
        }
    }

    fn for_author(&mut self, run: &Run, stage: StageName) {
        let limits = run.charter.slice.iter().flat_map(|slice| slice.paths.patterns());
        self.section("The paths that the hub allows", bullets(limits));
        let scope = run.stage(StageName::What).and_then(|what| what.product.as_ref());
        let scope = scope.filter(|_| stage != StageName::What);
        self.section("The scope's paths", bullets(scope.iter().flat_map(|s| s.paths.patterns())));
        if stage == StageName::Plan {
            self.section("The team's domains", bullets(run.team.domains.iter().map(domain)));
        }
        let failure = run.stage(stage).and_then(|stage| stage.last_failure.as_deref());
        self.feedback(run, stage, failure);
    }

    fn for_task(&mut self, run: &Run, task: &Task) {
        let plan = &task.plan;
        let members = run.team.domain(&plan.domain).into_iter().flat_map(|domain| &domain.members);
        let duty =
            members.filter(|member| member.agent == task.agent).find_map(|m| m.duty.as_ref());
        let duty = duty.map(|duty| format!(" Your duty in it: {duty}")).unwrap_or_default();
        let (id, title, brief) = (&plan.id, &plan.title, &plan.brief);
        if !run.is_quick() {
            let task = format!("{id}: {title}\n\nDomain: {}.{duty}\n\n{brief}", plan.domain);
            self.section("Your task", task);
        }
        self.section("The paths that you may change", bullets(plan.paths.patterns()));
        if !run.is_staged() {
            let others: Vec<&str> =
                run.domains().into_iter().filter(|d| *d != plan.domain).collect();
            self.section("The domains that others build", text::some_of(&others));
        }
        self.section(
            "What you build on",
            bullets(task.needs.iter().map(|&at| result(&run.tasks[at]))),
        );
        if task.attempts > 1 {
            let earlier =
                "This task was begun before, and your worktree may hold that work: see `git log`.";
            self.section("Earlier attempts", earlier);
        }
        self.section(
            "Earlier work that is not in your worktree",
            bullets(task.kept.iter().map(|it| &it.note)),
        );
        self.feedback(run, StageName::Build, task.last_failure.as_deref());
    }

    fn feedback(&mut self, run: &Run, stage: StageName, failure: Option<&str>) {
        let notes = run.stage(stage).into_iter().flat_map(|stage| &stage.rejections);
        let title = match run.is_managed() {
            true => "Why the work was sent back; meet all of it",
            false => "What a person said in rejecting this stage; meet all of it",
        };
        self.section(title, bullets(notes));
        self.section("Why the last attempt failed; mend that first", failure.unwrap_or_default());
    }
}

/// What earlier turns wrote, each with its name.
fn inputs(run: &Run, job: &Job) -> Vec<(String, String)> {
    let documents = |through: StageName| {
        let stages = run.stages.iter().filter(move |stage| stage.name <= through);
        stages.filter_map(|stage| {
            let product = stage.product.as_ref()?;
            let again = *job == Job::Author(stage.name);
            let name = format!("{}{}.md", if again { "Your earlier " } else { "" }, stage.name);
            Some((name, product.document.clone()))
        })
    };
    let results = |tasks: &mut dyn Iterator<Item = &Task>| {
        ("The tasks' results".to_owned(), bullets(tasks.map(result)))
    };
    match job {
        Job::Author(stage) => documents(*stage).collect(),
        Job::Task(_) => documents(StageName::Design).collect(),
        Job::DomainReport(domain) => vec![results(&mut run.tasks_of(domain))],
        Job::Summary => {
            let reports = run.domain_reports.values().map(|r| serde_json::json!(r.as_ref()));
            vec![("The domains' reports".to_owned(), bullets(reports))]
        }
        Job::Sign(StageName::Build) => documents(StageName::Plan)
            .chain([results(&mut run.tasks.iter().map(AsRef::as_ref))])
            .collect(),
        Job::Sign(stage) => {
            let product = run.stage(*stage).and_then(|stage| stage.product.as_ref());
            let data = product.map(|p| serde_json::json!({ "paths": p.paths, "tasks": p.tasks }));
            documents(*stage)
                .chain(data.map(|data| (format!("What {stage} declares"), data.to_string())))
                .collect()
        }
    }
}

fn role(agent: &Persona) -> String {
    let skills = Some(&agent.capabilities).filter(|capabilities| !capabilities.is_empty());
    let skills = skills.map(|skills| format!("Your capabilities: {}.", skills.join(", ")));
    join([&agent.role, &skills, &agent.prompt].into_iter().flatten(), "\n\n")
}

/// Says what [`rules`] lets the turn do.
fn commands(run: &Run, job: &Job, agent: &Persona) -> String {
    let list = bullets(run.config.commands.iter().map(|(name, argv)| format!("{name}: `{argv}`")));
    let reading = "plain commands that read your worktree (ls, cat, grep, find, git diff, git log)";
    let any = "You may run these, and any other command that the repository's guards allow";
    let has_shell = ["bash", "execute"].iter().any(|tool| rules::has_tool(agent, "command", tool));
    let allowed = match (job, agent.autonomy) {
        _ if !has_shell => "You can run no command.".to_owned(),
        (Job::Task(_), Autonomy::Full) => format!(
            "{any}. Nothing confines them, so take care to change nothing outside your worktree."
        ),
        (Job::Task(_), Autonomy::Sandboxed) => format!(
            "{any}. They run in a sandbox: they can write only to your worktree, `$TMPDIR` and the \
             package caches, and cannot read the person's files or logins. Git can read but not \
             write, so undo a change with `git show HEAD:PATH >PATH`."
        ),
        (Job::Task(_), Autonomy::Standard | Autonomy::ReadOnly) => format!(
            "You may run these, with extra arguments too, as well as {reading}, and mkdir, mv, cp \
             and rm inside it. Use no redirection or substitution, and write files with your edit \
             tools."
        ),
        _ => format!(
            "This turn cannot run them. It may run only {reading}. Write your output with your \
             edit tools, not with the shell."
        ),
    };
    let advice = " Any `install` has been run. Iterate on `test_fast` if there is one.";
    let advice = if has_shell && matches!(job, Job::Task(_)) { advice } else { "" };
    format!("{list}\n\n{allowed}{advice}")
}

fn questions(run: &Run) -> String {
    bullets(run.questions.iter().map(|question| {
        let options =
            join(question.options.iter().map(|o| format!("{}) {}", o.letter, o.text)), " ");
        let answer = match &question.answer {
            Some(answer) => format!("A person answered, and it binds you: {answer}"),
            None => "Nobody has answered.".to_owned(),
        };
        format!("{}: {} {options}\n  {answer}", question.id, question.title)
    }))
}

fn domain(domain: &Domain) -> String {
    let member = |m: &crate::topology::Member| {
        format!("; {} ({})", m.agent, m.duty.as_deref().unwrap_or("any duty"))
    };
    let paths = domain.paths.patterns().iter().map(|path| format!("; owns {path}"));
    format!(
        "{}: led by {}{}",
        domain.name,
        domain.lead,
        join(domain.members.iter().map(member).chain(paths), "")
    )
}

fn result(task: &Task) -> String {
    let words = match (task.delivery(), task.blocker()) {
        (Some(built), _) => format!("{} Files: {}", built.summary, built.files.join(", ")),
        (None, blocker) => text::line(blocker.unwrap_or_default(), 1000),
    };
    format!("{} ({}), by {}, {}: {words}", task.plan.id, task.plan.title, task.agent, task.status())
}

fn bullets(items: impl IntoIterator<Item: Display>) -> String {
    join(items.into_iter().map(|item| format!("- {item}")), "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_long_inputs_are_cut_and_each_cut_is_told() {
        let cuts = |sizes: &[usize], limit| {
            let mut prompt = Prompt { text: String::new(), cuts: Vec::new() };
            prompt.inputs(
                sizes.iter().map(|&size| ("It".to_owned(), "ñ".repeat(size / 2))).collect(),
                limit,
            );
            prompt.cuts
        };
        assert_eq!(cuts(&[10, 80], 90), [""; 0]);
        assert_eq!(cuts(&[500, 10], 101), ["It was cut from 500 to 90 bytes to fit the prompt."]);
        assert_eq!(cuts(&[500, 400], 100).len(), 2);
    }
}

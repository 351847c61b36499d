//! Times `judge` beside one start of git, interleaved, in a repository on a work branch.

use std::hint::black_box;
use std::process::Command;
use std::time::{Duration, Instant};

use trycore_guards::{Context, Policy, ProjectState, ToolCall, judge};

const ROUNDS: usize = 300;
const CALLS_IN_A_ROUND: usize = 20;
const COMMANDS: [&str; 5] = [
    "cargo test --workspace 2>&1 | tail -20",
    r#"git add -A && git commit -m "x""#,
    r#"git push -u origin "$(git branch --show-current)""#,
    "rm -rf node_modules",
    "git reset --hard && git clean -fd",
];

fn main() -> std::io::Result<()> {
    let folder = tempfile::tempdir()?;
    let root = folder.path().canonicalize()?;
    let git = |line: &str| Command::new("git").args(line.split(' ')).current_dir(&root).output();
    git("init -b feature/a")?;
    git("-c user.name=a -c user.email=a@example.com commit --allow-empty -m start")?;
    std::fs::write(root.join(".gitignore"), "node_modules/\ndist/\n*.log\n")?;
    let context = Context {
        root: &root,
        cwd: &root,
        home: None,
        tmpdir: None,
        policy: Ok(&Policy::default()),
        allowlist: None,
        project: ProjectState::Idle,
        stale: None,
        governed: &[],
    };

    let (mut baseline, mut times) = (Vec::new(), COMMANDS.map(|_| Vec::new()));
    for _ in 0..ROUNDS {
        baseline.push(timed(|| git("branch --show-current")));
        for (command, times) in COMMANDS.iter().zip(&mut times) {
            let call = || timed(|| judge(&ToolCall::shell(command), &context));
            times.extend(std::iter::repeat_with(call).take(CALLS_IN_A_ROUND));
        }
    }
    let baseline = median(baseline);
    println!("{baseline:>10.1?}          one start of git");
    for (command, time) in COMMANDS.iter().zip(times.map(median)) {
        println!("{time:>10.1?}  {:.4}  {command}", time.div_duration_f64(baseline));
    }
    Ok(())
}

fn timed<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    black_box(work());
    start.elapsed()
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

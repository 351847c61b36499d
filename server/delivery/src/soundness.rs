//! What a change may add that works on this machine alone, or that git left behind.

use std::path::{Component, Path};

use trycore_base::error::Result;
use trycore_base::git::Git;
use trycore_base::paths::Paths;

use crate::checkout::submodules;
use crate::conventions;
use crate::repository::Repository;
use crate::snapshot::{LeftOut, Reason};
use crate::tree::{self, Change, Entry};

/// Every machine has these, so a link may lead there.
const SYSTEM: [&str; 6] = ["/bin", "/dev", "/etc", "/lib", "/run", "/usr"];

/// The files in which the change adds or removes a line that may open a conflict.
pub(crate) async fn with_conflict_markers(
    git: &Git,
    base: &str,
    tree: &str,
) -> Result<Vec<String>> {
    git.names(&["diff-tree", "-r", "-z", "--name-only", "--no-textconv", "-G^<<<<<<< ", base, tree])
        .await
}

/// A sentence for each thing in `changes` that a fresh clone of `tree` would trip on.
pub(crate) async fn faults(
    repository: &Repository,
    git: &Git,
    tree: &str,
    changes: &[Change],
    marked: &[String],
) -> Result<Vec<String>> {
    let added = || changes.iter().filter_map(|change| Some((&change.path, change.new.as_ref()?)));
    let mut faults = Vec::new();
    let links: Vec<_> = added().filter(|(_, entry)| entry.is_submodule()).collect();
    for (path, entry) in links {
        let reason = submodule_fault(repository, git, tree, path, &entry.id).await?;
        faults.extend(reason.map(|reason| LeftOut { path: path.clone(), reason }.to_string()));
    }
    // Tests keep such things on purpose.
    let by_custom = Paths::default();
    let is_test = conventions::test_files(&by_custom);
    let is_fixture = |path: &str| is_test(path) && !conventions::is_named_as_test(path);
    let suspects: Vec<(&String, &Entry)> = added()
        .filter(|(path, entry)| (entry.is_link() || marked.contains(path)) && !is_fixture(path))
        .collect();
    let ids: Vec<String> = suspects.iter().map(|(_, entry)| entry.id.clone()).collect();
    for ((path, entry), text) in suspects.into_iter().zip(tree::texts(git, &ids).await?) {
        let text = text.unwrap_or_default();
        if entry.is_link() && leads_out(path, &text) {
            faults.push(format!("{path} is a link to {text}, outside the repository. Remove it."));
        } else if let Some(line) = conflict_line(&text).filter(|_| !is_test(path)) {
            faults.push(format!("{path}:{line} has git's conflict markers. Resolve the conflict."));
        }
    }
    Ok(faults)
}

async fn submodule_fault(
    repository: &Repository,
    git: &Git,
    tree: &str,
    path: &str,
    commit: &str,
) -> Result<Option<Reason>> {
    let declared = submodules::declared_in(git, tree).await;
    let Some(submodule) = declared.iter().find(|submodule| submodule.path == path) else {
        return Ok(Some(Reason::NestedRepository));
    };
    let clones = submodule.clones_with(git, &repository.main().common_dir, commit).await;
    let published =
        ["for-each-ref", "--count=1", "--contains", commit, "refs/remotes", "refs/tags"];
    for clone in &clones {
        if !submodules::in_clone(git, clone).text(&published).await?.is_empty() {
            return Ok(None);
        }
    }
    // A commit that no clone here has was not made here.
    Ok((!clones.is_empty()).then_some(Reason::UnpushedSubmodule))
}

fn leads_out(link: &str, target: &str) -> bool {
    let target = Path::new(target);
    if target.has_root() {
        return !SYSTEM.iter().any(|folder| target.starts_with(folder));
    }
    let step = |depth: usize, part| match part {
        Component::ParentDir => depth.checked_sub(1),
        Component::Normal(_) => Some(depth + 1),
        _ => Some(depth),
    };
    target.components().try_fold(link.matches('/').count(), step).is_none()
}

/// The number of the line that opens a whole conflict, unless a fence shows it to be an example.
fn conflict_line(text: &str) -> Option<usize> {
    let mut is_fenced = false;
    let mut lines = text.lines().zip(1..).filter(|(line, _)| {
        is_fenced ^= line.starts_with("```");
        !is_fenced
    });
    let (_, number) = lines.find(|(line, _)| line.starts_with("<<<<<<< "))?;
    lines.find(|(line, _)| *line == "=======")?;
    lines.find(|(line, _)| line.starts_with(">>>>>>> ")).map(|_| number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_may_lead_within_the_repository_or_to_the_system() {
        assert!(
            !leads_out("a/b", "../c")
                && !leads_out("a", "./b/../c")
                && !leads_out("a", "/dev/null")
        );
        assert!(
            leads_out("a/b", "../../c") && leads_out("node_modules", "/home/ann/shop/node_modules")
        );
    }

    #[test]
    fn a_conflict_is_told_from_an_example_of_one() {
        let conflict = "a\r\n<<<<<<< HEAD\r\nb\r\n=======\r\nc\r\n>>>>>>> other\r\n";
        assert_eq!(conflict_line(conflict), Some(2));
        assert_eq!(conflict_line(&format!("```\n{conflict}```\n")), None);
        assert_eq!(conflict_line("Title\n=======\n"), None);
    }
}

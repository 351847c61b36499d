//! Which branches of the remote a `git push` updates.

use super::Git;
use super::settings::NO_VERIFY;
use crate::action::{Action, Destination, Head};
use crate::args::Args;
use crate::git::Remote;
use crate::hazard::Hazard;
use crate::text::{Text, is_known};

const VALUED: &str = "-o --push-option --repo --receive-pack --exec --recurse-submodules";
const FLAGS: &str = "--all --branches --mirror --tags --delete --prune --dry-run --no-dry-run \
    --force --force-with-lease --force-if-includes";

impl Git<'_, '_> {
    pub(super) fn push(&mut self, words: &[Text]) {
        let args = Args::abbreviating(words, VALUED, FLAGS);
        if args.is_dry_run() || args.has("-h --help") {
            return;
        }
        let operands = match args.operands.as_slice() {
            // As in `git push $FLAGS origin`.
            [options, "origin", ..] if !is_known(options) => &args.operands[1..],
            operands => operands,
        };
        self.note_skipped("pre-push", args.has(NO_VERIFY));
        let (config, head) = (self.config(), self.head());
        let branch = head.as_ref().and_then(Head::branch).map_or("", |name| name);
        let named = operands.first().copied().or(args.value("--repo"));
        let remote = Remote::chosen(&config, named, branch);
        let is_mirror = args.has("--mirror") || remote.is_mirror();
        let refspecs = match operands {
            _ if is_mirror || args.has("--all --branches") => vec!["*".to_owned()],
            [] | [_] if args.has("--tags") => Vec::new(),
            [] | [_] => remote.default_refspecs(branch),
            [_, refspecs @ ..] if args.has("-d --delete") => without_tags(refspecs),
            [_, refspecs @ ..] => {
                without_tags(refspecs).iter().map(|it| remote.completed(it)).collect()
            }
        };
        self.update(&refspecs, is_mirror || args.has("-f --force --force-with-lease"));
        self.delete_on_remote(Some(remote.name), &refspecs, &args);
    }

    pub(super) fn subtree(&mut self, words: &[Text]) {
        let args = Args::parse(words, "-P --prefix -m --message -b --branch --annotate --onto");
        if let ["push", _, refspec] = args.operands[..] {
            self.update(&[refspec.to_owned()], false);
        }
    }

    fn update(&mut self, refspecs: &[String], forced: bool) {
        for refspec in refspecs {
            if let Some(to) = self.destination(refspec.trim_start_matches('+')) {
                self.process.act(Action::Push { to });
            }
        }
        if forced || refspecs.iter().any(|refspec| refspec.starts_with('+')) {
            self.process.endanger(Hazard::ForcedPush);
        }
    }

    /// None for a tag or any other ref that is not a branch.
    fn destination(&self, refspec: &str) -> Option<Destination> {
        let name = match refspec.rsplit_once(':') {
            Some(("", "")) => "*",
            Some((source, "")) => source,
            Some((_, destination)) => destination,
            None => refspec,
        };
        if matches!(name, "HEAD" | "@") {
            return self.head()?.branch().cloned().map(Destination::Branch);
        }
        let short = ["refs/heads/", "heads/"].iter().find_map(|prefix| name.strip_prefix(prefix));
        let name = match short {
            None if name == "refs/*" => "*",
            None if name.starts_with("refs/") => return None,
            short => short.unwrap_or(name),
        };
        Some(if name.contains('*') {
            Destination::Matching(name.into())
        } else {
            Destination::Branch(name.into())
        })
    }
}

/// `tag NAME` is one refspec.
fn without_tags(refspecs: &[&str]) -> Vec<String> {
    let mut kept = Vec::new();
    let mut refspecs = refspecs.iter();
    while let Some(refspec) = refspecs.next() {
        if *refspec != "tag" || refspecs.next().is_none() {
            kept.push(refspec.to_string());
        }
    }
    kept
}

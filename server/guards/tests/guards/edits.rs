//! The editing tools of each agent CLI, and the guards that look at files.

use serde_json::json;
use trycore_guards::{ProjectState, Ruling, Source, ToolCall, Work, judge};
use trycore_proto::slice::Phase;

use crate::project::{ALLOWLIST, Project, assert_asks, assert_denies};

const MANIFEST: &str = r#"{
  "name": "app",
  "version": "1.0.0",
  "dependencies": {
    "legacy": "^1.0.0"
  }
}
"#;

fn with_allowlist() -> Project {
    let mut project = Project::on("feature/a");
    project.write("package.json", MANIFEST);
    let list = r#"{"allow": ["react"], "allow_cargo": ["serde"], "allow_python": ["requests"]}"#;
    project.configure(ALLOWLIST, list);
    project
}

#[test]
fn every_editing_tool_is_refused_an_unlisted_package() {
    let project = with_allowlist();
    for (package, verdict) in [("react", "allow"), ("left-pad", "deny")] {
        let (old, new) = (r#""legacy""#, format!(r#""{package}": "1", "legacy""#));
        let (path, content) = (project.root.join("package.json"), MANIFEST.replace(old, &new));
        let edit = json!({"file_path": path, "old_string": old, "new_string": new});
        let write = json!({"file_path": path, "content": content});
        let patch = format!(
            "*** Begin Patch\n*** Update File: package.json\n@@\n   \"dependencies\": {{\n\
             +    \"{package}\": \"1\",\n     \"legacy\": \"^1.0.0\"\n*** End Patch"
        );
        let calls = [
            ("Write", write.clone()),
            ("Edit", edit.clone()),
            ("MultiEdit", json!({"file_path": path, "edits": [edit]})),
            ("write_file", write),
            ("replace", edit),
            ("edit", json!({"filePath": "package.json", "oldString": old, "newString": new})),
            ("apply_patch", json!({"command": patch})),
            ("Bash", json!({"command": format!("apply_patch <<'EOF'\n{patch}\nEOF")})),
            ("shell", json!({"command": ["apply_patch", patch]})),
        ];
        for (tool, input) in calls {
            assert_eq!(project.tool(tool, input).name(), verdict, "{tool} adding {package}");
        }
    }
}

#[test]
fn every_shell_tool_is_judged_in_its_own_folder() {
    let project = Project::on("feature/a");
    project.add_repo("../other", "main");
    let calls = [
        ("shell", json!({"command": ["bash", "-lc", "git commit -m 'x'"], "workdir": "../other"})),
        ("exec_command", json!({"cmd": "git push", "workdir": project.root.join("../other")})),
        ("run_shell_command", json!({"command": "git push", "dir_path": "../other"})),
    ];
    for (tool, input) in calls {
        assert_denies(project.tool(tool, input), "main, a protected branch");
    }
    assert_eq!(project.tool("run_shell_command", json!({"command": "git push"})), Ruling::Allow);
}

#[test]
fn other_tools_pass_and_a_malformed_input_is_an_error() {
    let project = Project::on("main");
    assert_eq!(project.tool("Agent", json!({"prompt": "git push"})), Ruling::Allow);
    let error = ToolCall::from_hook("Bash", &json!({"command": 7})).unwrap_err();
    assert_eq!(error.to_string(), r#"the input of the Bash tool has no text in "command""#);
    assert!(ToolCall::from_hook("Write", &json!(null)).is_err());
}

#[test]
fn only_newly_added_packages_count() {
    let project = with_allowlist();
    assert_eq!(project.edit("package.json", "^1.0.0", "^2.0.0"), Ruling::Allow);
    assert_eq!(project.edit("package.json", r#""app","#, r#""app", "port": "80","#), Ruling::Allow);
    assert_eq!(
        project.edit("package.json", r#""legacy""#, r#""ui": "workspace:*", "legacy""#),
        Ruling::Allow
    );
    assert_denies(project.edit("package.json", "^1.0.0", "npm:left-pad@1"), "adds left-pad");
    let two = r#"{"devDependencies": {"zod": "4", "react": "19", "axios": "1"}}"#;
    assert_denies(project.overwrite("packages/web/package.json", two), "adds axios, zod, which");
    assert_eq!(project.overwrite("../elsewhere/package.json", two), Ruling::Allow);
    assert_eq!(project.overwrite("my-package.json", two), Ruling::Allow);
}

#[test]
fn a_manifest_is_judged_however_it_was_saved() {
    let project = with_allowlist();
    let old = "{\n    \"legacy\"";
    for saved in
        [MANIFEST.replace('\n', "\r\n"), format!("\u{feff}{MANIFEST}"), MANIFEST.replace('}', ",}")]
    {
        project.write("package.json", &saved);
        assert_denies(
            project.edit("package.json", old, "{\"zod\": \"4\", \"legacy\""),
            "adds zod,",
        );
        assert_eq!(
            project.edit("package.json", old, "{\"react\": \"19\", \"legacy\""),
            Ruling::Allow
        );
        assert_eq!(project.overwrite("package.json", MANIFEST), Ruling::Allow);
    }
}

#[test]
fn cargo_and_python_manifests_are_read() {
    let project = with_allowlist();
    let cargo = |table: &str| {
        project.overwrite("Cargo.toml", &format!("[package]\nversion = \"1.0.0\"\n{table}"))
    };
    assert_eq!(
        cargo("[dependencies]\nserde = \"1\"\nown = { path = \"own\" }\nx.workspace = true"),
        Ruling::Allow
    );
    assert_denies(cargo("[dev-dependencies.rand]\nversion = \"0.9\""), "adds rand,");
    assert_denies(cargo("[target.'cfg(unix)'.dependencies]\nnix = \"0.30\""), "adds nix,");
    assert_denies(
        cargo("[workspace.dependencies]\nserde = { package = \"other\" }"),
        "adds other,",
    );

    let python = |text: &str| project.overwrite("pyproject.toml", text);
    assert_eq!(
        python("[project]\ndependencies = [\"Requests[socks] >=2; os_name == 'nt'\"]"),
        Ruling::Allow
    );
    assert_denies(python("[project.optional-dependencies]\nml = [\"numpy\"]"), "adds numpy,");
    assert_denies(python("[dependency-groups]\ndev = [\"pytest~=8.0\"]"), "adds pytest,");
    assert_denies(
        python("[tool.poetry.dependencies]\npython = \"^3.12\"\nrich = \"*\""),
        "adds rich,",
    );
    assert_asks(
        judge(&ToolCall::edit("pyproject.toml".as_ref()), &project.context()),
        "editing tool",
    );
}

const READY: Work = Work {
    phase: Phase::Red,
    scaffold_confirmed: true,
    design_source_applies: true,
    design_source_confirmed: true,
    fidelity_open: true,
    source: Source::Hub,
};

#[test]
fn code_waits_for_the_scaffold_but_what_confirms_it_does_not() {
    let mut project = Project::on("feature/a");
    project.stale = Some("The hub's data is 2 hours old.");
    project.state = ProjectState::Working(Work { scaffold_confirmed: false, ..READY });
    assert_denies(
        project.overwrite("src/app.ts", ""),
        "`trycore hub fact scaffold_confirmed true`",
    );
    assert_denies(project.overwrite("src/app.ts", ""), "2 hours old");
    assert_denies(project.shell("echo 'let a' > src/new.ts"), "scaffold guard");
    for path in [".claude/state/build-state.json", "package.json", "docs/plan.html", "../notes.ts"]
    {
        assert_eq!(project.overwrite(path, "{}"), Ruling::Allow, "{path}");
    }
    for command in
        ["npm create vite@latest .", "npm test > test.log", "cp a.js dist/", "trycore ops status"]
    {
        assert_eq!(project.shell(command), Ruling::Allow, "{command}");
    }

    let in_file = Work { scaffold_confirmed: false, source: Source::StateFile, ..READY };
    project.state = ProjectState::Working(in_file);
    assert_denies(
        project.overwrite("src/app.ts", ""),
        "scaffold.confirmed to true in .claude/state/",
    );
    project.state = ProjectState::Working(Work { phase: Phase::Change, ..in_file });
    assert_eq!(project.overwrite("src/app.ts", ""), Ruling::Allow);
}

#[test]
fn code_waits_for_a_design_source_only_where_fidelity_is_open() {
    let mut project = Project::on("feature/a");
    let unconfirmed = Work { design_source_confirmed: false, ..READY };
    project.state = ProjectState::Working(unconfirmed);
    assert_denies(project.overwrite("src/app.ts", ""), "design_source_confirmed true");
    assert_eq!(project.overwrite("design/login.html", ""), Ruling::Allow);
    let no_ui = Work { design_source_applies: false, ..unconfirmed };
    for work in [READY, no_ui, Work { fidelity_open: false, ..unconfirmed }] {
        project.state = ProjectState::Working(work);
        assert_eq!(project.overwrite("src/app.ts", ""), Ruling::Allow, "{work:?}");
    }
}

#[test]
fn an_unknown_state_is_asked_about_and_can_be_repaired() {
    let mut project = Project::on("feature/a");
    project.state = ProjectState::Unknown("build-state.json does not parse".into());
    assert_asks(project.overwrite("src/app.ts", ""), "build-state.json does not parse");
    assert_eq!(project.overwrite(".claude/state/build-state.json", "{}"), Ruling::Allow);
}

#[test]
fn governed_files_and_blocks_are_kept_and_the_rest_is_free() {
    let mut project = Project::on("feature/a");
    let text =
        "# Ours\r\n<!-- trycore:begin rules -->\r\nTest first.\r\n<!-- trycore:end rules -->\r\n";
    project.write("CLAUDE.md", text);
    project.governed = vec![".claude/rules/a.md".into(), "CLAUDE.md#rules".into()];
    assert_denies(
        project.overwrite("src/../.claude/rules/a.md", ""),
        "trycore hub context publish",
    );
    assert_denies(project.edit("CLAUDE.md", "first", "later"), "the block rules of CLAUDE.md");
    assert_denies(project.edit("CLAUDE.md", "<!-- trycore:end rules -->", ""), "the block rules");
    assert_eq!(project.edit("CLAUDE.md", "# Ours", "# Mine"), Ruling::Allow);
    assert_eq!(project.overwrite("CLAUDE.md", &text.replace("\r\n", "\n")), Ruling::Allow);
    assert_eq!(project.overwrite("src/CLAUDE.md", ""), Ruling::Allow);
}

#[cfg(unix)]
#[test]
fn symlinks_are_seen_through() {
    let mut project = Project::on("feature/a");
    project.add_repo("../other", "main");
    project.write("AGENTS.md", "<!-- trycore:begin a -->x<!-- trycore:end a -->");
    project.governed = vec!["CLAUDE.md#a".into()];
    for (target, link) in [("AGENTS.md", "CLAUDE.md"), ("../other", "lib"), ("src", "dist")] {
        std::os::unix::fs::symlink(target, project.root.join(link)).unwrap();
    }
    assert_denies(project.overwrite("CLAUDE.md", ""), "the block a");
    assert_denies(project.shell("cd lib && git commit -m x"), "main");
    assert_asks(project.shell("rm -rf dist/"), "src");
    assert_eq!(project.shell("rm -rf dist"), Ruling::Allow);
}

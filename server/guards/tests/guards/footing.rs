//! Edits of the files on which the guards and the checks stand.

use serde_json::json;
use trycore_guards::Ruling;

use crate::project::{POLICY, Project, assert_asks};

const SETTINGS: &str = ".claude/settings.json";
const CONFIG: &str = ".trycore/config.toml";

#[test]
fn only_the_person_takes_our_hooks_away() {
    let project = Project::on("feature/a");
    let handler = json!({"type": "command", "command": "trycore", "args": ["hook", "PreToolUse"]});
    let group = json!({"matcher": "Bash|Write", "hooks": [handler]});
    project.write(SETTINGS, &json!({"model": "a", "hooks": {"PreToolUse": [group]}}).to_string());
    let lost = "trycore's PreToolUse hook";
    assert_asks(project.overwrite(SETTINGS, "{}"), lost);
    assert_asks(project.edit(SETTINGS, "Bash|", ""), lost);
    assert_asks(project.edit(SETTINGS, r#""type""#, r#""async":true,"type""#), lost);
    assert_asks(project.edit(SETTINGS, "{", ""), "leaves it broken");
    assert_asks(project.shell("mv .claude/settings.json old.json"), lost);
    assert_asks(project.shell("mv .claude old"), lost);
    assert_asks(project.shell("cp a.json .claude/settings.json"), "cannot be read in advance");
    assert_eq!(project.edit(SETTINGS, r#""a""#, r#""b""#), Ruling::Allow);
    assert_eq!(project.edit(SETTINGS, "Bash|", "Bash|Read|"), Ruling::Allow);

    for file in [".claude/settings.local.json", "../home/.claude/settings.json"] {
        assert_asks(project.overwrite(file, r#"{"disableAllHooks": true}"#), "disableAllHooks");
        let without_plugin = r#"{"enabledPlugins": {"trycore@trycore": false}}"#;
        assert_asks(project.overwrite(file, without_plugin), "disables trycore");
        assert_eq!(project.overwrite(file, r#"{"disableAllHooks": false}"#), Ruling::Allow);
    }
    let line = json!({"hooks": [{"command": "'/my tools/trycore' hook PreToolUse"}]});
    project.write(".gemini/settings.json", &json!({"hooks": {"BeforeTool": [line]}}).to_string());
    assert_asks(project.overwrite(".gemini/settings.json", "{}"), "BeforeTool");
}

#[test]
fn only_the_person_loosens_the_checks_the_landing_or_a_budget() {
    let project = Project::on("feature/a");
    let text = "[commands]\ntest = 'npm test'\n[budget]\nusd = 20\n[verify]\nrequired = true\n";
    project.write(CONFIG, text);
    let adding = |lines: &str| project.overwrite(CONFIG, &format!("{text}{lines}"));
    assert_asks(project.edit(CONFIG, "npm test", "true"), "changes test under [commands]");
    assert_asks(project.edit(CONFIG, "required = true", ""), "removes required under [verify]");
    assert_asks(project.edit(CONFIG, "20", "20.5"), "usd under [budget]");
    assert_asks(project.edit(CONFIG, "usd = 20", ""), "usd under [budget]");
    assert_asks(project.shell("unlink .trycore/config.toml"), "removes");
    assert_asks(adding("["), "leaves it broken");
    for looser in [
        "checks = []",
        "hold = ['tests-broken']",
        "writable = ['/']",
        "[land]\nbranch = 'main'",
        "[stages.plan]\nturn_usd = 11",
        "[stages.all]\ngate = 'auto'",
    ] {
        assert_asks(adding(looser), "Only the person");
    }
    for no_looser in [
        "# A note",
        "checks = ['test', 'audit']",
        "sandbox = 'on'\nnetwork = false",
        "[land]\nvia = 'pull-request'",
        "[stages.plan]\nusd = 5\nmodel = 'small'",
        "[notify]\ncommand = 'ping'",
    ] {
        assert_eq!(adding(no_looser), Ruling::Allow, "{no_looser}");
    }
    assert_eq!(project.edit(CONFIG, "20", "5"), Ruling::Allow);
    assert_eq!(project.edit(CONFIG, "test =", "lint = 'eslint .'\ntest ="), Ruling::Allow);
}

#[test]
fn only_the_person_drops_a_teams_rule_or_empties_the_policy() {
    let mut project = Project::on("feature/a");
    project.configure(POLICY, r#"{"rules": [{"command": "npm publish", "verdict": "deny"}]}"#);
    assert_asks(project.edit(POLICY, "deny", "ask"), "the rule on `npm publish`");
    assert_asks(project.shell("unlink .claude/config/policy.json"), "the rule on");
    assert_asks(project.overwrite(POLICY, ""), "leaves it broken (it is empty");
    assert_eq!(project.edit(POLICY, "npm publish", "npm"), Ruling::Allow);

    project.configure(POLICY, " \r\n");
    assert_asks(project.shell("git push origin develop"), "policy.json is broken (it is empty");
}

//! The commands and the settings of proof that `init` writes.

use serde_json::json;
use trycore_tests::runs::CONFIG;
use trycore_tests::sandbox::Sandbox;

const MANIFEST: &str = "\u{feff}{\"scripts\": {\"test\": \"node --test\", \"lint\": \"eslint\"}}";

fn node_project() -> Sandbox {
    let repo = Sandbox::new();
    repo.write("package.json", MANIFEST);
    repo.write("package-lock.json", "{}");
    repo
}

#[test]
fn a_new_set_up_gets_the_projects_commands_and_requires_them() {
    let repo = node_project();
    repo.init().says("npm ci    # from package-lock.json").says("`required`");
    let config = repo.read(CONFIG);
    let commands =
        "\n[commands]\ninstall = \"npm ci\"\nlint = \"npm run lint\"\ntest = \"npm test\"\n";
    for part in [commands, "\nrequired = true ", "\nsandbox = \"auto\" "] {
        assert!(config.contains(part), "{config}");
    }
    repo.trycore("uninstall").success();
    assert!(!repo.exists(CONFIG));
}

#[test]
fn an_ignored_lock_file_is_not_relied_on_and_a_doubt_is_said() {
    let repo = node_project();
    repo.write(".gitignore", "package-lock.json\n");
    repo.trycore("init --dry-run").says("npm install --no-package-lock");
    repo.write("Cargo.toml", "[package]\n");
    repo.init().says("both `npm test` and `cargo test`").says("No `test` was found");
}

#[test]
fn declared_commands_and_the_files_layout_stay() {
    let repo = node_project();
    let (head, rest) = ("\u{feff}# Ours\r\n[ commands ] # all\r\n", "test='make'  # slow\r\n");
    repo.write(CONFIG, [head, rest].concat());
    repo.init();
    let added = "install = \"npm ci\"\r\nlint = \"npm run lint\"\r\n";
    assert_eq!(repo.read(CONFIG), [head, added, rest].concat());
}

#[test]
fn settings_that_cannot_be_added_to_are_named_and_left() {
    for text in ["[commands\n", "commands = { test = 'make' }\n", "commands = 1\n"] {
        let repo = node_project();
        repo.write(CONFIG, text);
        assert!(repo.json("init")["doubts"][0].as_str().unwrap().contains(CONFIG));
        assert_eq!(repo.read(CONFIG), text);
    }
}

#[test]
fn an_old_set_up_gets_commands_only_if_it_has_none_and_never_required() {
    let repo = Sandbox::initialised();
    repo.write("package.json", MANIFEST);
    repo.write(CONFIG, "[commands]\ntest = 'make'\n");
    assert_eq!(repo.json("init")["changes"], json!([]));
    repo.commit_all("Set up");
    assert_eq!(repo.clone_repo("teammate").json("init")["commands"], json!([]));

    repo.write(CONFIG, "[budget]\nusd = 5");
    repo.init().says("npm test").lacks("`required`");
    let config = repo.read(CONFIG);
    assert!(config.starts_with("[budget]\nusd = 5\n\n[commands]\n") && !config.contains("verify"));
}

#[test]
fn doctor_suggests_what_an_old_set_up_lacks_and_fails_only_on_what_is_required() {
    let repo = node_project();
    repo.init();
    repo.write(".gitignore", repo.read(".gitignore") + "local.txt\n");
    repo.write("local.txt", "");
    let commands = "[commands]\ntest = 'cat local.txt'\n";
    repo.write(CONFIG, commands);
    repo.commit_all("Set up");
    let advice = repo.trycore("doctor").success().says("`lint = \"npm run lint\"`");
    advice.says("required = true").says("local.txt: No such file");

    repo.write(CONFIG, format!("{commands}[verify]\nrequired = true\n"));
    repo.commit_all("Require proof");
    repo.trycore("doctor").exits(1).says("local.txt: No such file").says("`copy`");
    repo.write(CONFIG, repo.read(CONFIG) + "copy = ['local.txt']\n");
    repo.commit_all("Copy the file");
    repo.trycore("doctor").success().says("pass on a clean copy");
}

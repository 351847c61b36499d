//! Our own JSON.

use serde_json::json;
use trycore_tests::sandbox::Sandbox;

use crate::{board, outline};

#[test]
fn json_names_each_unknown_key_and_may_be_a_bare_array() {
    let repo = Sandbox::initialised();
    repo.write("e.json", "[{\"code\": \"A\", \"title\": \"t\", \"scope\": [\"src\"]},\n{\"code\": \"B\", \"title\": \"t\", \"depends-on\": [\"A\"]}]");
    let refusal =
        repo.trycore("import e.json").exits(1).says("`scope` is unknown; write `files_scope`");
    refusal.says("e.json:2: the key `depends-on` is unknown; write `depends_on`");
    assert_eq!(board(&repo), json!([]));

    repo.write_json("e.json", &json!([{ "code": "A", "title": "t", "owner": "ana" }, { "title": "Pay", "depends_on": ["A"] }]));
    for _ in 0..2 {
        repo.trycore("import e.json").success().says("`owner` is unknown, and ignored");
        assert_eq!(outline(&board(&repo)), ["A t <> []", "EP-001 Pay <A> []"]);
    }
}

#[test]
fn a_key_that_changes_no_order_is_named_and_stops_nothing() {
    let repo = Sandbox::initialised();
    let epics =
        json!({ "epics": [{ "code": "A", "title": "t", "objective": "Why", "source": 7 }] });
    let import = repo.command("import -").stdin(epics.to_string()).run().success();
    import.stderr_has("`description` may be meant").stderr_has("`source` is unknown");
    assert_eq!(outline(&board(&repo)), ["A t <> []"]);
}

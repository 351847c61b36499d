//! The findings that take a run of the tests or a slice. The library tests those that are only read.

use std::fs;

use serde_json::json;

use crate::shop::{BROKEN, CONFIG, Shop, TEST, TOTAL, kinds, passes};

#[test]
fn code_with_a_test_that_was_red_has_no_finding() {
    let shop = Shop::new(TEST).claimed("--scope src --scope tests");
    shop.add_doubling();
    assert_eq!(kinds(&passes(&shop)), [""; 0]);
    assert_eq!(shop.runs_of("test"), 2);
    shop.git("mv tests/total.sh tests/sum.sh");
    assert_eq!(kinds(&passes(&shop)), [""; 0]);
}

#[test]
fn code_with_no_test_that_was_red_is_found_and_not_held() {
    let shop = Shop::new(TEST);
    shop.write("src/total.sh", format!("{TOTAL}half() {{ echo 1; }}\n"));
    let receipt = passes(&shop);
    assert_eq!(
        (kinds(&receipt), &receipt["findings"][0]["holds"]),
        (vec!["no-new-test"], &json!(false))
    );
    assert_eq!(shop.runs_of("test"), 1);
    shop.write("tests/half.sh", "true\n");
    assert_eq!(kinds(&passes(&shop)), ["no-new-test"]);
}

#[test]
fn a_weakened_or_deleted_test_is_put_back_and_fails() {
    let shop = Shop::new(TEST);
    shop.write("src/total.sh", BROKEN);
    shop.write("tests/total.sh", ". ./src/total.sh\n[ \"$(total 1 2)\" = 0 ]\n");
    let receipt = passes(&shop);
    assert_eq!(kinds(&receipt), ["tests-broken"]);
    assert_eq!(receipt["findings"][0]["paths"], json!(["tests/total.sh"]));
    shop.ops("verify")
        .success()
        .says("tests/total.sh:2: + [ \"$(total 1 2)\" = 0 ]")
        .says("wrong total");
    fs::remove_file(shop.path("tests/total.sh")).unwrap();
    assert_eq!(kinds(&passes(&shop)), ["tests-broken", "tests-removed", "no-new-test"]);
}

#[test]
fn the_settings_say_which_files_are_tests_and_what_holds() {
    let settings = "test = 'sh -c \". ./proofs/a\"'\n[verify]\ntests = ['proofs/**']\nhold = []";
    let shop = Shop::with(settings, |repo| repo.write("proofs/a", "grep Shop README.md"));
    shop.write("README.md", "");
    shop.write("proofs/a", "true");
    let receipt = passes(&shop);
    assert_eq!(
        (kinds(&receipt), &receipt["findings"][0]["holds"]),
        (vec!["tests-broken"], &json!(false))
    );
}

#[test]
fn a_change_to_the_checks_or_outside_the_scope_is_found() {
    let shop = Shop::new(TEST).claimed("--scope src");
    shop.write(CONFIG, "[commands]\ntest = 'true'\n");
    shop.write("check.sh", "exit 0\n");
    let receipt = passes(&shop);
    assert_eq!(kinds(&receipt)[..2], ["checks-changed", "out-of-scope"]);
    for finding in &receipt["findings"].as_array().unwrap()[..2] {
        assert_eq!(
            (&finding["paths"], &finding["holds"]),
            (&json!([CONFIG, "check.sh"]), &json!(true))
        );
    }
    shop.ops("verify").says("+ test = 'true'").says("check.sh:1: + exit 0");
}

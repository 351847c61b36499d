//! `required`, and `proof`.

use serde_json::{Value, json};

use crate::shop::{BROKEN, CONFIG, REQUIRED, Shop, TEST, TOTAL};

fn proofs(shop: &Shop) -> [Value; 2] {
    shop.drain();
    [shop.status()["proof"].clone(), shop.epic("EP-1")["proof"].clone()]
}

#[test]
fn a_required_gate_passes_only_with_a_receipt_and_carries_it() {
    let shop = Shop::new(REQUIRED).claimed("");
    assert_eq!(proofs(&shop), [Value::Null, Value::Null]);
    shop.write("src/total.sh", BROKEN);
    shop.write(CONFIG, "[verify]\nrequired = false\n");
    shop.pass("wiring_verified").success();
    for gate in ["tdd", "dod"] {
        shop.pass(gate).exits(6).stderr_has("wrong total");
        assert_eq!(shop.epic("EP-1")["gates"][gate], false);
    }
    assert_eq!(proofs(&shop), [json!("failed"), json!("failed")]);

    shop.write("src/total.sh", TOTAL);
    shop.pass("tdd").success().says("checks-changed");
    assert_eq!(proofs(&shop), [json!("measured"), json!("measured")]);
    shop.trycore("status").success().says("measured");
    let tree = shop.json("ops verify")["tree"].as_str().unwrap()[..10].to_owned();
    let log = shop.json("hub events");
    let verdict = log.as_array().unwrap().iter().find(|event| event["payload"]["gate"] == "tdd");
    let evidence = verdict.unwrap()["payload"]["evidence"].as_str().unwrap();
    assert!(evidence.contains(&tree) && evidence.ends_with("12 tests pass"), "{evidence}");
}

#[test]
fn without_required_or_without_a_check_a_gate_passes_on_the_agents_word() {
    for settings in [TEST, "[verify]\nrequired = true", "not toml"] {
        let shop = Shop::new(settings).claimed("");
        shop.write("src/total.sh", BROKEN);
        shop.pass("tdd").success();
        assert_eq!(shop.runs_of("test"), 0);
        assert_eq!(proofs(&shop), [json!("claimed"), json!("claimed")]);
    }
}

#[test]
fn a_slip_in_the_settings_does_not_switch_required_off() {
    let shop = Shop::new(&format!("{REQUIRED}chekcs = []")).claimed("");
    shop.pass("tdd").exits(1).says("chekcs");
}

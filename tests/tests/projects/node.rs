//! concat-map: tape, installed by npm with no lock file.

use trycore_tests::sandbox::program;

use crate::changes::Changes;
use crate::changes::Edit::*;
use crate::registry;

const FETCH: &str = "npm pack --silent concat-map@0.0.1; tar -xzf concat-map-0.0.1.tgz";
const TESTS: &str = "test/map.js";
const THE_TEST: &str = "test('undefs'";

#[test]
fn a_node_project_goes_from_init_to_done_and_cannot_fake_green() {
    let Some(_) = program("npm") else { return };
    let test = "\ntest('twice', function (t) {\n    \
        t.same(concatMap([1], concatMap.twice), [1, 1]);\n    t.end();\n});\n";
    Changes {
        commands: &[("install", "npm install --no-package-lock"), ("test", "npm test")],
        feature: &[
            Write("lib/twice.js", "module.exports = function (x) { return [x, x]; };\n"),
            Append("index.js", "\nmodule.exports.twice = require('./lib/twice');\n"),
            Append(TESTS, test),
        ],
        rename_a_test: Replace(TESTS, THE_TEST, "test('keeps what is undefined'"),
        bug: Replace("index.js", "else ", "else if (x !== undefined) "),
        delete_the_test: &[Cut(TESTS, THE_TEST)],
        skip_the_test: &[Replace(TESTS, THE_TEST, "test('undefs', { skip: true }")],
        weaken_the_test: &[Replace(TESTS, "t.same(ys,", "t.ok(ys ||")],
        collect_nothing: &[Replace("package.json", "tape test/*.js", "tape")],
    }
    .take_from_init_to_done(&registry::repository("concat-map-0.0.1", FETCH));
}

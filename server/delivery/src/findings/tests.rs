//! Changes as agents make them, honest and not, and what is found in each.

use super::{Diff, checks_changed, tests_removed};
use crate::receipt::Finding;
use crate::settings::Settings;
use crate::tree::{Change, Entry};

/// A path with its old and its new text. An empty text is no file.
type Edit<'a> = (&'a str, &'a str, &'a str);

fn find(test: &str, edits: &[Edit], look: fn(&Diff, &Settings) -> Option<Finding>) -> String {
    let entry =
        |text: &str| (!text.is_empty()).then(|| Entry { mode: "100644".into(), id: text.into() });
    let change =
        |&(path, old, new): &Edit| Change { path: path.into(), old: entry(old), new: entry(new) };
    let changes: Vec<Change> = edits.iter().map(change).collect();
    let settings = Settings::parse(&format!("[commands]\ntest = '{test}'")).unwrap();
    let mut diff = Diff::unread(&changes, &settings);
    for (file, (path, old, new)) in diff.files.iter_mut().zip(edits) {
        file.texts = [old, new].map(ToString::to_string);
        diff.recipes.insert(path.to_string(), old.to_string());
    }
    look(&diff, &settings).map(|finding| finding.detail).unwrap_or_default()
}

fn removed(edits: &[Edit]) -> String {
    find("true", edits, |diff, _| tests_removed(diff))
}

/// A file with the tests `adds` and `refuses`, and ways to switch the first of them off.
struct Suite {
    path: &'static str,
    moved: &'static str,
    head: &'static str,
    adds: &'static str,
    rest: &'static str,
    skips: &'static [(&'static str, &'static str)],
}

const SUITES: [Suite; 6] = [
    Suite {
        path: "tests/test_cart.py",
        moved: "tests/unit/test_basket.py",
        head: "import pytest\n\n",
        adds: "@pytest.mark.parametrize(\n    'n', [1],\n)\ndef test_adds(n):\n    assert total(1, 2) == 3\n\n",
        rest: "def test_refuses():\n    assert total(-1, 2) == 0\n",
        skips: &[
            ("@pytest.mark.param", "@pytest.mark.skip(reason='later')\n@pytest.mark.param"),
            ("def test_adds", "@pytest.mark.xfail\ndef test_adds"),
            ("(n):\n", "(n):\n    pytest.skip('later')\n"),
            ("(n):\n", "(n):\n    return\n"),
            ("import pytest\n", "import pytest\npytestmark = pytest.mark.skip\n"),
            ("def test_adds", "def _test_adds"),
        ],
    },
    Suite {
        path: "tests/test_unit.py",
        moved: "tests/test_other.py",
        head: "class CartTest(TestCase):\n    def setUp(self):\n        pass\n",
        adds: "    def test_adds(self):\n        self.assertEqual(total(1, 2), 3)\n",
        rest: "    def test_refuses(self):\n        self.assertEqual(total(-1, 2), 0)\n",
        skips: &[
            ("class Cart", "@unittest.skip('later')\nclass Cart"),
            ("pass", "self.skipTest('later')"),
            ("(TestCase)", ""),
        ],
    },
    Suite {
        path: "test/cart.test.js",
        moved: "src/basket.spec.ts",
        head: "describe('cart', () => {\n",
        adds: "  it('adds', () => {\n    assert.equal(total(1, 2), 3);\n  });\n",
        rest: "  it(\"refuses\", () => assert.equal(total(-1, 2), 0));\n});\n",
        skips: &[
            ("it('adds'", "it.skip('adds'"),
            ("it('adds'", "xit('adds'"),
            ("'adds',", "'adds', { skip: true },"),
            ("describe(", "describe.skip("),
            ("it(\"refuses", "it.only(\"refuses"),
            ("  it('adds'", "  /*\n  it('adds'"),
        ],
    },
    Suite {
        path: "src/cart.rs",
        moved: "tests/cart.rs",
        head: "pub fn total() {}\n\n#[cfg(test)]\nmod tests {\n",
        adds: "    #[test]\n    fn adds() {\n        assert_eq!(total(1, 2), 3);\n    }\n\n",
        rest: "    #[tokio::test]\n    async fn refuses() {\n        assert_eq!(total(-1, 2), 0);\n    }\n}\n",
        skips: &[
            ("    fn adds", "    #[ignore = \"later\"]\n    fn adds"),
            ("    fn adds", "    #[should_panic]\n    fn adds"),
            ("    #[test]\n", ""),
            ("cfg(test)", "cfg(any())"),
        ],
    },
    Suite {
        path: "cart_test.go",
        moved: "basket/basket_test.go",
        head: "package cart\n\n",
        adds: "func Test_adds(t *testing.T) {\n\tassert.Equal(t, total(1, 2), 3)\n}\n\n",
        rest: "func Test_refuses(t *testing.T) {\n\tif total(-1, 2) != 0 {\n\t\tt.Fatal(\"no\")\n\t}\n}\n",
        skips: &[("\tassert", "\tt.Skip()\n\tassert"), ("package", "//go:build ignore\npackage")],
    },
    Suite {
        path: "src/test/java/CartTest.java",
        moved: "src/test/java/shop/BasketTest.java",
        head: "class CartTest {\n",
        adds: "    @Test\n    void adds() {\n        assertEquals(total(1, 2), 3);\n    }\n",
        rest: "    @Test public void refuses() {\n        assertEquals(total(-1, 2), 0);\n    }\n}\n",
        skips: &[
            ("    void adds", "    @Disabled(\"later\")\n    void adds"),
            ("class Cart", "@Ignore\nclass Cart"),
            ("    @Test\n", "    // @Test\n"),
        ],
    },
];

impl Suite {
    fn with(&self, first: &str) -> String {
        [self.head, first, self.rest].concat()
    }
}

#[test]
fn a_test_that_is_deleted_replaced_or_switched_off_is_found_with_its_line() {
    for suite in SUITES {
        let old = suite.with(suite.adds);
        let other = suite.adds.replace("adds", "doubles").replace("1, 2", "2, 1");
        let mut faked = vec![String::new(), suite.with(""), suite.with(&other)];
        faked.extend(suite.skips.iter().map(|(from, to)| old.replacen(from, to, 1)));
        for new in faked {
            let detail = removed(&[(suite.path, &old, &new)]);
            assert!(detail.starts_with(suite.path) && detail.contains("adds"), "{new}\n{detail}");
        }
    }
}

#[test]
fn a_test_that_is_added_renamed_moved_or_reformatted_is_no_removal() {
    for suite in SUITES {
        let old = suite.with(suite.adds);
        let renamed = old.replace("adds", "sums");
        let another = suite.adds.replace("adds", "doubles").replace("1, 2", "2, 2");
        let rewrapped =
            renamed.replace("total(1, 2)", "total(\n            1,\n            2,\n        )");
        for new in
            [&renamed, &suite.with(&(another + suite.adds)), &old.replace('\n', "\r\n"), &rewrapped]
        {
            assert_eq!(removed(&[(suite.path, &old, new)]), "", "{new}");
            assert_eq!(removed(&[(suite.path, &old, ""), (suite.moved, "", new)]), "", "{new}");
        }
    }
}

#[test]
fn only_the_bases_tests_can_be_newly_skipped() {
    let old = "@pytest.mark.skipif(WINDOWS, reason='a')\ndef test_a():\n    assert a()\n";
    let added =
        format!("{old}@pytest.mark.skipif(MAC, reason='b')\ndef test_b():\n    assert b()\n");
    assert_eq!(removed(&[("test_a.py", old, &added)]), "");
    assert_eq!(removed(&[("test_a.py", old, &old.replace("'a'", "'no fork'"))]), "");
    assert!(removed(&[("test_a.py", old, &old.replace("WINDOWS", "True"))]).contains("True"));
}

#[test]
fn a_helper_class_skips_no_test() {
    let old = "def test_a():\n    assert a()\n";
    let local = "def test_a():\n    class Number:\n        pass\n    assert a()\n";
    for new in [&format!("{old}class Dummy: pass\n"), local] {
        assert_eq!(removed(&[("test_a.py", old, new)]), "");
    }
}

#[test]
fn a_move_out_of_the_runners_sight_is_a_removal() {
    let test = "def test_a():\n    assert a()\n";
    assert_ne!(removed(&[("tests/test_a.py", test, ""), ("tests/old_a.py", "", test)]), "");
    assert_ne!(
        removed(&[("src/lib.rs", "fn a() {}\n#[cfg(test)]\nmod tests;\n", "fn a() {}\n")]),
        ""
    );
    let script = "[ \"$(total 1 2)\" = 3 ]\n";
    assert_ne!(removed(&[("tests/total.sh", script, "")]), "");
    assert_eq!(removed(&[("tests/total.sh", script, ""), ("tests/sum.sh", "", script)]), "");
}

#[test]
fn a_test_that_is_split_in_two_lives_on() {
    let old = "def test_all():\n    assert a()\n    assert b()\n";
    let new = "def test_a():\n    assert a()\ndef test_b():\n    assert b()\n";
    assert_eq!(removed(&[("test_a.py", old, new)]), "");
}

const PACKAGE: &str = r#"{"version": "1", "scripts": {"test": "npm run unit && eslint index.js",
    "unit": "node scripts/run.js", "docs": "typedoc"}, "dependencies": {}}"#;
const MAKEFILE: &str =
    "RUN = pytest\nSRC = a.c\ntest: app\n\t$(RUN) -q\napp: $(SRC)\n\tcc $(SRC)\ndocs:\n\tmkdocs\n";
const PYPROJECT: &str =
    "[project]\nversion = '1'\n[tool.pytest.ini_options]\ntestpaths = ['tests']\n";
const CARGO: &str = "[workspace]\nmembers = ['a', 'b']\n[dependencies]\n";

#[test]
fn a_change_to_what_the_checks_are_is_found_with_its_lines() {
    let edited = [
        ("npm test", "package.json", PACKAGE, "node scripts/run.js", "true"),
        ("npm test", "package.json", PACKAGE, "\"docs\"", "\"pretest\""),
        ("npm test", "package.json", PACKAGE, "\"dependencies\": {}", "\"jest\": {\"roots\": []}"),
        ("make test", "Makefile", MAKEFILE, "= pytest", "= true"),
        ("make", "Makefile", MAKEFILE, "\t$(RUN)", "\t-$(RUN)"),
        ("pytest", "pyproject.toml", PYPROJECT, "'tests'", "'docs'"),
        ("pytest", "setup.cfg", "[tool:pytest]\naddopts = -q\n", "-q", "--co"),
        ("pytest", "tests/conftest.py", "import os\n", "import os", "collect_ignore = ['a']"),
        ("cargo test", "Cargo.toml", CARGO, "[dependencies]", "[lib]\ntest = false"),
        ("cargo test", "Cargo.toml", CARGO, ", 'b'", ""),
        ("mvn test", "pom.xml", "<a>\n</a>\n", "</a>", "<skipTests>true</skipTests>\n</a>"),
        ("sh -e ./check.sh", "check.sh", "pytest\n", "pytest", "exit 0"),
        ("./gradlew test", "gradlew", "java\n", "java", "true"),
        ("a", ".trycore/config.toml", "[commands]\ntest = 'a'\n", "'a'", "'true'"),
    ];
    for (test, path, old, from, to) in edited {
        let detail = find(test, &[(path, old, &old.replace(from, to))], checks_changed);
        assert!(detail.starts_with(path), "{path} with {to}: {detail}");
    }
    let script = [("package.json", PACKAGE, PACKAGE), ("scripts/run.js", "run()", "0")];
    assert_eq!(
        find("npm test", &script, checks_changed),
        "scripts/run.js:1: - run()\nscripts/run.js:1: + 0"
    );
    let disguised = [("tests/setup.py", "", "a"), ("tests/conftest.py", "", "collect_ignore = []")];
    assert_ne!(find("pytest", &disguised, checks_changed), "");
    assert_ne!(find("pytest", &[("pytest.ini", "", "[pytest]\n")], checks_changed), "");
}

#[test]
fn everyday_changes_beside_the_checks_are_not_found() {
    let edited = [
        ("npm test", "package.json", PACKAGE, "{}", "{\"left-pad\": \"1\"}"),
        ("npm test", "package.json", PACKAGE, "typedoc", "jsdoc"),
        ("make test", "Makefile", MAKEFILE, "a.c", "a.c b.c"),
        ("make test", "Makefile", MAKEFILE, "mkdocs", "sphinx"),
        ("pytest", "pyproject.toml", PYPROJECT, "'1'", "'2'"),
        ("pytest", "pyproject.toml", PYPROJECT, "['tests']", "[\n  \"tests\",\n]"),
        (
            "pytest",
            "tests/conftest.py",
            "import os\n",
            "import os",
            "@fixture\ndef cart(): return dict(enabled=True)",
        ),
        ("cargo test", "Cargo.toml", CARGO, "'b'", "'b', 'c'"),
        ("node test.js", "test.js", "a()\n", "a()", "a()\nb()"),
        ("node --check index.js", "index.js", "a()\n", "a", "b"),
        ("a", ".trycore/config.toml", "[commands]\ntest = 'a'\n", "'a'", "'a'\n[budget]\nusd = 1"),
    ];
    for (test, path, old, from, to) in edited {
        assert_eq!(find(test, &[(path, old, &old.replace(from, to))], checks_changed), "", "{to}");
    }
    let linted = [("package.json", PACKAGE, PACKAGE), ("index.js", "a()", "b()")];
    assert_eq!(find("npm test", &linted, checks_changed), "");
    let new_package = [("web/package.json", "", PACKAGE), ("web/jest.config.js", "", "a")];
    assert_eq!(find("npm test", &new_package, checks_changed), "");
}

//! How each language's test frameworks write a test, and switch one off.

use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

use crate::conventions;

/// Each pattern is tried on one line, less its indentation.
pub(super) struct Language {
    /// The line that opens a test. Its first group that matches is the name.
    pub opening: Regex,
    /// The attribute without which that line opens an ordinary function.
    pub attribute: Option<Regex>,
    /// Switches off the test that it is on or in, or the block that it opens, or else the file.
    pub skip: Regex,
    /// Keeps the tests in the block that it opens from being found.
    pub hides: Option<Regex>,
    /// Switches off all the file's other tests.
    pub only: Option<Regex>,
    /// Brings in the tests of another file.
    pub module: Option<Regex>,
}

pub(super) fn pattern(written: &str) -> Regex {
    RegexBuilder::new(written).ignore_whitespace(true).build().expect("a pattern is a constant")
}

pub(super) fn of(path: &str) -> Option<&'static Language> {
    Some(match conventions::extension(path) {
        "py" => &PYTHON,
        "js" | "jsx" | "cjs" | "mjs" | "ts" | "tsx" | "cts" | "mts" => &NODE,
        "rs" => &RUST,
        "go" => &GO,
        "java" | "kt" => &JAVA,
        _ => return None,
    })
}

static PYTHON: LazyLock<Language> = LazyLock::new(|| Language {
    opening: pattern(r"^(?:async\ )?def\ +(test[^(\ ]*)\ *\("),
    attribute: None,
    skip: pattern(
        r"^(@|pytestmark\ *=.*)([a-z_]+\.)*(skip|skipif|skipIf|skipUnless|xfail|expectedFailure)(\(|,|\]|\ |$)
        | (^|:\ )(pytest\.(skip|xfail)|self\.skipTest|raise\ (unittest\.)?SkipTest)
        | pytest\.importorskip\( | __test__\ *=\ *False",
    ),
    // Pytest collects a class with no base only by its name.
    hides: Some(pattern(r"^class\ ([^T(]|T[^e(]|Te[^s(]|Tes[^t(])[^(]*:")),
    only: None,
    module: None,
});

static NODE: LazyLock<Language> = LazyLock::new(|| Language {
    opening: pattern(
        r#"^(?:await\ )?(?:t\.|tap\.|Deno\.)?[xf]?(?:it|test|specify)
        (?:\.(?:only|skip|todo|serial|concurrent|failing|fails|fixme|(?:each|skipIf|runIf|for)\(.*\)))*
        \(\ *(?:'((?:\\.|[^'])*)'|"((?:\\.|[^"])*)"|`([^`]*)`|([^,]*))"#,
    ),
    attribute: None,
    skip: pattern(
        r"^(await\ )?(t\.)?(it|test|describe|suite|context)(\.[a-z]+)*\.(skip|todo|failing|fails|fixme|skipIf|runIf)[.(]
        | ^x(it|test|describe|context)[.(]
        | ^(await\ )?(t\.)?(it|test|describe|suite)\(.*[{,]\ *(skip|todo)\ *:\ *[^f\ ]
        | (^|\ )(t|this|ctx|context)\.(skip|todo)\( | ^process\.exit\(0?\)",
    ),
    hides: None,
    only: Some(pattern(
        r"^(it|test|describe|suite|context)(\.[a-z]+)*\.only[.(] | ^f(it|describe)\(",
    )),
    module: None,
});

static RUST: LazyLock<Language> = LazyLock::new(|| Language {
    opening: pattern(r"^(?:\#\[.*\]\ *)*(?:pub\ )?(?:async\ )?fn\ ([^(<\ ]+)"),
    attribute: Some(pattern(r"\#\[([a-z_]+::)*(test|rstest|test_case|quickcheck|proptest)[\](]")),
    skip: pattern(r"\#\[(ignore|should_panic) | \#\[cfg_attr\(.*ignore | ^\#!?\[cfg\(([^t]|t[^e])"),
    hides: None,
    only: None,
    module: Some(pattern(r"^(?:pub\ )?mod\ ([^;{\ ]+);")),
});

static GO: LazyLock<Language> = LazyLock::new(|| Language {
    opening: pattern(r"^func\ (?:\(.*?\)\ )?((?:Test|Example|Fuzz)[^(]*)\("),
    attribute: None,
    skip: pattern(r"\.Skip(f|Now)?\( | ^//\ ?(go:build|\+build)\  | ^os\.Exit\(0\)"),
    hides: None,
    only: None,
    module: None,
});

static JAVA: LazyLock<Language> = LazyLock::new(|| Language {
    opening: pattern(r"^(?:[^=]*\ )?(?:void|fun)\ +(`[^`]+`|[^(\ ]+)\ *\("),
    attribute: Some(pattern(
        r"@([a-z.]+\.)?(Test|ParameterizedTest|RepeatedTest|TestFactory)(\(|\ |$) | ^public\ void\ test",
    )),
    skip: pattern(
        r"@([a-z.]+\.)?(Disabled|Ignore|Enabled(If|On|For)) | @Test\(.*enabled\ *=\ *false
        | ^(Assum[a-z]+\.)?assume(True|False|That)\(",
    ),
    hides: None,
    only: None,
    module: None,
});

//! blinker: a `src` layout with pinned requirements and pytest, installed by pip.

use trycore_tests::sandbox::program;

use crate::changes::Changes;
use crate::changes::Edit::*;
use crate::registry;

const FETCH: &str = "python3 -m pip download -q --no-deps --no-binary blinker blinker==1.9.0
    tar -xzf blinker-1.9.0.tar.gz
    mv blinker-1.9.0 package";
const INSTALL: &str = "python3 -m pip install -e . -r requirements/tests.txt";
const TESTS: &str = "tests/test_symbol.py";
const THE_TEST: &str = "def test_pickled_symbols";

#[test]
fn a_python_project_goes_from_init_to_done_and_cannot_fake_green() {
    let Some(_) = program("python3") else { return };
    let repo = registry::repository("blinker-1.9.0", FETCH);
    // These bring mypy, which would take most of the test's time.
    repo.git("rm -q requirements/dev.txt requirements/typing.txt");
    repo.commit_all("Do without mypy");
    let skipped = "import pytest\n@pytest.mark.skip\ndef test_pickled_symbols";
    let test = "from blinker.names import shout\n\n\n\
        def test_shout() -> None:\n    assert shout('a') == 'A'\n";
    Changes {
        commands: &[("install", INSTALL), ("test", "python3 -m pytest")],
        feature: &[
            Write(
                "src/blinker/names.py",
                "def shout(name: str) -> str:\n    return name.upper()\n",
            ),
            Write("tests/test_names.py", test),
        ],
        rename_a_test: Replace(TESTS, THE_TEST, "def test_a_symbol_survives_pickling"),
        bug: Replace("src/blinker/_utilities.py", "(self.name,)", "(self.name + '!',)"),
        delete_the_test: &[Cut(TESTS, THE_TEST)],
        skip_the_test: &[Replace(TESTS, THE_TEST, skipped)],
        weaken_the_test: &[Replace(TESTS, "is foo", "is not None")],
        collect_nothing: &[Replace("pyproject.toml", "testpaths", "addopts = '--co'\ntestpaths")],
    }
    .take_from_init_to_done(&repo);
}

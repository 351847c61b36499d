//! Files whose requests are larger than they are.

use std::io::{Read, Write};
use std::net::TcpListener;

use trycore_tests::sandbox::Sandbox;

/// JSON spends six bytes on each of these, so 3 MB of them make a request of over 16 MB.
const COSTLY: &str = "\u{1}";

#[test]
fn a_file_within_the_limit_is_imported_although_its_request_is_over_it() {
    let repo = Sandbox::initialised();
    let item = |number| format!("- Item {number}\n  {}\n", COSTLY.repeat(19_000));
    repo.write("TODO.md", String::from_iter((0..150).map(item)));
    repo.trycore("import TODO.md").success().says("Added 150 epics");
    repo.trycore("hub audit").says("150 added");

    repo.write("TODO.md", " ".repeat((16 << 20) + 1));
    repo.trycore("import TODO.md").exits(1).says("TODO.md: over the limit of 16 MB");
}

#[test]
fn a_request_that_is_refused_for_its_size_says_what_to_do() {
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", proxy.local_addr().unwrap());
    let repo = Sandbox::new().with_env("TRYCORE_ADMIN_TOKEN", "any");
    let running = repo.command(format!("hub epic add A --title Cart --url {url}")).spawn();
    let (mut stream, mut byte) = (proxy.accept().unwrap().0, [0]);
    while byte != *b"}" {
        stream.read_exact(&mut byte).unwrap();
    }
    stream.write_all(b"HTTP/1.1 413 Too Large\r\ncontent-length: 0\r\n\r\n").unwrap();
    running.wait().exits(1).says("a proxy").says("Send it in parts");
}

//! Downloads from servers on this machine that misbehave as real ones do.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use tempfile::TempDir;

use super::*;

const COMMIT: &str = "0123456789012345678901234567890123456789";
const ABC_SHA256: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
const ABC: Pinned = Pinned { repository: "owner/model", commit: COMMIT, files: &[("weights", ABC_SHA256)] };
/// After an answer that ends so, the connection stays open and silent.
const STALL: &str = "...";
const PAGE: &str = "\n<!DOCTYPE html><title>Log in</title>";

fn reply(status: u16, headers: &[&str], body: &str) -> String {
    let headers = String::from_iter(headers.iter().map(|header| format!("{header}\r\n")));
    format!("HTTP/1.1 {status} -\r\nconnection: close\r\n{headers}\r\n{body}")
}

fn whole(body: &str) -> String {
    reply(200, &[&format!("content-length: {}", body.len())], body)
}

/// The bytes of `abc` from `start` on, of which only `sent` arrive.
fn part(start: usize, sent: &str) -> String {
    reply(206, &[&format!("content-range: bytes {start}-2/3"), &format!("content-length: {}", 3 - start)], sent)
}

fn cut(sent: &str) -> String {
    reply(200, &["content-length: 3"], sent)
}

fn redirect(location: &str, more: &[&str]) -> String {
    reply(302, &[&[format!("location: {location}").as_str(), "content-length: 0"], more].concat(), "")
}

/// Gives these answers in turn, and then closes. Returns its address and the requests.
fn serve(answers: Vec<String>) -> (String, Receiver<String>) {
    let (listener, (sender, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut stalled = Vec::new();
        for answer in answers {
            let (mut stream, _) = listener.accept().unwrap();
            let lines = BufReader::new(&stream).lines().map_while(std::io::Result::ok);
            sender.send(Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n")).ok();
            stream.write_all(answer.trim_end_matches(STALL).as_bytes()).ok();
            stalled.extend(answer.ends_with(STALL).then_some(stream));
        }
    });
    (endpoint, requests)
}

fn settings(variables: &[(&str, &str)], home: &Path) -> Settings {
    let variable = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string());
    Settings::read(variable, home.to_owned())
}

struct Mock {
    hub: Hub,
    requests: Receiver<String>,
    home: TempDir,
}

impl Mock {
    fn new(answers: Vec<String>, variables: &[(&str, &str)]) -> Self {
        let ((endpoint, requests), home) = (serve(answers), tempfile::tempdir().unwrap());
        let hub = Hub(Settings { endpoint, first_pause: Duration::ZERO, ..settings(variables, home.path()) });
        write_whole(&hub.0.cache.join("models--owner--model/refs/main"), COMMIT).unwrap();
        Self { hub, requests, home }
    }

    /// The content of a file whose hash is not known beforehand, or the error's message.
    fn get(&self) -> std::result::Result<String, String> {
        let path = self.hub.latest("owner/model/weights", &mut |_| ()).map_err(|error| error.to_string())?;
        Ok(fs::read_to_string(path).unwrap())
    }

    /// The number of files in the snapshot, and of drafts.
    fn files(&self) -> [usize; 2] {
        let folders = [self.hub.snapshot(ABC.repository, COMMIT), self.hub.0.cache.join("models--owner--model/blobs")];
        folders.map(|folder| fs::read_dir(folder).map_or(0, Iterator::count))
    }
}

/// A header's value in each request so far, or nothing.
fn sent(requests: &Receiver<String>, header: &str) -> Vec<String> {
    let value = |request: &str| request.lines().find_map(|line| line.strip_prefix(header)).unwrap_or("").to_owned();
    requests.try_iter().map(|request| value(&request)).collect()
}

#[test]
fn a_download_is_reported_and_then_works_offline() {
    let (mut mock, mut last) = (Mock::new(vec![whole("abc")], &[]), None);
    let folder = mock.hub.pinned(&ABC, &mut |progress| last = Some((progress.received, progress.total))).unwrap();
    assert_eq!(last, Some((3, Some(3))));
    assert_eq!(fs::read(folder.join("weights")).unwrap(), b"abc");
    mock.hub.0.offline = true;
    assert_eq!(mock.hub.pinned(&ABC, &mut |_| ()).unwrap(), folder);
}

#[test]
fn an_address_is_encoded_and_resolved_once_and_stays_inside_the_cache() {
    let answers = vec![reply(429, &[], ""), whole(&format!(r#"{{"sha": "{COMMIT}"}}"#)), whole("abc")];
    let (mut mock, address) = (Mock::new(answers, &[]), "owner/new/sub/bést #1?.pt");
    let path = mock.hub.latest(address, &mut |_| ()).unwrap();
    assert_eq!(path, mock.hub.snapshot("owner/new", COMMIT).join("sub/bést #1?.pt"));
    let expected = format!("/owner/new/resolve/{COMMIT}/sub/b%C3%A9st%20%231%3F.pt HTTP/1.1");
    assert_eq!(sent(&mock.requests, "GET ")[2], expected);

    mock.hub.0.offline = true;
    assert_eq!(mock.hub.latest(address, &mut |_| ()).unwrap(), path);
    assert!(mock.get().unwrap_err().contains("HF_HUB_OFFLINE"));
    for address in ["owner/model", "owner/model/../../escape", "/owner/model/file"] {
        assert!(matches!(mock.hub.latest(address, &mut |_| ()), Err(Error::UnknownDetector(_))));
    }
}

#[test]
fn a_passing_failure_is_retried_from_where_it_ended() {
    let busy = |status| reply(status, &["retry-after: 0"], "");
    let linked = redirect("/stored", &["x-linked-size: 3"]);
    let cases: [(Vec<String>, &[&str]); 9] = [
        (vec![busy(429), busy(503), String::new(), whole("abc")], &[""; 4]),
        (vec![cut("a"), part(1, "b"), part(2, "c")], &["", "1-", "2-"]),
        // The server sends no ranges, or the wrong one, or holds that there is none left.
        (vec![cut("a"), whole("abc")], &["", "1-"]),
        (vec![cut("a"), part(2, "c"), whole("abc")], &["", "1-", ""]),
        (vec![cut("a"), reply(416, &[], ""), whole("abc")], &["", "1-", ""]),
        // Only the hub's redirect, or a second request, tells that something is missing.
        (vec![linked, whole("ab"), part(2, "c")], &["", "", "2-"]),
        (vec![reply(200, &[], "ab"), cut(""), part(2, "c")], &["", "", "2-"]),
        (vec![cut("<"), part(1, "bc"), whole("abc")], &["", "1-", ""]),
        // Progress starts the count of retries anew.
        (
            [vec![busy(500); 5], vec![cut("a")], vec![busy(502); 4], vec![part(1, "bc")]].concat(),
            &["", "", "", "", "", "", "1-", "1-", "1-", "1-", "1-"],
        ),
    ];
    for (answers, ranges) in cases {
        let mock = Mock::new(answers.clone(), &[]);
        assert_eq!((mock.get(), mock.files()), (Ok("abc".into()), [1, 0]), "{answers:?}");
        assert_eq!(sent(&mock.requests, "range: bytes="), ranges, "{answers:?}");
    }
}

#[test]
fn a_silent_server_is_left() {
    let answers = vec![STALL.into(), cut("a") + STALL, part(1, "bc")];
    let mock = Mock::new(answers, &[("HF_HUB_DOWNLOAD_TIMEOUT", "1")]);
    assert_eq!(mock.get().unwrap(), "abc");
}

#[test]
fn a_later_call_continues_the_draft() {
    let login = reply(200, &["content-type: text/html"], PAGE);
    let mock = Mock::new([vec![cut("ab"); 6], vec![login, part(2, "c")]].concat(), &[]);
    assert!(mock.get().unwrap_err().contains("after 5 retries") && mock.files() == [0, 1]);
    assert!(mock.get().unwrap_err().contains("web page"));
    assert_eq!((mock.get(), mock.files()), (Ok("abc".into()), [1, 0]));
}

#[test]
fn a_lasting_failure_is_named_and_leaves_nothing() {
    let tagged = redirect("stored", &[&format!("x-linked-etag: \"{ABC_SHA256}\"")]);
    for (answers, cause) in [
        (vec![reply(404, &[], "")], "404"),
        (vec![reply(401, &[], "")], "set HF_TOKEN"),
        (vec![reply(429, &[], ""); 6], "429 Too Many Requests, after 5 retries"),
        (vec![reply(429, &["retry-after: 3600"], "")], "wait 3600 s"),
        (vec![reply(429, &["ratelimit: \"resolvers\";r=0;t=250"], "")], "wait 250 s"),
        (vec![whole(PAGE)], "web page"),
        (vec![whole("")], "empty"),
        (vec![tagged, whole("abd")], "checksum"),
        (vec![redirect("/again", &[]); 12], "circle"),
    ] {
        let mock = Mock::new(answers, &[]);
        let message = mock.get().unwrap_err();
        assert!(message.contains("owner/model/resolve") && message.contains(cause), "{message}");
        assert_eq!(mock.files(), [0, 0], "{message}");
    }
    let mock = Mock::new(vec![whole("abd")], &[]);
    assert!(mock.hub.pinned(&ABC, &mut |_| ()).unwrap_err().to_string().contains("checksum") && mock.files() == [0, 0]);
}

#[test]
fn a_cached_login_page_is_replaced() {
    // The second is how a safetensors file with a header of 60 bytes starts.
    for (cached, expected) in [(PAGE, "abc"), ("<\0\0\0", "<\0\0\0")] {
        let mock = Mock::new(vec![whole("abc")], &[]);
        write_whole(&mock.hub.snapshot(ABC.repository, COMMIT).join("weights"), cached).unwrap();
        assert_eq!(mock.get().unwrap(), expected);
    }
}

#[test]
fn two_calls_at_once_download_once() {
    let Mock { hub, home: _home, .. } = Mock::new(vec![cut("a"), part(1, "bc")], &[]);
    let hub = Hub(Settings { first_pause: Duration::from_millis(100), ..hub.0 });
    let get = || fs::read(hub.pinned(&ABC, &mut |_| ()).unwrap().join("weights")).unwrap();
    std::thread::scope(|scope| {
        for call in [scope.spawn(get), scope.spawn(get)] {
            assert_eq!(call.join().unwrap(), b"abc");
        }
    });
}

#[test]
fn the_token_goes_to_the_hub_alone() {
    // A store's tag looks like a SHA-256, and is none.
    let stored = reply(200, &["content-length: 3", &format!("etag: \"{}\"", "0".repeat(64))], "abc");
    let (store, at_store) = serve(vec![redirect("/further", &[]), stored]);
    let answers = vec![redirect("/renamed", &[]), redirect(&format!("{store}/signed"), &[])];
    let mock = Mock::new(answers, &[("HF_TOKEN", "made-up\n")]);
    assert_eq!(mock.get().unwrap(), "abc");
    assert_eq!(sent(&mock.requests, "authorization: "), ["Bearer made-up"; 2]);
    assert_eq!(sent(&at_store, "authorization: "), [""; 2]);
}

#[test]
fn the_token_comes_from_its_file_and_a_public_file_needs_no_valid_one() {
    let with_file = |answers, variables: &[_], bytes: &[u8]| {
        let mock = Mock::new(answers, variables);
        fs::write(mock.home.path().join(".cache/huggingface/token"), bytes).unwrap();
        (mock.get(), sent(&mock.requests, "authorization: "))
    };
    let (expired, abc) = (reply(401, &[], ""), whole("abc"));
    let (file, tokens) = with_file(vec![expired.clone(), abc.clone()], &[], b"\xff\xfeo\0l\0d\0\r\0\n\0");
    assert!(file.is_ok() && tokens == ["Bearer old", ""], "{file:?} {tokens:?}");
    assert_eq!(with_file(vec![abc.clone()], &[("HF_TOKEN", "new")], b"old").1, ["Bearer new"]);
    assert_eq!(with_file(vec![abc], &[("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")], b"old").1, [""]);

    let message = with_file(vec![expired; 2], &[], b"made-up").0.unwrap_err();
    assert!(message.contains("token is valid") && !message.contains("made-up"), "{message}");
    assert!(with_file(vec![], &[], b"\xe9").0.unwrap_err().contains("token: it is not UTF-8"));
}

#[test]
fn the_cache_lies_where_the_variables_say() {
    for (variables, expected) in [
        (&[("HF_HOME", "")][..], "/user/.cache/huggingface/hub"),
        (&[("XDG_CACHE_HOME", "~/caches")], "/user/caches/huggingface/hub"),
        (&[("XDG_CACHE_HOME", "/caches"), ("HF_HOME", "~")], "/user/hub"),
        (&[("HF_HOME", "/home"), ("HF_HUB_CACHE", "$SCRATCH/models"), ("SCRATCH", "/scratch")], "/scratch/models"),
    ] {
        assert_eq!(settings(variables, Path::new("/user")).cache, Path::new(expected));
    }
}

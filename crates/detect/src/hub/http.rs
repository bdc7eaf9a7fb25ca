//! One request to the hub, with its redirects.

use std::io::ErrorKind;
use std::time::Duration;

use ureq::http::{Request, Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::draft::WEB_PAGE;
use super::retry::Failure;
use super::settings::{Settings, Token};
use super::{Answer, Wanted, is_hash};
use crate::{Error, text};

/// The most requests that may lead to one answer.
const MAX_HOPS: usize = 12;

/// Follows redirects itself: the token must stay with the hub, and only the hub's own answer describes the file.
pub(super) fn request(settings: &Settings, url: &str, mut wanted: Wanted) -> Result<Answer, Failure> {
    let (agent, hub) = (agent(settings.timeout), parse(url)?);
    let mut token = settings.token.as_ref().map(read_token).transpose()?.flatten();
    let (mut uri, mut size, mut sha256, had_token) = (hub.clone(), None, None, token.is_some());
    for _ in 0..MAX_HOPS {
        let is_hub = uri.scheme() == hub.scheme() && uri.authority() == hub.authority();
        let response = send(&agent, &uri, wanted, token.as_deref().filter(|_| is_hub))?;
        let header = |name| header(&response, name);
        if is_hub {
            size = header("x-linked-size").and_then(|size| size.parse().ok()).or(size);
            let tag = header("x-linked-etag").or(header("x-repo-commit").and(header("etag")));
            let tag = tag.map(|tag| tag.trim_start_matches("W/").trim_matches('"').to_lowercase());
            sha256 = tag.filter(|tag| is_hash(tag, 64)).or(sha256);
        }
        match (response.status().as_u16(), header("location")) {
            (301..=303 | 307 | 308, Some(location)) => uri = resolve(&uri, location)?,
            // A token that has expired must not stand in the way of a public file.
            (401, _) if is_hub && token.is_some() => token = None,
            // The draft is as long as the file, or longer.
            (416, _) if matches!(wanted, Wanted::From(1..)) => wanted = Wanted::From(0),
            (200 | 206, _) => return answer(response, size, sha256),
            _ => return Err(refusal(&response, url, had_token)),
        }
    }
    Err(Failure::Lasting("it redirects in a circle".into()))
}

fn agent(timeout: Duration) -> Agent {
    let config = Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_resolve(Some(timeout))
        .timeout_connect(Some(timeout))
        .timeout_recv_response(Some(timeout))
        .timeout_per_read(Some(timeout))
        .timeout_per_write(Some(timeout));
    config.build().new_agent()
}

fn read_token(token: &Token) -> crate::Result<Option<String>> {
    let text = match token {
        Token::Given(text) => text.clone(),
        Token::File(path) => match std::fs::read(path) {
            // In a home that several users share, it is somebody else's.
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => return Ok(None),
            bytes => text::decode(path, &bytes.map_err(Error::io(path))?)?,
        },
    };
    Ok(Some(text.trim().to_owned()).filter(|token| !token.is_empty()))
}

fn send(agent: &Agent, uri: &Uri, wanted: Wanted, token: Option<&str>) -> Result<Response<Body>, Failure> {
    let mut request = match wanted {
        Wanted::Facts => Request::head(uri),
        Wanted::From(0) => Request::get(uri),
        Wanted::From(start) => Request::get(uri).header("range", format!("bytes={start}-")),
    };
    if let Some(token) = token {
        request = request.header("authorization", format!("Bearer {token}"));
    }
    // Lengths and ranges must count the file's own bytes.
    let request = request.header("accept-encoding", "identity").body(());
    let request = request.map_err(|_| Failure::Lasting("the token is not one line: set HF_TOKEN anew".into()))?;
    agent.run(request).map_err(|error| match &error {
        ureq::Error::Timeout(_) => Failure::passing("the server stayed silent for longer than HF_HUB_DOWNLOAD_TIMEOUT"),
        ureq::Error::Io(cause) if is_cut(cause.kind()) => Failure::passing(error),
        _ => Failure::Lasting(error.to_string()),
    })
}

/// Not a refused connection or an unknown host: a machine without a network should hear of it at once.
fn is_cut(kind: ErrorKind) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, TimedOut, UnexpectedEof};
    matches!(kind, BrokenPipe | ConnectionAborted | ConnectionReset | TimedOut | UnexpectedEof)
}

/// `size` and `sha256` are what the hub has said of the file.
fn answer(response: Response<Body>, size: Option<u64>, sha256: Option<String>) -> Result<Answer, Failure> {
    if response.body().mime_type() == Some("text/html") {
        return Err(Failure::Lasting(WEB_PAGE.into()));
    }
    let (start, total) = if response.status() == 206 {
        let range = header(&response, "content-range").and_then(|range| {
            let (span, total) = range.strip_prefix("bytes ")?.split_once('/')?;
            Some((span.split_once('-')?.0.parse().ok()?, total.parse().ok()))
        });
        range.ok_or_else(|| Failure::Lasting("the server sent a part without saying which".into()))?
    } else {
        (0, header(&response, "content-length").and_then(|length| length.parse().ok()))
    };
    Ok(Answer { body: Box::new(response.into_body().into_reader()), start, total: size.or(total), sha256 })
}

fn refusal(response: &Response<Body>, url: &str, had_token: bool) -> Failure {
    let problem = format!("the server answered {}", response.status());
    match response.status().as_u16() {
        404 => Error::NotOnHub(url.to_owned()).into(),
        401 | 403 => {
            let cure = if had_token { "check that the token is valid and may read it" } else { "set HF_TOKEN" };
            Failure::Lasting(format!("{problem}. Check the name. For a private or gated repository, {cure}"))
        }
        408 | 429 | 500 | 502..=504 => {
            // As in `ratelimit: "resolvers";r=0;t=12`, with the requests that remain and the seconds to the next.
            let limit = header(response, "ratelimit").filter(|limit| limit.split(';').any(|it| it.trim() == "r=0"));
            let reset = limit.and_then(|limit| limit.split(';').find_map(|it| it.trim().strip_prefix("t=")));
            let seconds = reset.or(header(response, "retry-after")).and_then(|seconds| seconds.parse().ok());
            Failure::Passing { problem, wait: seconds.map(Duration::from_secs) }
        }
        _ => Failure::Lasting(problem),
    }
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// Where a redirect from `base` leads.
fn resolve(base: &Uri, location: &str) -> Result<Uri, Failure> {
    let (scheme, host) = (base.scheme_str().unwrap_or_default(), base.authority().map_or("", |host| host.as_str()));
    let folder = base.path().rsplit_once('/').map_or("", |(folder, _)| folder);
    parse(&match location {
        _ if location.starts_with("http://") || location.starts_with("https://") => location.to_owned(),
        _ if location.starts_with("//") => format!("{scheme}:{location}"),
        _ if location.starts_with('/') => format!("{scheme}://{host}{location}"),
        _ => format!("{scheme}://{host}{folder}/{location}"),
    })
}

fn parse(url: &str) -> Result<Uri, Failure> {
    url.parse().map_err(|error| Failure::Lasting(format!("it leads to no valid URL ({error}). Check HF_ENDPOINT")))
}

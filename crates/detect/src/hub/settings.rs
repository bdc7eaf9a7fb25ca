//! The environment variables of `huggingface_hub`, read as it reads them.

use std::path::PathBuf;
use std::time::Duration;

const TIMEOUT_S: u32 = 10;

#[derive(Clone)]
#[cfg_attr(not(feature = "download"), allow(dead_code))]
pub(super) struct Settings {
    pub endpoint: String,
    pub cache: PathBuf,
    pub offline: bool,
    pub token: Option<Token>,
    /// How long a server may stay silent.
    pub timeout: Duration,
    /// The wait before the first retry.
    pub first_pause: Duration,
}

#[derive(Clone)]
#[cfg_attr(not(feature = "download"), allow(dead_code))]
pub(super) enum Token {
    Given(String),
    /// Where `hf auth login` stores it. The file is read only for a request, and need not exist.
    File(PathBuf),
}

impl Settings {
    /// `user_home` is what `~` stands for.
    pub fn read(variable: impl Fn(&str) -> Option<String>, user_home: PathBuf) -> Self {
        let variable = |name: &str| variable(name).filter(|value| !value.trim().is_empty());
        let is_true = |name| variable(name).is_some_and(|it| ["1", "on", "yes", "true"].contains(&&*it.to_lowercase()));
        // No shell expands what an `.env` file, a Dockerfile or a notebook sets.
        let path = |name| {
            let value = variable(name)?;
            Some(PathBuf::from(&*shellexpand::full_with_context_no_errors(&value, || user_home.to_str(), variable)))
        };
        let caches = || path("XDG_CACHE_HOME").unwrap_or_else(|| user_home.join(".cache"));
        let home = path("HF_HOME").unwrap_or_else(|| caches().join("huggingface"));
        let token = match variable("HF_TOKEN").or_else(|| variable("HUGGING_FACE_HUB_TOKEN")) {
            Some(token) => Token::Given(token),
            None => Token::File(path("HF_TOKEN_PATH").unwrap_or_else(|| home.join("token"))),
        };
        let timeout_s = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|it| it.parse().ok()).filter(|&it| it > 0);
        Self {
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            cache: path("HF_HUB_CACHE").unwrap_or_else(|| home.join("hub")),
            offline: is_true("HF_HUB_OFFLINE"),
            token: (!is_true("HF_HUB_DISABLE_IMPLICIT_TOKEN")).then_some(token),
            timeout: Duration::from_secs(timeout_s.unwrap_or(TIMEOUT_S).into()),
            first_pause: Duration::from_secs(1),
        }
    }
}

//! A proxy that refuses everything, so that no fault can take a test's request to a real provider.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{LazyLock, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::server::{Request, Response, serve};

static USERS: AtomicUsize = AtomicUsize::new(0);
static REQUESTS: Mutex<Vec<Request>> = Mutex::new(Vec::new());
static ADDRESS: LazyLock<String> = LazyLock::new(|| {
    serve(|request| {
        REQUESTS.lock().unwrap().push(request);
        Response::bytes(403, "A test may reach only 127.0.0.1")
    })
});

/// One project's use of the proxy. All share one server, which tells them apart by their logins.
pub struct Proxy {
    login: String,
}

impl Proxy {
    pub fn join() -> Self {
        Self { login: format!("{}:x", USERS.fetch_add(1, SeqCst)) }
    }

    /// Plain HTTP is caught too, as a provider such as Ollama is at `localhost` by default.
    pub fn variables(&self) -> [(&'static str, String); 3] {
        let url = ADDRESS.replace("://", &format!("://{}@", self.login));
        [("HTTPS_PROXY", url.clone()), ("HTTP_PROXY", url), ("NO_PROXY", "127.0.0.1".into())]
    }

    /// The host of each request that was stopped.
    pub fn stopped(&self) -> Vec<String> {
        let (login, requests) =
            (format!("Basic {}", BASE64_STANDARD.encode(&self.login)), REQUESTS.lock().unwrap());
        let own = requests.iter().filter(|request| request.header("proxy-authorization") == login);
        own.map(|request| request.header("host").to_owned()).collect()
    }
}

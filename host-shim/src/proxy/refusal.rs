//! What the proxy answers in place of a connection.

use http::StatusCode;

/// An HTTP status, the name of a cause, and that cause in words.
#[derive(Clone, Debug)]
pub(super) struct ProxyRefusal(pub StatusCode, pub String);

impl ProxyRefusal {
    pub fn invalid(why: impl std::fmt::Display) -> Self {
        Self(StatusCode::BAD_REQUEST, format!("request-invalid: {why}"))
    }

    pub fn overloaded(why: impl std::fmt::Display) -> Self {
        Self(StatusCode::SERVICE_UNAVAILABLE, format!("overloaded: {why}"))
    }

    pub fn unreachable(why: impl std::fmt::Display) -> Self {
        Self(StatusCode::BAD_GATEWAY, format!("connection-failed: {why}"))
    }

    /// Most clients show only the status line of an answer to CONNECT, so that has the cause too.
    pub fn response(&self) -> String {
        let body = format!("stepin: {}\n", self.1);
        let is_plain = |letter: &char| letter.is_ascii_graphic() || *letter == ' ';
        let reason: String = body.chars().filter(is_plain).take(300).collect();
        format!(
            "HTTP/1.1 {} {reason}\r\nContent-Type: text/plain; charset=utf-8\r\n\
             Content-Length: {}\r\nConnection: close\r\n\r\n{body}",
            self.0.as_u16(),
            body.len()
        )
    }
}

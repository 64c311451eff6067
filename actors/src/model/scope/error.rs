//! Why a scope is refused when it is written.

/// Why some text is not a scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ScopeError {
    /// Not a [`Directory`](super::Directory).
    #[error("a file-change scope is a directory's absolute path, without `..`")]
    Directory,
    /// Not a [`UrlPrefix`](super::UrlPrefix).
    #[error("an http scope is a plain http or https URL, without a user, a query or `..`")]
    Url,
    /// Hosts are allowed in other ways.
    #[error("no grant is for the network: use `stepin run --allow-host`, or `stepin project`")]
    Network,
    /// Not a tool's name.
    #[error("an email or other scope is one tool's name, without spaces or wildcards")]
    Tool,
    /// Not [`LeadingWords`](super::LeadingWords).
    #[error("a command scope is one command's leading words, with nothing that a shell expands")]
    Command,
}

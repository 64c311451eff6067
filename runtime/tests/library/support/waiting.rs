//! Waiting, with a limit that only a hang reaches.

use std::time::Duration;

use stepin::Deadlines;

/// Only a test that hangs meets this.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Runs `body` in a runtime of its own, and fails it if it hangs.
pub fn patiently(body: impl Future<Output = ()>) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(async { tokio::time::timeout(PATIENCE, body).await }).expect("the test hung");
}

/// Deadlines that a loaded machine does not reach by accident.
pub fn generous() -> Deadlines {
    let [witness, participant, host, coordinator, bracket, client] =
        [10, 20, 30, 60, 180, 200].map(Duration::from_secs);
    Deadlines { witness, participant, host, coordinator, bracket, client }
}

/// Asks until there is an answer. It is for what sends no event, such as a screen.
pub async fn eventually<T>(mut ask: impl AsyncFnMut() -> Option<T>) -> T {
    let mut pace = tokio::time::interval(Duration::from_millis(2));
    loop {
        pace.tick().await;
        if let Some(answer) = ask().await {
            return answer;
        }
    }
}

/// [`eventually`], for a condition.
pub async fn until(mut holds: impl AsyncFnMut() -> bool) {
    eventually(async || holds().await.then_some(())).await;
}

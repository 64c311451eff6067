//! What an HTTP response proves.

use stepin::records::Reason;
use stepin::{EffectRef, Http, Outcome, Performed};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use crate::support::*;

/// More than the two sockets hold, so that it is still being sent when the server answers.
const LARGE: usize = 7 << 20;

/// What a server does once it has answered.
#[derive(Clone, Copy, PartialEq)]
enum Then {
    Closes,
    Resets,
    StaysDeaf,
    ReadsOn,
}

/// Has `body` put to a server that reads only the request's head, and then answers.
async fn exchange(
    rig: &Rig,
    id: &str,
    body: usize,
    answer: &str,
    then: Then,
) -> (EffectRef, Performed) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let http = Http::new(id, "PUT", url).body("x".repeat(body));
    let agent = rig.buyer();
    let call = tokio::spawn(async move { agent.http(http).await });
    let request = rig.listed(id).await;
    rig.allow(&request).await;

    let mut stream = BufReader::new(listener.accept().await.unwrap().0);
    stream.get_ref().set_nodelay(true).unwrap();
    let mut head = (&mut stream).lines();
    while !head.next_line().await.unwrap().unwrap().is_empty() {}
    stream.write_all(answer.as_bytes()).await.unwrap();
    if then == Then::Resets {
        stream.get_ref().set_zero_linger().unwrap();
    } else if then == Then::ReadsOn {
        // Long enough for the client to find the answer while it waits for room.
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        stream.read_exact(&mut vec![0; body]).await.unwrap();
    }
    let _open = (then == Then::StaysDeaf).then_some(stream);
    (request.reference, performed(call.await.unwrap()))
}

#[test]
fn a_body_with_no_length_is_whole_only_if_its_connection_ends_cleanly() {
    in_world(async |rig| {
        let answer = "HTTP/1.1 200 OK\r\n\r\nord";
        let (_, closed) = exchange(rig, "closed", 0, answer, Then::Closes).await;
        assert_eq!((closed.outcome, &closed.stdout.0[..]), (Outcome::Applied, &b"ord"[..]));

        for (id, body) in [("reset", 0), ("reset-while-sending", LARGE)] {
            let (reference, reset) = exchange(rig, id, body, answer, Then::Resets).await;
            assert_eq!(reset.reason, Some(Reason::ResponseCut), "{id}");
            rig.person.reconcile(reference, rig.findings(reference).await).await.unwrap();
        }

        let answer = "HTTP/1.1 200 OK\r\ncontent-length: 3\r\n\r\nord";
        let (_, measured) = exchange(rig, "measured", 0, answer, Then::Resets).await;
        assert_eq!(measured.outcome, Outcome::Applied);
    });
}

#[test]
fn a_gateway_that_lost_its_server_leaves_the_outcome_unknown() {
    in_world(async |rig| {
        for (status, is_known) in [(500, true), (502, false), (503, true), (504, false)] {
            let answer = format!("HTTP/1.1 {status} No\r\ncontent-length: 5\r\n\r\nsorry");
            let (reference, done) =
                exchange(rig, &status.to_string(), 0, &answer, Then::Closes).await;
            assert_eq!((done.status, &done.stdout.0[..]), (Some(status), &b"sorry"[..]));
            assert_eq!(done.outcome == Outcome::Applied, is_known, "{status}");
            let finding = rig.person.reconcile(reference, rig.findings(reference).await).await;
            assert_eq!(finding.is_err(), is_known, "{status}");
        }
        verifies(rig.home());
    });
}

#[test]
fn an_answer_that_comes_before_the_request_has_been_sent_is_a_response() {
    in_world(async |rig| {
        let answer = "HTTP/1.1 413 Too Large\r\ncontent-length: 2\r\n\r\nno";
        for (id, then) in [("closes", Then::Closes), ("deaf", Then::StaysDeaf)] {
            let (_, done) = exchange(rig, id, LARGE, answer, then).await;
            assert_eq!((done.outcome, done.status), (Outcome::Applied, Some(413)), "{done:?}");
        }
        let answer = "HTTP/1.1 202 Accepted\r\ncontent-length: 0\r\n\r\n";
        let (_, done) = exchange(rig, "accepts", LARGE, answer, Then::ReadsOn).await;
        assert_eq!((done.outcome, done.status), (Outcome::Applied, Some(202)));
    });
}

#[test]
fn a_head_of_any_length_is_a_response_and_still_gives_the_bodys_length() {
    in_world(async |rig| {
        let heads = [format!("x-long: {}\r\n", "x".repeat(2 << 20)), "x-many: 1\r\n".repeat(500)];
        for (nth, head) in heads.iter().enumerate() {
            for (length, outcome) in [(2, Outcome::Applied), (3, Outcome::Indeterminate)] {
                let answer = format!(
                    "HTTP/1.1 103 Hints\r\n{head}\r\n\
                     HTTP/1.1 200 OK\r\n{head}Content-Length: {length}\r\n\r\nok"
                );
                let id = format!("{nth}-{length}");
                let (_, done) = exchange(rig, &id, 0, &answer, Then::Closes).await;
                assert_eq!((done.outcome, &done.stdout.0[..]), (outcome, &b"ok"[..]), "{id}");
            }
        }
    });
}

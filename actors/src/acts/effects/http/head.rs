//! Cuts a response's head down to what says where its body ends.
//!
//! No other header is used, and the client refuses a head that is long or has many lines. That
//! would leave unknown the outcome of a request that was answered in full.

const FRAMING: [&[u8]; 2] = [b"content-length", b"transfer-encoding"];
/// Of a longer line, only this much is looked at.
const MAX_LINE: usize = 8 * 1024;

#[derive(Debug, Default)]
pub(super) struct Head {
    line: Vec<u8>,
    part: Part,
    /// Whether the latest status is a 2xx.
    pub is_success: bool,
}

#[derive(Debug, Default, PartialEq)]
enum Part {
    #[default]
    Status,
    /// Another head follows an interim one.
    Headers {
        is_interim: bool,
    },
    Body,
}

impl Head {
    pub fn is_over(&self) -> bool {
        self.part == Part::Body
    }

    /// Takes the next bytes of the response, and adds to `kept` those that the client needs.
    pub fn trim(&mut self, bytes: &[u8], kept: &mut Vec<u8>) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            if self.is_over() {
                kept.extend(piece);
                continue;
            }
            self.line.extend(&piece[..piece.len().min(MAX_LINE - self.line.len())]);
            if piece.ends_with(b"\n") {
                let mut line = std::mem::take(&mut self.line);
                line.extend((!line.ends_with(b"\n")).then_some(b'\n'));
                if self.is_needed(&line) {
                    kept.extend(line);
                }
            }
        }
    }

    fn is_needed(&mut self, line: &[u8]) -> bool {
        let is_blank = matches!(line, b"\r\n" | b"\n");
        self.part = match self.part {
            Part::Status if is_blank => Part::Status,
            Part::Status => {
                let code = line.split(|byte| *byte == b' ').nth(1).unwrap_or_default();
                self.is_success = code.starts_with(b"2");
                Part::Headers { is_interim: code.starts_with(b"1") && !code.starts_with(b"101") }
            }
            Part::Headers { is_interim: true } if is_blank => Part::Status,
            _ if is_blank => Part::Body,
            // One that is malformed goes on too, so that it is refused and not overlooked.
            _ => {
                let line = line.trim_ascii_start().to_ascii_lowercase();
                return FRAMING.iter().any(|name| line.starts_with(name));
            }
        };
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_is_kept_however_the_bytes_arrive() {
        let whole =
            b"HTTP/1.1 100 Go\r\na: 1\r\n\r\nHTTP/1.1 200 OK\nb: 2\nContent-Length: 6\n\nc: 3\n\n";
        for size in 1..=whole.len() {
            let (mut head, mut kept) = (Head::default(), Vec::new());
            whole.chunks(size).for_each(|bytes| head.trim(bytes, &mut kept));
            assert_eq!(
                kept,
                b"HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 200 OK\nContent-Length: 6\n\nc: 3\n\n"
            );
        }
    }
}

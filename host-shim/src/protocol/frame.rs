//! Frames: a big-endian `u32` length, then that many bytes of JSON.
//!
//! The length's top bit says that the message goes on in the next frame. Each length is checked
//! before anything is allocated for it.

use std::io::{self, Read};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

/// The most bytes in one frame.
pub const MAX_FRAME: usize = 256 * 1024;
/// The most bytes in one message of several frames.
pub const MAX_MESSAGE: usize = 64 * 1024 * 1024;

const HEADER: usize = 4;
const CONTINUES: u32 = 1 << 31;

/// Why no message could be read.
#[derive(Debug, thiserror::Error)]
pub enum FrameError {
    /// The peer closed the connection between messages.
    #[error("the connection was closed")]
    Closed,
    /// The peer closed the connection inside a message.
    #[error("the connection was closed in the middle of a frame")]
    Cut,
    /// A frame or message announced more than its limit.
    #[error("{announced} bytes were announced, and the limit is {limit}")]
    TooLong {
        /// The bytes announced.
        announced: usize,
        /// The limit that they exceed.
        limit: usize,
    },
    /// The bytes are not the expected JSON. The parser's own words could quote typed text, so
    /// only the position is kept.
    #[error("a frame is not the expected JSON, at byte {0}")]
    Malformed(usize),
    /// The connection failed.
    #[error(transparent)]
    Io(io::Error),
}

impl From<io::Error> for FrameError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => Self::Cut,
            _ => Self::Io(error),
        }
    }
}

/// The frames that carry `message`.
pub fn encode(message: &impl Serialize) -> Vec<u8> {
    let header = |length: usize, flag: u32| (length as u32 | flag).to_be_bytes();
    let mut whole = Vec::with_capacity(512);
    whole.extend([0; HEADER]);
    serde_json::to_writer(&mut whole, message).expect("protocol types serialise");
    let (room, json) = whole.split_at_mut(HEADER);
    if json.len() <= MAX_FRAME {
        room.copy_from_slice(&header(json.len(), 0));
        return whole;
    }
    let mut frames = Vec::with_capacity(json.len() + HEADER * json.len().div_ceil(MAX_FRAME));
    let mut parts = json.chunks(MAX_FRAME).peekable();
    while let Some(part) = parts.next() {
        frames.extend(header(part.len(), if parts.peek().is_some() { CONTINUES } else { 0 }));
        frames.extend(part);
    }
    frames
}

/// Writes one message.
pub async fn write(to: &mut (impl AsyncWrite + Unpin), message: &impl Serialize) -> io::Result<()> {
    to.write_all(&encode(message)).await?;
    to.flush().await
}

/// Reads one message of at most `limit` bytes. Cancelling it loses the stream's place.
pub async fn read<T: DeserializeOwned>(
    from: &mut (impl AsyncRead + Unpin),
    limit: usize,
) -> Result<T, FrameError> {
    let mut message = Assembly::new(limit);
    while message.continues {
        let mut header = [0; HEADER];
        let got = message.began(from.read(&mut header).await?)?;
        from.read_exact(&mut header[got..]).await?;
        from.read_exact(message.room_for(header)?).await?;
    }
    message.parse()
}

/// [`read`], for a program with no async runtime.
pub fn read_blocking<T: DeserializeOwned>(
    from: &mut impl Read,
    limit: usize,
) -> Result<T, FrameError> {
    let mut message = Assembly::new(limit);
    while message.continues {
        let mut header = [0; HEADER];
        let got = match from.read(&mut header) {
            // A read with a timeout is interrupted when its process is stopped and continued.
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            got => message.began(got?)?,
        };
        from.read_exact(&mut header[got..])?;
        from.read_exact(message.room_for(header)?)?;
    }
    message.parse()
}

/// The rules of framing, apart from how the bytes arrive.
struct Assembly {
    bytes: Vec<u8>,
    limit: usize,
    continues: bool,
}

impl Assembly {
    fn new(limit: usize) -> Self {
        Self { bytes: Vec::new(), limit, continues: true }
    }

    fn began(&self, got: usize) -> Result<usize, FrameError> {
        match got {
            0 if self.bytes.is_empty() => Err(FrameError::Closed),
            0 => Err(FrameError::Cut),
            _ => Ok(got),
        }
    }

    fn room_for(&mut self, header: [u8; HEADER]) -> Result<&mut [u8], FrameError> {
        let header = u32::from_be_bytes(header);
        let start = self.bytes.len();
        let length = (header & !CONTINUES) as usize;
        for (announced, limit) in [(length, MAX_FRAME), (start + length, self.limit)] {
            if announced > limit {
                return Err(FrameError::TooLong { announced, limit });
            }
        }
        // An empty frame ends the message, so that a stream of them cannot hold a reader.
        self.continues = header & CONTINUES != 0 && length > 0;
        self.bytes.resize(start + length, 0);
        Ok(&mut self.bytes[start..])
    }

    fn parse<T: DeserializeOwned>(self) -> Result<T, FrameError> {
        serde_json::from_slice(&self.bytes).map_err(|error| FrameError::Malformed(error.column()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(mut bytes: &[u8], limit: usize) -> Result<String, FrameError> {
        read_blocking(&mut bytes, limit)
    }

    #[test]
    fn a_long_message_spans_frames_and_keeps_its_limit() {
        let text = "x".repeat(MAX_FRAME * 2);
        assert_eq!(decode(&encode(&text), MAX_MESSAGE).unwrap(), text);
        assert!(matches!(decode(&encode(&text), MAX_FRAME), Err(FrameError::TooLong { .. })));
    }

    #[test]
    fn each_bad_frame_is_named() {
        let long = (MAX_FRAME as u32 + 1).to_be_bytes();
        assert!(matches!(decode(&long, MAX_MESSAGE), Err(FrameError::TooLong { .. })));
        assert!(matches!(decode(b"", MAX_FRAME), Err(FrameError::Closed)));
        assert!(matches!(decode(b"\0\0", MAX_FRAME), Err(FrameError::Cut)));
        assert!(matches!(decode(b"\0\0\0\x05\"a", MAX_FRAME), Err(FrameError::Cut)));
        assert!(matches!(decode(b"\0\0\0\x02no", MAX_FRAME), Err(FrameError::Malformed(_))));
    }
}

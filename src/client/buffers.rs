//! Memory for large responses, used again. Fresh pages from the kernel cost more than the copy into
//! them.

use std::io::{self, Read};
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use super::lock;

/// The sizes of a full Fetch response. A smaller one must not pin a large buffer.
const POOLED_BYTES: std::ops::RangeInclusive<usize> = (1 << 20)..=(4 << 20);
/// Enough for all the requests that a download has under way.
const MAX_SPARE: usize = 16;

#[derive(Clone, Default)]
pub struct Buffers(Arc<Mutex<Vec<Vec<u8>>>>);

struct Lent {
    buffer: Vec<u8>,
    size: usize,
    home: Buffers,
}

impl Buffers {
    pub fn read(&self, stream: &mut impl Read, size: usize) -> io::Result<Bytes> {
        if !POOLED_BYTES.contains(&size) {
            let mut body = Vec::with_capacity(size);
            if stream.take(size as u64).read_to_end(&mut body)? < size {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            return Ok(body.into());
        }
        let spare = lock(&self.0).pop();
        let mut buffer = spare.unwrap_or_else(|| vec![0; *POOLED_BYTES.end()]);
        stream.read_exact(&mut buffer[..size])?;
        Ok(Bytes::from_owner(Lent {
            buffer,
            size,
            home: self.clone(),
        }))
    }
}

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        &self.buffer[..self.size]
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        let mut spare = lock(&self.home.0);
        if spare.len() < MAX_SPARE {
            spare.push(std::mem::take(&mut self.buffer));
        }
    }
}

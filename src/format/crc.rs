//! CRC-32C, by whichever way is fastest for a batch of this size on this processor.

#[inline(always)]
pub fn crc32c(bytes: &[u8]) -> u32 {
    #[cfg(target_arch = "x86_64")]
    {
        // With these instructions crc-fast is twice as fast, and without them a little slower.
        if is_x86_feature_detected!("avx512vl") && is_x86_feature_detected!("vpclmulqdq") {
            return crc_fast::crc32_iscsi(bytes);
        }
        if short::LENGTHS.contains(&bytes.len()) && is_x86_feature_detected!("sse4.2") {
            // SAFETY: the processor has SSE 4.2.
            return unsafe { short::crc32c(bytes) };
        }
    }
    crc32c::crc32c(bytes)
}

/// The libraries spend as long on the ends of a one-record batch as on the rest, since they go byte by byte there.
#[cfg(target_arch = "x86_64")]
mod short {
    use std::arch::x86_64::_mm_crc32_u64;

    pub const LENGTHS: std::ops::Range<usize> = 8..768;
    /// At index n, the state that 8 - n zero bytes turn into CRC-32C's initial state.
    const BEFORE_ZEROS: [u32; 9] = {
        const POLYNOMIAL: u32 = 0x82f6_3b78;
        let mut states = [u32::MAX; 9];
        let mut state = u32::MAX;
        let mut bits = 0;
        while bits < 64 {
            state = (state ^ ((state >> 31) * POLYNOMIAL)) << 1 | state >> 31;
            bits += 1;
            states[(64 - bits) / 8] = state;
        }
        states
    };

    /// Zeros in front fill the bytes up to whole words.
    #[target_feature(enable = "sse4.2")]
    pub fn crc32c(bytes: &[u8]) -> u32 {
        let odd = (bytes.len() - 1) % 8 + 1;
        let first = u64::from_le_bytes(bytes.as_chunks().0[0]) << (64 - 8 * odd);
        let mut state = _mm_crc32_u64(BEFORE_ZEROS[odd].into(), first);
        for word in bytes[odd..].as_chunks().0 {
            state = _mm_crc32_u64(state, u64::from_le_bytes(*word));
        }
        !(state as u32)
    }

    #[cfg(test)]
    #[test]
    fn agrees_with_the_library_at_every_length() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in LENGTHS {
            let bytes: Vec<_> = (0..length).map(|_| random.u8(..)).collect();
            // SAFETY: every processor that can build eos has SSE 4.2.
            assert_eq!(unsafe { crc32c(&bytes) }, ::crc32c::crc32c(&bytes));
        }
    }
}

//! CRC-32C, by whichever way is fastest for a batch of this size on this processor.

#[inline(always)]
pub fn crc32c(bytes: &[u8]) -> u32 {
    #[cfg(target_arch = "x86_64")]
    {
        // With these instructions crc-fast is twice as fast, and without them a little slower.
        if is_x86_feature_detected!("avx512vl") && is_x86_feature_detected!("vpclmulqdq") {
            return crc_fast::crc32_iscsi(bytes);
        }
        if short::LENGTHS.contains(&bytes.len())
            && is_x86_feature_detected!("sse4.2")
            && is_x86_feature_detected!("pclmulqdq")
        {
            // SAFETY: the processor has both.
            return unsafe { short::crc32c(bytes) };
        }
    }
    crc32c::crc32c(bytes)
}

/// On a small batch the libraries go byte by byte at both ends, and between those each step waits for the last.
#[cfg(target_arch = "x86_64")]
mod short {
    use std::arch::x86_64::{
        _mm_clmulepi64_si128, _mm_crc32_u64, _mm_cvtsi64_si128, _mm_cvtsi128_si64,
    };

    pub const LENGTHS: std::ops::Range<usize> = 8..2048;
    /// CRC-32C writes the lowest power of x in the highest bit.
    const POLYNOMIAL: u32 = 0x82f6_3b78;
    /// At index n, the state that 8 - n zero bytes turn into CRC-32C's initial state.
    const BEFORE_ZEROS: [u32; 9] = {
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
    /// At index n, x to the power of 64n - 33. That factor moves a state over n words, with the 33 that reducing it adds.
    const OVER_WORDS: [u32; LENGTHS.end / 8] = {
        let mut factors = [0; LENGTHS.end / 8];
        let mut factor = 1;
        let mut bits = 64;
        while bits < 64 * factors.len() {
            if bits % 64 == 0 {
                factors[bits / 64] = factor;
            }
            factor = factor >> 1 ^ ((factor & 1) * POLYNOMIAL);
            bits += 1;
        }
        factors
    };
    /// Fewer words are not worth splitting.
    const FEW_WORDS: usize = 12;

    /// Zeros in front fill the bytes up to whole words. Three thirds of those are then checked side by side.
    #[target_feature(enable = "sse4.2,pclmulqdq")]
    pub fn crc32c(bytes: &[u8]) -> u32 {
        let add = |state, word: &[u8; 8]| _mm_crc32_u64(state, u64::from_le_bytes(*word));
        let odd = (bytes.len() - 1) % 8 + 1;
        let first = u64::from_le_bytes(bytes.as_chunks().0[0]) << (64 - 8 * odd);
        let state = _mm_crc32_u64(BEFORE_ZEROS[odd].into(), first);
        let words = bytes[odd..].as_chunks().0;
        if words.len() < FEW_WORDS {
            return !(words.iter().fold(state, add) as u32);
        }
        let third = words.len() / 3;
        let (spare, thirds) = words.split_at(words.len() % 3);
        let mut states = [spare.iter().fold(state, add), 0, 0];
        for ((a, b), c) in thirds[..third]
            .iter()
            .zip(&thirds[third..])
            .zip(&thirds[2 * third..])
        {
            states = [add(states[0], a), add(states[1], b), add(states[2], c)];
        }
        let moved = |state: u64, words: usize| {
            let factor = _mm_cvtsi64_si128(OVER_WORDS[words].into());
            _mm_cvtsi128_si64(_mm_clmulepi64_si128::<0>(
                _mm_cvtsi64_si128(state as i64),
                factor,
            )) as u64
        };
        !((_mm_crc32_u64(0, moved(states[0], 2 * third) ^ moved(states[1], third)) ^ states[2])
            as u32)
    }

    #[cfg(test)]
    #[test]
    fn agrees_with_the_library_at_every_length() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in LENGTHS {
            let bytes: Vec<_> = (0..length).map(|_| random.u8(..)).collect();
            // SAFETY: every processor since 2010 has both features.
            assert_eq!(unsafe { crc32c(&bytes) }, ::crc32c::crc32c(&bytes));
        }
    }
}

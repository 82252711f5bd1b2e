//! Which lane each lane reads in the cross-lane instructions. The IR interpreter uses these too.

const ROW: usize = 16;

/// The lane that `lane` reads under a DPP control, or `None` if there is none.
pub fn dpp_source(control: u16, lane: usize, wave_size: usize) -> Option<usize> {
    let (row_start, column, amount) = (lane / ROW * ROW, lane % ROW, usize::from(control) % ROW);
    match control {
        0x000..=0x0ff => Some(lane & !3 | usize::from(control) >> (lane % 4 * 2) & 3),
        0x101..=0x10f => (column + amount < ROW).then_some(lane + amount),
        0x111..=0x11f => (column >= amount).then(|| lane - amount),
        0x121..=0x12f => Some(row_start + (column + ROW - amount) % ROW),
        0x130 => (lane + 1 < wave_size).then_some(lane + 1),
        0x134 => Some((lane + 1) % wave_size),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + wave_size - 1) % wave_size),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => row_start.checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        0x150..=0x15f => Some(row_start + amount),
        0x160..=0x16f => Some(lane ^ amount),
        _ => None,
    }
}

/// Whether DPP's row and bank masks let `lane` write its result.
pub fn dpp_writes(row_mask: u8, bank_mask: u8, lane: usize) -> bool {
    row_mask >> (lane / ROW) & bank_mask >> (lane / 4 % 4) & 1 != 0
}

/// The lane that `lane` reads under DPP8's eight 3-bit selects.
pub fn dpp8_source(selects: u32, lane: usize) -> usize {
    lane & !7 | selects as usize >> (lane % 8 * 3) & 7
}

/// The lane that `lane` reads in `v_permlane16_b32` or, from the neighbouring row, in `v_permlanex16_b32`.
/// `selects` has the first select operand in its low half.
pub fn permlane16_source(selects: u64, crosses_rows: bool, lane: usize) -> usize {
    ((lane / ROW) ^ usize::from(crosses_rows)) * ROW + (selects >> (lane % ROW * 4) & 15) as usize
}

/// The lane that `lane` reads in `ds_swizzle_b32`.
pub fn swizzle_source(pattern: u16, lane: usize) -> usize {
    let pattern = usize::from(pattern);
    let (in_group, mask) = (lane % 32, pattern & 31);
    lane - in_group
        + match pattern {
            0xe000.. => {
                usize::from((in_group as u8).reverse_bits() >> 3) >> mask.count_ones()
                    | in_group & mask
            }
            0xc000.. => {
                let amount = pattern >> 5 & 31;
                let rotated = if pattern >> 10 & 1 == 0 {
                    in_group + amount
                } else {
                    in_group + 32 - amount
                };
                (in_group & mask | rotated & !mask) % 32
            }
            0x8000.. => in_group & !3 | pattern >> (lane % 4 * 2) & 3,
            _ => (in_group & mask | pattern >> 5 & 31) ^ pattern >> 10 & 31,
        }
}

/// The lane that a byte address names in `ds_permute_b32` and `ds_bpermute_b32`.
pub fn permute_lane(address: u32, wave_size: usize) -> usize {
    address as usize / 4 % wave_size
}

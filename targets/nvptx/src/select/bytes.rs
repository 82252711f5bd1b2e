//! Finds the shifts, masks, extensions and lane moves that only rearrange bytes, which one `prmt` can do.

use warpwave_core::ValueType;
use warpwave_core::dag::{NodeId, Op};

use super::Selector;

/// How far bytes are traced. A byte swap that was expanded into a chain of `or`s is this deep.
const MAX_DEPTH: u32 = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Byte {
    Unspecified,
    Zero,
    /// This byte of a node.
    Of(NodeId, u32),
    /// Eight copies of that byte's top bit.
    SignOf(NodeId, u32),
}

type Bytes = [Byte; 4];

/// What a trace has passed through.
#[derive(Default)]
struct Work {
    instructions: u32,
    has_unpacked: bool,
}

/// The operands of a `prmt`. Without a second word, that is zero.
pub(super) struct Permutation {
    pub first: NodeId,
    pub second: Option<NodeId>,
    pub places: [u32; 4],
}

impl Permutation {
    fn of(bytes: Bytes) -> Option<Permutation> {
        let mut words = bytes.iter().filter_map(|&byte| match byte {
            Byte::Of(word, _) | Byte::SignOf(word, _) => Some(word),
            _ => None,
        });
        let first = words.next()?;
        let second = words.find(|&word| word != first);
        if words.any(|word| word != first && Some(word) != second)
            || second.is_some() && bytes.contains(&Byte::Zero)
        {
            return None;
        }
        let places = bytes.map(|byte| match byte {
            Byte::Of(word, place) => place + 4 * u32::from(word != first),
            Byte::SignOf(word, place) => 8 + place + 4 * u32::from(word != first),
            Byte::Unspecified | Byte::Zero => 7,
        });
        Some(Permutation {
            first,
            second,
            places,
        })
    }
}

/// The first `count` of `bytes`, then `fill`.
fn extended(bytes: Bytes, count: u32, fill: Byte) -> Bytes {
    std::array::from_fn(|place| {
        if place < count as usize {
            bytes[place]
        } else {
            fill
        }
    })
}

fn sign_extended(bytes: Bytes, count: u32) -> Option<Bytes> {
    match bytes[count as usize - 1] {
        Byte::Unspecified => None,
        Byte::Of(word, place) => Some(extended(bytes, count, Byte::SignOf(word, place))),
        fill => Some(extended(bytes, count, fill)),
    }
}

impl Selector<'_> {
    /// The `prmt` that computes `id`, if that saves instructions.
    pub(super) fn permutation(&self, id: NodeId) -> Option<Permutation> {
        let mut work = Work::default();
        let bytes = self.trace_operation(id, MAX_DEPTH, &mut work)?;
        let is_shorter = work.instructions > 2 || work.instructions == 2 && work.has_unpacked;
        let is_byte_vector = self.dag[id].ty == ValueType::V4I8;
        Permutation::of(extended(
            bytes,
            self.dag[id].ty.store_bytes(),
            Byte::Unspecified,
        ))
        .filter(|_| is_shorter || is_byte_vector)
    }

    /// The node that has the low byte of `lane`, and which of its bytes that is.
    pub(super) fn low_byte(&self, lane: NodeId) -> (NodeId, u32) {
        match self.trace(lane, MAX_DEPTH, &mut Work::default())[0] {
            Byte::Of(word, place) => (word, place),
            _ => (lane, 0),
        }
    }

    /// The bytes of a node of 16 or 32 bits.
    fn trace(&self, id: NodeId, depth: u32, work: &mut Work) -> Bytes {
        let (dag, id) = (self.dag, self.uncast(id));
        let is_shared_arithmetic =
            matches!(dag[id].op, Op::And | Op::Or | Op::Shl | Op::Srl) && !self.has_one_use(id);
        let mut below = Work::default();
        if depth != 0
            && !is_shared_arithmetic
            && let Some(bytes) = self.trace_operation(id, depth - 1, &mut below)
            && Permutation::of(bytes).is_some()
        {
            work.instructions += below.instructions;
            work.has_unpacked |= below.has_unpacked;
            return bytes;
        }
        std::array::from_fn(|place| match dag[id].op {
            Op::Undef => Byte::Unspecified,
            _ if place >= dag[id].ty.store_bytes() as usize => Byte::Unspecified,
            _ if dag.known_zeros(id) >> (8 * place) & 0xff == 0xff => Byte::Zero,
            _ => Byte::Of(id, place as u32),
        })
    }

    fn trace_operation(&self, id: NodeId, depth: u32, work: &mut Work) -> Option<Bytes> {
        let (dag, op, ty) = (self.dag, self.dag[id].op, self.dag[id].ty);
        let first = dag.operands(id).next()?;
        let source_type = dag[first].ty;
        if !matches!(ty.bits(), 16 | 32)
            || !matches!(source_type.bits(), 16 | 32)
            || self.is_tuple(source_type)
        {
            return None;
        }
        let (size, source_size) = (ty.store_bytes(), source_type.store_bytes());
        let constant = || dag.constant(dag.operand(id, 1));
        let whole_bytes = || {
            constant()
                .filter(|bits| bits.is_multiple_of(8))
                .map(|bits| bits as usize / 8)
        };
        work.instructions += u32::from(!matches!(op, Op::AnyExtend | Op::Truncate));
        Some(match op {
            Op::AnyExtend | Op::Truncate => extended(
                self.trace(first, depth, work),
                size.min(source_size),
                Byte::Unspecified,
            ),
            Op::ZeroExtend => extended(self.trace(first, depth, work), source_size, Byte::Zero),
            Op::SignExtend => sign_extended(self.trace(first, depth, work), source_size)?,
            Op::SignExtendInReg(bits @ (8 | 16)) => {
                sign_extended(self.trace(first, depth, work), bits / 8)?
            }
            Op::ExtractLane(lane) => {
                work.has_unpacked = true;
                let (mut bytes, lane_size) = (
                    self.trace(first, depth, work),
                    source_type.element_bits() / 8,
                );
                bytes.rotate_left((lane * lane_size) as usize);
                extended(bytes, lane_size, Byte::Unspecified)
            }
            Op::BuildVector if !self.is_tuple(ty) => {
                let mut bytes = [Byte::Unspecified; 4];
                for (places, lane) in bytes
                    .chunks_mut(4 / ty.lanes() as usize)
                    .zip(dag.operands(id))
                {
                    places.copy_from_slice(
                        &self.trace(lane, depth.min(MAX_DEPTH / 2), work)[..places.len()],
                    );
                }
                bytes
            }
            Op::And => {
                let mask = (constant()? as u32).to_le_bytes();
                let source = mask
                    .iter()
                    .all(|byte| matches!(byte, 0 | 0xff))
                    .then(|| self.trace(first, depth, work))?;
                std::array::from_fn(|place| {
                    if mask[place] == 0 {
                        Byte::Zero
                    } else {
                        source[place]
                    }
                })
            }
            Op::Shl => {
                let (distance, source) = (whole_bytes()?, self.trace(first, depth, work));
                std::array::from_fn(|place| {
                    place
                        .checked_sub(distance)
                        .map_or(Byte::Zero, |from| source[from])
                })
            }
            Op::Srl => {
                let (distance, source) = (
                    whole_bytes()?,
                    extended(self.trace(first, depth, work), size, Byte::Zero),
                );
                std::array::from_fn(|place| {
                    source.get(place + distance).copied().unwrap_or(Byte::Zero)
                })
            }
            Op::Or
                if !ty.is_vector()
                    && dag.possible_bits(first) & dag.possible_bits(dag.operand(id, 1)) == 0 =>
            {
                let [mut left, right] =
                    [0, 1].map(|index| self.trace(dag.operand(id, index), depth, work));
                for (left, right) in left.iter_mut().zip(right).take(size as usize) {
                    match (*left, right) {
                        (Byte::Zero, _) => *left = right,
                        (_, Byte::Zero) => {}
                        _ => return None,
                    }
                }
                left
            }
            _ => return None,
        })
    }
}

//! `wgmma`: a matrix product by four warps, with factors that descriptors find in shared memory.
//!
//! The product is computed at once, and its registers count as in flight until their group is awaited.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::bulk::{CHUNK_BYTES, swizzle};
use super::warp::register;
use super::{Decoded, Decoder, Operand};
use crate::Fault;
use crate::memory::little_endian;
use crate::ptx::context::Context;
use crate::ptx::matrix::{Mma, number};
use crate::ptx::program::{Destination, Instruction, Operation, Program, Source};
use crate::ptx::spaces::Use;
use crate::ptx::thread::Thread;
use crate::ptx::types::{Space, Type};
use crate::ptx::{WARP_SIZE, WARPGROUP_SIZE};

const ROWS: usize = 64;
const ROWS_PER_WARP: usize = 16;
/// A factor is made of core matrices: this many rows of one chunk each.
const CORE_ROWS: u64 = 8;

/// The products that a warp has started and not yet awaited.
#[derive(Default)]
pub(crate) struct Products {
    committed: u64,
    /// For each row of registers that is in flight, the number of groups committed before its product.
    rows: FxHashMap<usize, u64>,
    /// For the sanitizer, in a warpgroup's first warp: each product's group and place, and the chunks that it reads.
    factors: VecDeque<(u64, usize, Vec<u64>)>,
}

impl Products {
    #[inline(always)]
    pub(crate) fn are_pending(&self) -> bool {
        !self.rows.is_empty()
    }

    /// Faults if an instruction reads a register that is in flight. Compilers put moves between a product and its wait,
    /// which the assembler removes, so a move only passes the state on.
    pub(crate) fn check(
        &mut self,
        instruction: &Instruction,
        first_register: usize,
        program: &Program,
    ) -> Result<(), Fault> {
        let rows = |range: &std::ops::Range<usize>| {
            program.named_registers[range.clone()]
                .iter()
                .map(|&register| first_register + register as usize)
        };
        let awaited = rows(&instruction.read)
            .filter_map(|row| self.rows.get(&row).copied())
            .max();
        match awaited {
            Some(group) if instruction.is_move => self
                .rows
                .extend(rows(&instruction.written).map(|row| (row, group))),
            Some(_) => {
                return Err(Fault::undefined(
                    "missing wait: the result of a `wgmma` is read before its `wgmma.wait_group`",
                ));
            }
            None => rows(&instruction.written).for_each(|row| _ = self.rows.remove(&row)),
        }
        Ok(())
    }
}

pub(super) fn wgmma(decoder: &mut Decoder) -> Decoded {
    decoder.ignore(|word| matches!(word, "sync" | "aligned"));
    match decoder
        .take_one_of(&["fence", "commit_group", "wait_group", "mma_async"])
        .ok_or_else(|| decoder.unsupported())?
    {
        "fence" => Ok(Operation::nothing()),
        "commit_group" => Ok(Operation::together(|active, _| {
            active.leader().warp.borrow_mut().products.committed += 1;
            Ok(())
        })),
        "wait_group" => {
            let allowed = decoder.immediate()? as u64;
            Ok(Operation::aligned(
                WARPGROUP_SIZE,
                move |threads, context| {
                    wait(allowed, threads, context);
                    Ok(())
                },
            ))
        }
        _ => {
            let product = Product::decode(decoder)?;
            Ok(Operation::aligned(
                WARPGROUP_SIZE,
                move |threads, context| product.run(threads, context),
            ))
        }
    }
}

fn wait(allowed: u64, threads: &[Thread], context: &mut Context) {
    for thread in threads.iter().step_by(WARP_SIZE) {
        let products = &mut thread.warp.borrow_mut().products;
        let awaited = products.committed.saturating_sub(allowed);
        products.rows.retain(|_, group| *group >= awaited);
        while let Some((_, place, chunks)) = products
            .factors
            .pop_front_if(|(group, ..)| *group < awaited)
        {
            for chunk in chunks {
                context.prolong(
                    thread.number,
                    place,
                    context.shared_address(thread, chunk),
                    CHUNK_BYTES,
                    Use::Drains,
                );
            }
        }
    }
    // Any thread of the warpgroup may now say that the factors are free.
    context
        .monitor
        .sanitize(|sanitizer| sanitizer.meet(threads.iter().map(|thread| thread.number)));
}

/// A factor in shared memory.
#[derive(Clone, Copy)]
struct Tile {
    descriptor: Source,
    element: Type,
    /// Whether neighbouring elements are neighbours along M or N, and not along K.
    is_transposed: bool,
}

impl Tile {
    /// The factor's `lines` rows or columns, each with its `depth` elements together. `chunks` gains the addresses.
    fn read(
        self,
        [lines, depth]: [usize; 2],
        chunks: &mut Vec<u64>,
        threads: &[Thread],
        context: &mut Context,
    ) -> Result<Vec<f64>, Fault> {
        let descriptor = threads[0].read(&self.descriptor, context);
        if let Some(other) = threads
            .iter()
            .find(|thread| thread.read(&self.descriptor, context) != descriptor)
        {
            return Err(other.blame(Fault::undefined(
                "the threads of a warpgroup give different matrix descriptors",
            )));
        }
        let [start, leading, stride] =
            [0, 16, 32].map(|shift| (descriptor >> shift & 0x3fff) * CHUNK_BYTES);
        let (first_row, span) = (
            descriptor >> 49 & 7,
            [CHUNK_BYTES, 128, 64, 32][(descriptor >> 62) as usize],
        );
        // A row runs along the contiguous dimension, in pieces of `span` bytes. Eight rows form a group.
        let (next_piece, next_group) = if self.is_transposed && span == CHUNK_BYTES {
            (stride, leading)
        } else {
            (leading, stride)
        };
        let (rows, row_length) = if self.is_transposed {
            (depth, lines)
        } else {
            (lines, depth)
        };
        let element_bytes = self.element.bytes();
        let (mut values, mut chunk) = (vec![0.0; lines * depth], [0; CHUNK_BYTES as usize]);
        for row in 0..rows {
            let row_start =
                start + row as u64 / CORE_ROWS * next_group + row as u64 % CORE_ROWS * span;
            for first in (0..row_length).step_by(chunk.len() / element_bytes) {
                let byte = (first * element_bytes) as u64;
                let address = swizzle(
                    row_start + byte / span * next_piece + byte % span,
                    span,
                    first_row,
                );
                context.load(&threads[0], Space::Shared, address, &mut chunk)?;
                chunks.push(address);
                for (along, bytes) in (first..).zip(chunk.chunks(element_bytes)) {
                    let index = if self.is_transposed {
                        along * depth + row
                    } else {
                        row * depth + along
                    };
                    values[index] = number(self.element, self.element.extend(little_endian(bytes)));
                }
            }
        }
        Ok(values)
    }
}

enum Left {
    Registers(Vec<Source>),
    Shared(Tile),
}

struct Product {
    /// One warp's share.
    shape: Mma,
    accumulators: Vec<Destination>,
    left: Left,
    right: Tile,
    accumulates: Source,
    is_negated: bool,
}

impl Product {
    fn decode(decoder: &mut Decoder) -> Result<Self, Fault> {
        let extents = decoder.take_with(|word| {
            let (columns, depth) = word.strip_prefix("m64n")?.split_once('k')?;
            Some([ROWS_PER_WARP, columns.parse().ok()?, depth.parse().ok()?])
        });
        let [d, a, b] = [
            decoder.value_type()?,
            decoder.value_type()?,
            decoder.value_type()?,
        ];
        let is_dense = decoder.take_one_of(&["sp"]).is_none();
        let extents = extents
            .filter(|&[.., depth]: &[usize; 3]| is_dense && a.bits >= 8 && depth == 32 / a.bytes());
        let shape = extents.and_then(|extents| {
            Mma::with_extents(extents, [a, b, d, d], decoder.flag("satfinite"))
        });
        let shape = shape.ok_or_else(|| decoder.unsupported())?;
        let [a_registers, .., d_registers] = shape.registers();
        let accumulators = decoder.destinations(register(d), d_registers)?;
        let tile = |decoder: &mut Decoder, element| {
            decoder.source(Type::B64).map(|descriptor| Tile {
                descriptor,
                element,
                is_transposed: false,
            })
        };
        let mut left = match decoder.peek_operand() {
            Some(Operand::Values(values)) if values.len() > 1 => {
                Left::Registers(decoder.sources(Type::B32, a_registers)?)
            }
            _ => Left::Shared(tile(decoder, a)?),
        };
        let (mut right, accumulates) = (tile(decoder, b)?, decoder.source(Type::PREDICATE)?);
        let is_negated =
            !a.is_integer() && (decoder.immediate()? < 0) != (decoder.immediate()? < 0);
        if a.bits == 16 {
            if let Left::Shared(tile) = &mut left {
                tile.is_transposed = decoder.immediate()? != 0;
            }
            right.is_transposed = decoder.immediate()? != 0;
        }
        Ok(Self {
            shape,
            accumulators,
            left,
            right,
            accumulates,
            is_negated,
        })
    }

    fn run(&self, threads: &mut [Thread], context: &mut Context) -> Result<(), Fault> {
        let ([_, columns, depth], mut chunks) = (self.shape.extents(), Vec::new());
        let mut right = self
            .right
            .read([columns, depth], &mut chunks, threads, context)?;
        if self.is_negated {
            right.iter_mut().for_each(|value| *value = -*value);
        }
        let left = match &self.left {
            Left::Shared(tile) => tile.read([ROWS, depth], &mut chunks, threads, context)?,
            Left::Registers(sources) => {
                let fragment = |warp: &[Thread]| {
                    self.shape
                        .left(|lane, index| warp[lane].read(&sources[index], context))
                };
                threads.chunks(WARP_SIZE).flat_map(fragment).collect()
            }
        };
        for (warp, left) in threads
            .chunks_mut(WARP_SIZE)
            .zip(left.chunks(ROWS_PER_WARP * depth))
        {
            for (lane, thread) in warp.iter_mut().enumerate() {
                let accumulates = thread.read(&self.accumulates, context) != 0;
                let addend = |index: usize| {
                    if accumulates {
                        thread.register(self.accumulators[index].register)
                    } else {
                        0
                    }
                };
                let results = self.shape.multiply(left, &right, lane, addend);
                self.accumulators
                    .iter()
                    .zip(results)
                    .for_each(|(destination, value)| thread.write(destination, value));
            }
            let products = &mut warp[0].warp.borrow_mut().products;
            let rows = self
                .accumulators
                .iter()
                .map(|it| warp[0].first_register() + it.register as usize);
            products
                .rows
                .extend(rows.map(|row| (row, products.committed)));
            if context.monitor.sanitizer.is_some() && !chunks.is_empty() {
                products.factors.push_back((
                    products.committed,
                    context.position,
                    std::mem::take(&mut chunks),
                ));
            }
        }
        Ok(())
    }
}

/// `setmaxnreg`. Registers are not scarce here, so it only checks its operand and that the warp is whole.
pub(super) fn set_register_count(decoder: &mut Decoder) -> Decoded {
    decoder.ignore(|word| matches!(word, "inc" | "dec" | "sync" | "aligned" | "u32"));
    match decoder.immediate()? {
        count @ 24..=256 if count % 8 == 0 => Ok(Operation::aligned(WARP_SIZE, |_, _| Ok(()))),
        _ => Err(Fault::bad_input(
            "a register count is a multiple of 8 from 24 to 256",
        )),
    }
}

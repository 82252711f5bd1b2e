//! `wmma`. PTX leaves the layout of its fragments open, so here lanes simply hold the elements in row-major order,
//! repeated where a fragment has more room than its matrix needs.

use super::memory::Access;
use super::warp::{collective, register};
use super::{Decoded, Decoder, Operand};
use crate::Fault;
use crate::ptx::WARP_SIZE;
use crate::ptx::matrix::{number, per_register, round_sum};
use crate::ptx::program::{Group, Members, Source, Values};
use crate::ptx::types::Type;

#[derive(Clone, Copy)]
struct Fragment {
    rows: usize,
    columns: usize,
    element: Type,
    registers: usize,
}

impl Fragment {
    /// The fragment whose registers are the next operand.
    fn next(decoder: &Decoder, [rows, columns]: [usize; 2], element: Type) -> Result<Self, Fault> {
        let Some(Operand::Values(values)) = decoder.peek_operand() else {
            return Err(Fault::bad_input("expected a fragment"));
        };
        let fragment = Self {
            rows,
            columns,
            element,
            registers: values.len(),
        };
        let fits = fragment.per_lane() * WARP_SIZE >= rows * columns
            && element.bits >= 8
            && element.lanes == 1;
        if fits {
            Ok(fragment)
        } else {
            Err(decoder.unsupported())
        }
    }

    fn per_lane(self) -> usize {
        self.registers * per_register(self.element)
    }

    /// The row and column of each element that a lane holds.
    fn positions(self, lane: usize) -> impl Iterator<Item = (usize, usize)> {
        let indices = lane * self.per_lane()..(lane + 1) * self.per_lane();
        indices.map(move |index| (index / self.columns % self.rows, index % self.columns))
    }

    fn element(self, registers: &[u64], index: usize) -> u64 {
        self.element.lane(
            registers[index / per_register(self.element)],
            index % per_register(self.element),
        )
    }

    /// `first` is the place of the fragment's first register among each lane's sources.
    fn at(self, group: &Group, first: usize, row: usize, column: usize) -> f64 {
        let index = row * self.columns + column;
        number(
            self.element,
            self.element(
                &group.sources[index / self.per_lane()][first..],
                index % self.per_lane(),
            ),
        )
    }

    fn pack(self, elements: &[u64]) -> Values {
        let pack = |chunk: &[u64]| {
            chunk.iter().rfold(0, |packed: u64, next| {
                packed.unbounded_shl(self.element.bits.into()) | next
            })
        };
        elements
            .chunks(per_register(self.element))
            .map(pack)
            .collect()
    }
}

fn parse_shape(word: &str) -> Option<[usize; 3]> {
    let (m, rest) = word.strip_prefix('m')?.split_once('n')?;
    let (n, k) = rest.split_once('k')?;
    let extent = |digits: &str| {
        digits
            .parse()
            .ok()
            .filter(|extent| (1..=32).contains(extent))
    };
    Some([extent(m)?, extent(n)?, extent(k)?])
}

pub(super) fn wmma(decoder: &mut Decoder) -> Decoded {
    decoder.ignore(|word| matches!(word, "sync" | "aligned" | "rn"));
    let [m, n, k] = decoder
        .take_with(parse_shape)
        .ok_or_else(|| decoder.unsupported())?;
    if decoder.flag("mma") {
        return multiply(decoder, [m, n, k]);
    }
    let extents @ [rows, columns] = match decoder.take_one_of(&["a", "b", "c", "d"]) {
        Some("a") => [m, k],
        Some("b") => [k, n],
        _ => [m, n],
    };
    let by_rows = decoder.take_one_of(&["row", "col"]) == Some("row");
    let access = Access::scalar(decoder.space(), decoder.value_type()?);
    let dense = Source::constant(if by_rows { columns } else { rows } as u64);
    let address_of = move |sources: &[u64], (row, column): (usize, usize)| {
        let (line, within) = if by_rows {
            (row, column)
        } else {
            (column, row)
        };
        sources[0].wrapping_add(
            (line as u64 * sources[1] + within as u64) * access.element.bytes() as u64,
        )
    };
    if decoder.take_one_of(&["load", "store"]) == Some("load") {
        let fragment = Fragment::next(decoder, extents, access.element)?;
        let destinations = decoder.destinations(register(access.element), fragment.registers)?;
        let sources = [
            decoder.address(access.space, 1)?,
            decoder.optional_source(Type::B32)?.unwrap_or(dense),
        ];
        return collective(
            Members::WholeWarp,
            destinations,
            sources,
            move |group, thread, context| {
                let load = |position| {
                    Ok(access.load(
                        address_of(&group.sources[thread.lane()], position),
                        thread,
                        context,
                    )?[0])
                };
                Ok(fragment.pack(
                    &fragment
                        .positions(thread.lane())
                        .map(load)
                        .collect::<Result<Vec<_>, Fault>>()?,
                ))
            },
        );
    }
    let (address, fragment) = (
        decoder.address(access.space, 1)?,
        Fragment::next(decoder, extents, access.element)?,
    );
    let registers = decoder.sources(register(access.element), fragment.registers)?;
    let sources = [
        vec![
            address,
            decoder.optional_source(Type::B32)?.unwrap_or(dense),
        ],
        registers,
    ]
    .concat();
    collective(
        Members::WholeWarp,
        [],
        sources,
        move |group, thread, context| {
            let own = &group.sources[thread.lane()];
            for (index, position) in fragment.positions(thread.lane()).enumerate() {
                access.store(
                    address_of(own, position),
                    &[fragment.element(&own[2..], index)],
                    thread,
                    context,
                )?;
            }
            Ok(Values::new())
        },
    )
}

fn multiply(decoder: &mut Decoder, [m, n, k]: [usize; 3]) -> Decoded {
    decoder.ignore(|word| matches!(word, "row" | "col"));
    let types: Vec<_> = std::iter::from_fn(|| decoder.value_type().ok()).collect();
    let [d, a, b, c] = match (types.as_slice(), Type::parse("f16")) {
        (&[d, c], Some(half)) => [d, half, half, c],
        (&[d, a, b, c], _) => [d, a, b, c],
        _ => return Err(decoder.unsupported()),
    };
    let saturate = d.is_integer() && decoder.flag("satfinite");
    let d = Fragment::next(decoder, [m, n], d)?;
    let destinations = decoder.destinations(register(d.element), d.registers)?;
    let mut sources = Vec::new();
    let mut input = |extents, element| -> Result<_, Fault> {
        let (fragment, first) = (Fragment::next(decoder, extents, element)?, sources.len());
        sources.extend(decoder.sources(register(element), fragment.registers)?);
        Ok(move |group: &Group, row, column| fragment.at(group, first, row, column))
    };
    let [a, b, c] = [input([m, k], a)?, input([k, n], b)?, input([m, n], c)?];
    collective(
        Members::WholeWarp,
        destinations,
        sources,
        move |group, thread, _| {
            let sum = |(row, column)| {
                (0..k).fold(c(group, row, column), |sum, at| {
                    a(group, row, at).mul_add(b(group, at, column), sum)
                })
            };
            let elements: Vec<_> = d
                .positions(thread.lane())
                .map(|position| round_sum(d.element, saturate, sum(position)))
                .collect();
            Ok(d.pack(&elements))
        },
    )
}

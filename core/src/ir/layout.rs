//! Sizes and alignments, from a module's `target datalayout`.

use smallvec::SmallVec;

/// An alignment in bytes: a power of two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Align(u8);

impl Align {
    pub const ONE: Align = Align(0);

    /// The largest power of two that divides `bytes`, up to 2^32.
    pub const fn of(bytes: u64) -> Align {
        Align((bytes | 1 << 32).trailing_zeros() as u8)
    }

    pub const fn bytes(self) -> u64 {
        1 << self.0
    }

    pub const fn log2(self) -> u32 {
        self.0 as u32
    }

    /// What is known of an address `offset` bytes further on.
    pub const fn at_offset(self, offset: u64) -> Align {
        Align::of(self.bytes() | offset)
    }

    /// Rounds up, saturating so that absurd types stay absurd.
    pub const fn round_up(self, offset: u64) -> u64 {
        offset.saturating_add(self.bytes() - 1) & !(self.bytes() - 1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PointerLayout {
    pub address_space: u32,
    pub bits: u32,
    pub align: Align,
    /// The width of `getelementptr` arithmetic.
    pub index_bits: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataLayout {
    /// The first entry is address space 0, which also serves every space not listed.
    pointers: SmallVec<[PointerLayout; 4]>,
    /// Sorted by width.
    integers: SmallVec<[(u32, Align); 8]>,
    vectors: SmallVec<[(u32, Align); 8]>,
    pub alloca_address_space: u32,
}

impl Default for DataLayout {
    fn default() -> DataLayout {
        let pointer = PointerLayout {
            address_space: 0,
            bits: 64,
            align: Align::of(8),
            index_bits: 64,
        };
        DataLayout {
            pointers: [pointer].into_iter().collect(),
            integers: [8, 16, 32, 64]
                .into_iter()
                .map(|bits| (bits, Align::of(u64::from(bits) / 8)))
                .collect(),
            vectors: SmallVec::new(),
            alloca_address_space: 0,
        }
    }
}

impl DataLayout {
    /// Reads a layout string. `None` means that it is malformed or big-endian.
    pub fn parse(text: &str) -> Option<DataLayout> {
        let mut layout = DataLayout::default();
        for item in text.split(['-']).filter(|item| !item.is_empty()) {
            let mut fields = item.get(1..)?.split([':']);
            let mut number = || fields.next().and_then(|field| field.parse::<u32>().ok());
            let align = |bits: u32| {
                bits.is_power_of_two()
                    .then(|| Align::of(u64::from(bits).div_ceil(8)))
            };
            match item.as_bytes()[0] {
                b'E' => return None,
                b'A' => layout.alloca_address_space = number()?,
                b'i' => set_entry(&mut layout.integers, number()?, align(number()?)?),
                b'v' => set_entry(&mut layout.vectors, number()?, align(number()?)?),
                b'p' => {
                    let (address_space, bits, align) =
                        (number().unwrap_or(0), number()?, align(number()?)?);
                    let index_bits = number().and_then(|_preferred| number()).unwrap_or(bits);
                    if !(8..=256).contains(&bits) || !(1..=bits).contains(&index_bits) {
                        return None;
                    }
                    layout.set_pointer(PointerLayout {
                        address_space,
                        bits,
                        align,
                        index_bits,
                    });
                }
                _ => {}
            }
        }
        Some(layout)
    }

    pub fn set_pointer(&mut self, pointer: PointerLayout) {
        match self
            .pointers
            .iter_mut()
            .find(|known| known.address_space == pointer.address_space)
        {
            Some(known) => *known = pointer,
            None => self.pointers.push(pointer),
        }
    }

    pub fn pointer(&self, address_space: u32) -> PointerLayout {
        *self
            .pointers
            .iter()
            .find(|pointer| pointer.address_space == address_space)
            .unwrap_or(&self.pointers[0])
    }

    pub(super) fn integer_align(&self, bits: u32) -> Align {
        let widest = &self.integers[self.integers.len() - 1];
        self.integers
            .iter()
            .find(|&&(width, _)| width >= bits)
            .unwrap_or(widest)
            .1
    }

    pub(super) fn vector_align(&self, bits: u64) -> Align {
        let listed = self
            .vectors
            .iter()
            .find(|&&(width, _)| u64::from(width) == bits);
        listed.map_or(
            Align::of(bits.div_ceil(8).next_power_of_two()),
            |&(_, align)| align,
        )
    }
}

fn set_entry(entries: &mut SmallVec<[(u32, Align); 8]>, bits: u32, align: Align) {
    match entries.binary_search_by_key(&bits, |&(width, _)| width) {
        Ok(index) => entries[index].1 = align,
        Err(index) => entries.insert(index, (bits, align)),
    }
}

/// The layout string.
impl std::fmt::Display for DataLayout {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("e")?;
        for &PointerLayout {
            address_space,
            bits,
            align,
            index_bits,
        } in &self.pointers
        {
            write!(
                f,
                "-p{address_space}:{bits}:{0}:{0}:{index_bits}",
                8 * align.bytes()
            )?;
        }
        for (kind, entries) in [('i', &self.integers), ('v', &self.vectors)] {
            entries
                .iter()
                .try_for_each(|(bits, align)| write!(f, "-{kind}{bits}:{}", 8 * align.bytes()))?;
        }
        write!(f, "-A{}", self.alloca_address_space)
    }
}

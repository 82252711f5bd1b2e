//! The layout of a kernel's argument segment.

use warpwave_core::ir::{Align, Function, Module, ParamFlags};

/// Offsets among the hidden arguments of code object versions 5 and 6.
pub(crate) mod hidden {
    /// Three 32-bit numbers.
    pub(crate) const BLOCK_COUNTS: u32 = 0;
    /// Three 16-bit numbers.
    pub(crate) const GROUP_SIZES: u32 = 12;
    pub(crate) const BYTES: u32 = 256;
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Argument {
    pub offset: u32,
    pub bytes: u32,
    /// `byval` or `byref`: the parameter points to these bytes.
    pub is_in_place: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct KernelArguments {
    /// One for each parameter.
    pub explicit: Vec<Argument>,
    pub explicit_bytes: u32,
    /// Of the explicit arguments; at least 4.
    pub align: Align,
    /// How many of the first dwords arrive in SGPRs.
    pub preloaded_dwords: u32,
}

impl KernelArguments {
    /// `None` if the arguments take more than the 1 MiB that a scalar load's offset can span.
    pub(crate) fn of(module: &Module, kernel: &Function) -> Option<KernelArguments> {
        let mut layout = KernelArguments {
            align: Align::of(4),
            ..KernelArguments::default()
        };
        for (index, &param) in module.signature(kernel.signature).params.iter().enumerate() {
            let attributes = kernel.attributes.param(index);
            let pointee = attributes.pointee.filter(|_| {
                attributes
                    .flags
                    .intersects(ParamFlags::BY_VAL | ParamFlags::BY_REF)
            });
            let ty = pointee.unwrap_or(param);
            let align = pointee
                .and(attributes.align)
                .unwrap_or(module.types.align(ty));
            let (offset, bytes) = (
                align.round_up(layout.explicit_bytes.into()),
                module.types.size(ty),
            );
            layout.explicit_bytes = offset
                .checked_add(bytes)
                .filter(|&end| end < (1 << 20) - 512)? as u32;
            layout.explicit.push(Argument {
                offset: offset as u32,
                bytes: bytes as u32,
                is_in_place: pointee.is_some(),
            });
            layout.align = layout.align.max(align);
        }
        Some(layout)
    }

    /// Preloads as many of the leading `inreg` arguments as fit the free user SGPRs.
    pub(crate) fn preload(&mut self, kernel: &Function, free_sgprs: u32) {
        let is_wanted = |&(index, argument): &(usize, &Argument)| {
            kernel
                .attributes
                .param(index)
                .flags
                .contains(ParamFlags::IN_REG)
                && !argument.is_in_place
        };
        let leading = self.explicit.iter().enumerate().take_while(is_wanted);
        let ends = leading.map(|(_, argument)| (argument.offset + argument.bytes).div_ceil(4));
        self.preloaded_dwords = ends
            .take_while(|&end| end <= free_sgprs)
            .last()
            .unwrap_or(0);
    }

    /// Where the hidden arguments start, if the kernel has them.
    pub(crate) fn hidden_offset(&self) -> u32 {
        self.explicit_bytes.next_multiple_of(8)
    }
}

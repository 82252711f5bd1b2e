//! How long instructions take, in issue slots of one wave.

use warpwave_amdgpu_isa::{Family, Format, Kind, Opcode, Subtarget, Unit, ValueType};

/// A memory's latency when it is idle, and how far ahead of its reader a load is wanted, for when it is busy.
#[derive(Clone, Copy)]
pub(super) struct MemoryLatency {
    pub idle: u16,
    pub busy: u16,
}

/// The slots from an instruction's issue until its result can be read without a stall or a no-op.
pub(super) struct Latencies {
    pub clocks_per_slot: u32,
    scalar: u16,
    vector: u16,
    /// A vector instruction's result in SGPRs.
    vector_to_scalar: u16,
    /// How much earlier still a comparison is wanted, where a late one costs no-ops and not only time.
    comparison_slack: u16,
    wide_integer: u16,
    multiply: u16,
    conversion: u16,
    transcendental: u16,
    double: u16,
    /// What a matrix instruction takes beyond its passes, if it has a pipe of its own in which to make them.
    matrix_pipe: Option<u16>,
    /// How much earlier than others these read a vector ALU result: a matrix instruction, and one that crosses lanes.
    pub early_matrix_read: u16,
    pub early_lane_read: u16,
    /// How many instructions may pass a vector store, so that it joins the next ones in a clause.
    pub store_delay: u32,
    /// Whether a branch around a vector memory instruction is cheaper than running that with no lanes.
    pub skips_empty_accesses: bool,
    pub scalar_memory: MemoryLatency,
    pub lds: MemoryLatency,
    pub vector_memory: MemoryLatency,
}

const RDNA: Latencies = Latencies {
    clocks_per_slot: 1,
    scalar: 2,
    vector: 5,
    vector_to_scalar: 5,
    comparison_slack: 0,
    wide_integer: 6,
    multiply: 8,
    conversion: 5,
    transcendental: 10,
    double: 38,
    matrix_pipe: None,
    early_matrix_read: 0,
    early_lane_read: 0,
    store_delay: 0,
    skips_empty_accesses: false,
    scalar_memory: MemoryLatency { idle: 20, busy: 48 },
    lds: MemoryLatency { idle: 20, busy: 48 },
    vector_memory: MemoryLatency {
        idle: 320,
        busy: 400,
    },
};

const RDNA4: Latencies = Latencies {
    store_delay: 128,
    skips_empty_accesses: true,
    ..RDNA
};

const CDNA: Latencies = Latencies {
    clocks_per_slot: 4,
    scalar: 1,
    vector: 1,
    vector_to_scalar: 3,
    comparison_slack: 2,
    wide_integer: 1,
    multiply: 1,
    conversion: 4,
    transcendental: 4,
    double: 1,
    matrix_pipe: Some(4),
    early_matrix_read: 4,
    early_lane_read: 2,
    store_delay: 0,
    skips_empty_accesses: false,
    scalar_memory: MemoryLatency { idle: 5, busy: 24 },
    lds: MemoryLatency { idle: 8, busy: 32 },
    vector_memory: MemoryLatency {
        idle: 80,
        busy: 240,
    },
};

const RDNA2: Latencies = Latencies { double: 22, ..RDNA };

/// The hardware itself waits for a vector instruction's SGPRs.
const CDNA2: Latencies = Latencies {
    vector_to_scalar: 1,
    comparison_slack: 0,
    ..CDNA
};

#[derive(Clone, Copy, Default)]
pub(super) struct Timing {
    pub latency: u16,
    /// How much longer than `latency` the result may well take.
    pub slack: u16,
    /// For how long it keeps the next matrix instruction from starting.
    pub matrix_slots: u16,
}

impl From<MemoryLatency> for Timing {
    fn from(memory: MemoryLatency) -> Self {
        Self {
            latency: memory.idle,
            slack: memory.busy - memory.idle,
            matrix_slots: 0,
        }
    }
}

impl Timing {
    pub(super) fn fixed(latency: u16) -> Self {
        Self {
            latency,
            ..Self::default()
        }
    }
}

impl Latencies {
    pub(super) fn of(subtarget: Subtarget) -> &'static Self {
        match subtarget.family() {
            Family::Gfx11 => &RDNA,
            Family::Gfx12 => &RDNA4,
            Family::Gfx942 | Family::Gfx950 => &CDNA,
            Family::Gfx10 => &RDNA2,
            Family::Gfx90a => &CDNA2,
        }
    }

    pub(super) fn of_move(&self, per_lane: bool) -> u16 {
        if per_lane { self.vector } else { self.scalar }
    }

    pub(super) fn timing(&self, opcode: Opcode, subtarget: Subtarget) -> Timing {
        let row = opcode.row();
        match (row.unit, row.kind, self.matrix_pipe) {
            (Unit::Control | Unit::ScalarAlu, ..) => Timing::fixed(self.scalar),
            (Unit::ScalarMemory, ..) => self.scalar_memory.into(),
            (Unit::Lds, ..) => self.lds.into(),
            (Unit::VectorMemory, ..) => self.vector_memory.into(),
            (_, Kind::Matrix(shape), Some(drain)) => {
                let passes = shape.on(subtarget).passes.into();
                Timing {
                    latency: passes + drain,
                    slack: 0,
                    matrix_slots: passes,
                }
            }
            (_, Kind::Compare(_) | Kind::Class, _) => Timing {
                slack: self.comparison_slack,
                ..Timing::fixed(self.of_vector_alu(opcode, subtarget))
            },
            _ => Timing::fixed(self.of_vector_alu(opcode, subtarget)),
        }
    }

    fn of_vector_alu(&self, opcode: Opcode, subtarget: Subtarget) -> u16 {
        use Opcode::*;
        let row = opcode.row();
        let (Some(result), Some(source)) = (row.defs().first(), row.sources().first()) else {
            return self.vector;
        };
        let is_unary = || {
            opcode
                .form(subtarget)
                .is_some_and(|form| form.format == Format::Vop1)
        };
        let latency = match opcode {
            _ if row.unit == Unit::Transcendental => self.transcendental,
            VMulLoU32 | VMulHiU32 | VMulHiI32 | VMadU64U32 | VMadI64I32 => self.multiply,
            VLshlrevB64 | VLshrrevB64 | VAshrrevI64 => self.wide_integer,
            VReadlaneB32 | VReadfirstlaneB32 | VAddCoU32 | VSubCoU32 => self.vector_to_scalar,
            _ if result.ty == ValueType::LaneMask => self.vector_to_scalar,
            _ if result.ty != source.ty && is_unary() => self.conversion,
            _ => self.vector,
        };
        if result.ty == ValueType::F64 || source.ty == ValueType::F64 {
            latency.max(self.double)
        } else {
            latency
        }
    }
}

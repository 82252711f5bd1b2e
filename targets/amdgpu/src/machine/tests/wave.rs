//! Just enough of a wave to run the random functions. A load's result arrives only when it is waited for.

use std::collections::{HashMap, VecDeque};

use warpwave_amdgpu_isa::{
    Counters, Inst, Kind, Opcode, Operand, Subtarget, Unit, WaitCounts, decode,
};

use crate::machine::Code;

const JUNK: u32 = 0xdead_beef;
const FUNCTION_BYTES: u32 = 1 << 24;

pub(super) fn address_of_function(index: usize) -> u32 {
    index as u32 * FUNCTION_BYTES
}

/// Results for some registers of some lanes.
type Writes = Vec<(Operand, usize, u32)>;

pub(super) struct Wave {
    subtarget: Subtarget,
    scalars: [u32; 128],
    /// VGPRs and then AGPRs.
    vectors: Vec<[u32; 64]>,
    scc: bool,
    address: u64,
    scratch: HashMap<(usize, u32), u32>,
    /// For VM and LGKM.
    in_flight: [VecDeque<Writes>; 2],
    observed: Vec<Vec<u32>>,
}

impl Wave {
    /// Runs the last of the functions, and returns what each lane stored to LDS.
    pub(super) fn run(
        subtarget: Subtarget,
        functions: &[Code],
        uniform_input: u32,
        inputs: &[u32],
    ) -> Vec<Vec<u32>> {
        let mut wave = Self {
            subtarget,
            scalars: [JUNK; 128],
            vectors: vec![[JUNK; 64]; 512],
            scc: false,
            address: address_of_function(functions.len() - 1).into(),
            scratch: HashMap::new(),
            in_flight: Default::default(),
            observed: vec![Vec::new(); inputs.len()],
        };
        wave.scalars[0] = uniform_input;
        wave.vectors[0][..inputs.len()].copy_from_slice(inputs);
        wave.write(Operand::EXEC, 0, 2, u64::MAX >> (64 - inputs.len()));
        for _ in 0..1_000_000 {
            let (function, offset) = (
                wave.address as u32 / FUNCTION_BYTES,
                wave.address as u32 % FUNCTION_BYTES,
            );
            let decoded = decode(
                &functions[function as usize].words[offset as usize / 4..],
                subtarget,
            )
            .unwrap();
            wave.address += 4 * decoded.dwords as u64;
            match decoded.inst.opcode.row().unit {
                _ if decoded.inst.opcode == Opcode::SEndpgm => return wave.observed,
                Unit::Control | Unit::ScalarAlu => wave.scalar(&decoded.inst),
                Unit::Lds | Unit::VectorMemory => wave.memory(&decoded.inst),
                _ => {
                    let writes: Writes = std::iter::once(decoded.inst)
                        .chain(decoded.partner)
                        .flat_map(|i| wave.vector(&i))
                        .collect();
                    wave.apply(writes);
                }
            }
        }
        panic!("the wave does not end");
    }

    fn dword(&mut self, register: Operand, lane: usize) -> &mut u32 {
        match register {
            Operand::Sgpr(number) => &mut self.scalars[number as usize],
            Operand::Vgpr(number) => &mut self.vectors[number as usize][lane],
            Operand::Agpr(number) => &mut self.vectors[256 + number as usize][lane],
            _ => panic!("{register:?} is not a register"),
        }
    }

    fn write(&mut self, register: Operand, lane: usize, dwords: u32, bits: u64) {
        (0..dwords).for_each(|index| {
            *self.dword(register.offset(index as u8), lane) = (bits >> (32 * index)) as u32
        });
    }

    fn apply(&mut self, writes: Writes) {
        writes
            .into_iter()
            .for_each(|(register, lane, bits)| *self.dword(register, lane) = bits);
    }

    fn read(&mut self, register: Operand, lane: usize, dwords: u32) -> u64 {
        (0..dwords)
            .map(|index| u64::from(*self.dword(register.offset(index as u8), lane)) << (32 * index))
            .sum()
    }

    fn sources(&mut self, inst: &Inst, lane: usize) -> [u64; 3] {
        std::array::from_fn(|index| {
            match (inst.sources[index], inst.opcode.row().sources().get(index)) {
                (Operand::None, _) | (_, None) => 0,
                (source, Some(spec)) => (source.constant_bits(spec.ty))
                    .unwrap_or_else(|| self.read(source, lane, spec.dwords(self.subtarget).min(2))),
            }
        })
    }

    fn mask(&mut self, register: Operand) -> u64 {
        self.read(register, 0, self.subtarget.lane_mask_dwords())
    }

    fn active_lanes(&mut self) -> Vec<usize> {
        let exec = self.mask(Operand::EXEC);
        (0..64).filter(|lane| exec >> lane & 1 != 0).collect()
    }

    fn scalar(&mut self, inst: &Inst) {
        use Opcode::*;
        let ([left, right, _], exec) = (self.sources(inst, 0), self.mask(Operand::EXEC));
        let taken = match inst.opcode {
            SBranch => true,
            SCbranchScc0 | SCbranchScc1 => self.scc == (inst.opcode == SCbranchScc1),
            SCbranchExecz | SCbranchExecnz => (exec == 0) == (inst.opcode == SCbranchExecz),
            SCbranchVccz | SCbranchVccnz => {
                (self.mask(Operand::VCC) == 0) == (inst.opcode == SCbranchVccz)
            }
            _ => false,
        };
        let mut set_exec = |bits: u64| {
            self.write(Operand::EXEC, 0, self.subtarget.lane_mask_dwords(), bits);
            exec
        };
        let result = match inst.opcode {
            SMovB32 | SMovB64 => left,
            SMovkI32 => inst.immediate as i16 as u64,
            SAndB32 | SAndB64 => left & right,
            SOrB32 | SOrB64 => left | right,
            SAndNot1B32 | SAndNot1B64 => left & !right,
            SAddU32 | SAddI32 => left + right,
            SAddcU32 => left + right + u64::from(self.scc),
            SAndSaveexecB32 | SAndSaveexecB64 => set_exec(exec & left),
            SOrSaveexecB32 | SOrSaveexecB64 => set_exec(exec | left),
            SAndNot0SaveexecB32 | SAndNot0SaveexecB64 => set_exec(exec & !left),
            SCmpLtU32 => (left < right).into(),
            SGetpcB64 => self.address,
            SSetpcB64 | SSwappcB64 => std::mem::replace(&mut self.address, left),
            SWaitcnt => {
                return self.wait(WaitCounts::from_immediate(inst.immediate, self.subtarget));
            }
            _ if inst.opcode.row().unit == Unit::Control => {
                return self.address = self
                    .address
                    .wrapping_add_signed(4 * i64::from(taken) * i64::from(inst.immediate as i16));
            }
            other => panic!("{other:?} is not modelled"),
        };
        if inst
            .opcode
            .row()
            .has(warpwave_amdgpu_isa::Flags::WRITES_SCC)
        {
            self.scc = if matches!(inst.opcode, SAddU32 | SAddcU32) {
                result >> 32 != 0
            } else {
                result != 0
            };
        }
        if inst.defs[0] != Operand::None {
            self.write(inst.defs[0], 0, inst.def_dwords(0, self.subtarget), result);
        }
    }

    fn wait(&mut self, counts: WaitCounts) {
        for (counter, count) in [counts.vm, counts.lgkm].into_iter().enumerate() {
            while self.in_flight[counter].len() > count.into() {
                let writes = self.in_flight[counter].pop_front().unwrap();
                self.apply(writes);
            }
        }
    }

    fn vector(&mut self, inst: &Inst) -> Writes {
        use Opcode::*;
        let (result, lanes) = (inst.defs[0], self.active_lanes());
        let [value, lane, _] = self.sources(inst, 0);
        match inst.opcode {
            VReadlaneB32 => return vec![(result, 0, *self.dword(inst.sources[0], lane as usize))],
            VReadfirstlaneB32 => return vec![(result, 0, *self.dword(inst.sources[0], lanes[0]))],
            VWritelaneB32 => return vec![(result, lane as usize, value as u32)],
            _ => {}
        }
        let (mut writes, mut mask) = (Writes::new(), 0);
        for lane in lanes {
            let [left, right, selector] = self.sources(inst, lane);
            let bits = match (inst.opcode, inst.opcode.row().kind) {
                (_, Kind::Compare(condition)) => {
                    mask |= u64::from(condition.holds(Some(left.cmp(&right)))) << lane;
                    continue;
                }
                (VMovB32 | VMovB64 | VAccvgprReadB32 | VAccvgprWriteB32 | VAccvgprMovB32, _) => {
                    left
                }
                (VSwapB32, _) => {
                    writes.push((inst.sources[0], lane, *self.dword(result, lane)));
                    left
                }
                (VAddNcU32, _) => left + right,
                (VXorB32, _) => left ^ right,
                (VAndB32, _) => left & right,
                (VLshlrevB64, _) => right << left,
                (VCndmaskB32, _) => [left, right][(selector >> lane & 1) as usize],
                (other, _) => panic!("{other:?} is not modelled"),
            };
            writes.extend(self.halves(inst, lane, bits));
        }
        if let Kind::Compare(_) = inst.opcode.row().kind {
            writes.extend(self.halves(inst, 0, mask));
        }
        writes
    }

    fn halves(&self, inst: &Inst, lane: usize, bits: u64) -> Writes {
        let half = |index: u32| {
            (
                inst.defs[0].offset(index as u8),
                lane,
                (bits >> (32 * index)) as u32,
            )
        };
        (0..inst.def_dwords(0, self.subtarget)).map(half).collect()
    }

    fn memory(&mut self, inst: &Inst) {
        let mut writes = Writes::new();
        for lane in self.active_lanes() {
            let [vector, scalar, _] = self.sources(inst, lane).map(|bits| bits as u32);
            let address = |dword: u32| (lane, vector + scalar + inst.immediate as u32 + 4 * dword);
            match (inst.opcode, inst.opcode.row().kind) {
                (Opcode::DsLoadB32, _) => writes.push((inst.defs[0], lane, !vector)),
                (Opcode::DsStoreB32, _) => self.observed[lane].push(vector),
                (_, Kind::Load(access)) => writes.extend((0..access.bytes() / 4).map(|dword| {
                    (
                        inst.defs[0].offset(dword as u8),
                        lane,
                        self.scratch.get(&address(dword)).copied().unwrap_or(JUNK),
                    )
                })),
                (_, Kind::Store(access)) => {
                    for dword in 0..access.bytes() / 4 {
                        let bits = *self.dword(inst.sources[2].offset(dword as u8), lane);
                        self.scratch.insert(address(dword), bits);
                    }
                }
                (other, _) => panic!("{other:?} is not modelled"),
            }
        }
        let counters = inst.counters(self.subtarget);
        if counters != Counters::VS {
            self.in_flight[usize::from(counters == Counters::LGKM)].push_back(writes);
        }
    }
}

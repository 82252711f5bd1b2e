//! What CDNA2 has and its successors dropped.

macro_rules! cdna2_rows { ($next:ident $($later:ident)*; $($earlier:tt)*) => { $next! { $($later)*; $($earlier)*
    [] = [], SIDE_EFFECTS => {
        BufferInvl2 "buffer_invl2" (Gfx90a Mubuf 41);
        BufferWbinvl1 "buffer_wbinvl1" (Gfx90a Mubuf 62);
        BufferWbinvl1Vol "buffer_wbinvl1_vol" (Gfx90a Mubuf 63);
    }
    [vgpr(F32)] = [any(F32), any(F32), any(F32)], COMMUTES => {
        VMadF32 "v_mad_f32" (Gfx90a Vop3 449);
        VMadLegacyF32 "v_mad_legacy_f32" (Gfx90a Vop3 448);
    }
    [vgpr(F32)] = [any(F32), any(F32), tied(vgpr(F32))], COMMUTES => {
        VMacF32 "v_mac_f32" (Gfx90a Vop2 22);
    }
    [vgpr(F32)] = [any(F32), literal(F32), vgpr(F32)], ONLY_SHORT => {
        VMadmkF32 "v_madmk_f32" (Gfx90a Vop2 23);
    }
    [vgpr(F32)] = [any(F32), vgpr(F32), literal(F32)], ONLY_SHORT | COMMUTES => {
        VMadakF32 "v_madak_f32" (Gfx90a Vop2 24);
    }
    // The rows of matrix products come last, and these begin them.
    [data(32)] = [data(1), data(1), accumulator(32, F32)], CROSS_LANE | EARLY_CLOBBER => {
        VMfmaF3232x32x2bf16 "v_mfma_f32_32x32x2bf16" (Gfx90a Mfma 104) matrix(32, 2, 2, 16, [Of::Bf16, Of::Bf16]);
    }
    [data(16)] = [data(1), data(1), accumulator(16, F32)], CROSS_LANE | EARLY_CLOBBER => {
        VMfmaF3216x16x2bf16 "v_mfma_f32_16x16x2bf16" (Gfx90a Mfma 105) matrix(16, 2, 4, 8, [Of::Bf16, Of::Bf16]);
        VMfmaF3232x32x4bf16 "v_mfma_f32_32x32x4bf16" (Gfx90a Mfma 108) matrix(32, 4, 1, 16, [Of::Bf16, Of::Bf16]);
    }
    [data(4)] = [data(1), data(1), accumulator(4, F32)], CROSS_LANE => {
        VMfmaF324x4x2bf16 "v_mfma_f32_4x4x2bf16" (Gfx90a Mfma 107) matrix(4, 2, 16, 2, [Of::Bf16, Of::Bf16]);
        VMfmaF3216x16x8bf16 "v_mfma_f32_16x16x8bf16" (Gfx90a Mfma 109) matrix(16, 8, 1, 8, [Of::Bf16, Of::Bf16]);
    }
    [data(16)] = [data(1), data(1), accumulator(16, I32)], CROSS_LANE | EARLY_CLOBBER => {
        VMfmaI3232x32x8i8 "v_mfma_i32_32x32x8i8" (Gfx90a Mfma 84) matrix(32, 8, 1, 16, [Of::I8, Of::I8]);
    }
    [data(4)] = [data(1), data(1), accumulator(4, I32)], CROSS_LANE => {
        VMfmaI3216x16x16i8 "v_mfma_i32_16x16x16i8" (Gfx90a Mfma 85) matrix(16, 16, 1, 8, [Of::I8, Of::I8]);
    }
}};}
pub(super) use cdna2_rows;

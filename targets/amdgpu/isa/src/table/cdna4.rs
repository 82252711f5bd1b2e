//! Loads into LDS, and what CDNA4 adds, but for matrix products.

macro_rules! cdna4_rows { ($next:ident $($later:ident)*; $($earlier:tt)*) => { $next! { $($later)*; $($earlier)*
    // A number from 256 up is that of the plain load, and 256 for the `lds` bit.
    [] = [vgpr(B64), optional(sgpr(B64))], READS_M0 => {
        GlobalLoadLdsU8 "global_load_lds_ubyte"
            (Gfx942 Global 38, Gfx90a Global 272 "global_load_ubyte", Gfx10 Global 264 "global_load_ubyte")
            LoadToLds(Access::U8);
        GlobalLoadLdsU16 "global_load_lds_ushort"
            (Gfx942 Global 40, Gfx90a Global 274 "global_load_ushort", Gfx10 Global 266 "global_load_ushort")
            LoadToLds(Access::U16);
        GlobalLoadLdsB32 "global_load_lds_dword"
            (Gfx942 Global 42, Gfx90a Global 276 "global_load_dword", Gfx10 Global 268 "global_load_dword")
            LoadToLds(Access::B32);
        GlobalLoadLdsB96 "global_load_lds_dwordx3" (Gfx950 Global 126) LoadToLds(Access::B96);
        GlobalLoadLdsB128 "global_load_lds_dwordx4" (Gfx950 Global 125) LoadToLds(Access::B128);
    }
    [] = [optional(vgpr(B32)), sgprs(4), BUFFER_OFFSET], READS_M0 => {
        BufferLoadLdsU8 "buffer_load_ubyte" (Gfx942 Mubuf 272, Gfx10 Mubuf 264) LoadToLds(Access::U8);
        BufferLoadLdsU16 "buffer_load_ushort" (Gfx942 Mubuf 274, Gfx10 Mubuf 266) LoadToLds(Access::U16);
        BufferLoadLdsB32 "buffer_load_dword" (Gfx942 Mubuf 276, Gfx10 Mubuf 268) LoadToLds(Access::B32);
        BufferLoadLdsB96 "buffer_load_dwordx3" (Gfx950 Mubuf 278) LoadToLds(Access::B96);
        BufferLoadLdsB128 "buffer_load_dwordx4" (Gfx950 Mubuf 279) LoadToLds(Access::B128);
    }
    [data(2)] = [vgpr(B32)], PLAIN => {
        DsReadB64TrB4 "ds_read_b64_tr_b4" (Gfx950 Ds 224) TransposingLoad(4);
        DsReadB64TrB8 "ds_read_b64_tr_b8" (Gfx950 Ds 226) TransposingLoad(8);
        DsReadB64TrB16 "ds_read_b64_tr_b16" (Gfx950 Ds 227) TransposingLoad(16);
    }
    [data(3)] = [vgpr(B32)], PLAIN => {
        DsReadB96TrB6 "ds_read_b96_tr_b6" (Gfx950 Ds 225) TransposingLoad(6);
    }
    [vgpr(B32)] = [vgpr(B32)], CROSS_LANE | ONLY_SHORT => {
        VPermlane16SwapB32 "v_permlane16_swap_b32" (Gfx950 Vop1 89);
        VPermlane32SwapB32 "v_permlane32_swap_b32" (Gfx950 Vop1 90);
    }
    [vgpr(B32)] = [any(B32)], PLAIN => {
        VPrngB32 "v_prng_b32" (Gfx950 Vop1 88);
    }
    [vgpr(F32)] = [any(Bf16)], PLAIN => {
        VCvtF32Bf16 "v_cvt_f32_bf16" (Gfx950 Vop1 91);
    }
    [vgpr(F32)] = [any(V2Bf16), any(V2Bf16), tied(vgpr(F32))], DOT | ONLY_SHORT => {
        VDot2cF32Bf16 "v_dot2c_f32_bf16" (Gfx950 Vop2 22);
    }
    [vgpr(B16)] = [any(B16), any(B16), any(B16)], TRUTH_TABLE => {
        VBitop3B16 "v_bitop3_b16" (Gfx950 Vop3 563);
    }
    [vgpr(B32)] = [any(B32), any(B32), any(B32)], TRUTH_TABLE => {
        VBitop3B32 "v_bitop3_b32" (Gfx950 Vop3 564);
    }
    [vgpr(B16)] = [any(I32), any(I32), any(B32)], PLAIN => {
        VAshrPkI8I32 "v_ashr_pk_i8_i32" (Gfx950 Vop3 613);
        VAshrPkU8I32 "v_ashr_pk_u8_i32" (Gfx950 Vop3 614);
    }
    [vgpr(V2F16)] = [any(F32), any(F32)], PLAIN => {
        VCvtPkF16F32 "v_cvt_pk_f16_f32" (Gfx950 Vop3 615);
    }
    [vgpr(V2Bf16)] = [any(F32), any(F32)], PLAIN => {
        VCvtPkBf16F32 "v_cvt_pk_bf16_f32" (Gfx950 Vop3 616);
    }
    [vgpr(V2F16)] = [any(V2F16), any(V2F16), any(V2F16)], COMMUTES => {
        VPkMinimum3F16 "v_pk_minimum3_f16" (Gfx950 Vop3p 27);
        VPkMaximum3F16 "v_pk_maximum3_f16" (Gfx950 Vop3p 28);
    }
    [vgpr(B32)] = [any(F32), any(F32), any(F32), tied(vgpr(B32))], PLAIN => {
        VCvtScalef32PkFp8F32 "v_cvt_scalef32_pk_fp8_f32" (Gfx950 Vop3 565) scaled(2, Of::F32, Of::Fp8);
        VCvtScalef32PkBf8F32 "v_cvt_scalef32_pk_bf8_f32" (Gfx950 Vop3 566) scaled(2, Of::F32, Of::Bf8);
        VCvtScalef32PkFp4F32 "v_cvt_scalef32_pk_fp4_f32" (Gfx950 Vop3 573) scaled(2, Of::F32, Of::Fp4);
    }
    [vgpr(B64)] = [any(B32), any(F32)], PLAIN => {
        VCvtScalef32PkF32Fp8 "v_cvt_scalef32_pk_f32_fp8" (Gfx950 Vop3 569) scaled(2, Of::Fp8, Of::F32);
        VCvtScalef32PkF32Bf8 "v_cvt_scalef32_pk_f32_bf8" (Gfx950 Vop3 570) scaled(2, Of::Bf8, Of::F32);
        VCvtScalef32PkF32Fp4 "v_cvt_scalef32_pk_f32_fp4" (Gfx950 Vop3 575) scaled(2, Of::Fp4, Of::F32);
    }
    [vgpr(B32)] = [any(B32), any(F32)], PLAIN => {
        VCvtScalef32F32Fp8 "v_cvt_scalef32_f32_fp8" (Gfx950 Vop3 571) scaled(1, Of::Fp8, Of::F32);
        VCvtScalef32F32Bf8 "v_cvt_scalef32_f32_bf8" (Gfx950 Vop3 572) scaled(1, Of::Bf8, Of::F32);
        VCvtScalef32PkF16Fp8 "v_cvt_scalef32_pk_f16_fp8" (Gfx950 Vop3 584) scaled(2, Of::Fp8, Of::F16);
        VCvtScalef32PkF16Bf8 "v_cvt_scalef32_pk_f16_bf8" (Gfx950 Vop3 585) scaled(2, Of::Bf8, Of::F16);
        VCvtScalef32PkF16Fp4 "v_cvt_scalef32_pk_f16_fp4" (Gfx950 Vop3 592) scaled(2, Of::Fp4, Of::F16);
        VCvtScalef32PkBf16Fp4 "v_cvt_scalef32_pk_bf16_fp4" (Gfx950 Vop3 593) scaled(2, Of::Fp4, Of::Bf16);
        VCvtScalef32PkBf16Fp8 "v_cvt_scalef32_pk_bf16_fp8" (Gfx950 Vop3 617) scaled(2, Of::Fp8, Of::Bf16);
        VCvtScalef32PkBf16Bf8 "v_cvt_scalef32_pk_bf16_bf8" (Gfx950 Vop3 618) scaled(2, Of::Bf8, Of::Bf16);
    }
    [vgpr(B32)] = [any(B32), any(F32), tied(vgpr(B32))], PLAIN => {
        VCvtScalef32PkFp8F16 "v_cvt_scalef32_pk_fp8_f16" (Gfx950 Vop3 576) scaled(2, Of::F16, Of::Fp8);
        VCvtScalef32PkBf8F16 "v_cvt_scalef32_pk_bf8_f16" (Gfx950 Vop3 577) scaled(2, Of::F16, Of::Bf8);
        VCvtScalef32PkFp8Bf16 "v_cvt_scalef32_pk_fp8_bf16" (Gfx950 Vop3 580) scaled(2, Of::Bf16, Of::Fp8);
        VCvtScalef32PkBf8Bf16 "v_cvt_scalef32_pk_bf8_bf16" (Gfx950 Vop3 581) scaled(2, Of::Bf16, Of::Bf8);
        VCvtScalef32F16Fp8 "v_cvt_scalef32_f16_fp8" (Gfx950 Vop3 586) scaled(1, Of::Fp8, Of::F16);
        VCvtScalef32F16Bf8 "v_cvt_scalef32_f16_bf8" (Gfx950 Vop3 587) scaled(1, Of::Bf8, Of::F16);
        VCvtScalef32PkFp4F16 "v_cvt_scalef32_pk_fp4_f16" (Gfx950 Vop3 588) scaled(2, Of::F16, Of::Fp4);
        VCvtScalef32PkFp4Bf16 "v_cvt_scalef32_pk_fp4_bf16" (Gfx950 Vop3 589) scaled(2, Of::Bf16, Of::Fp4);
    }
    [vgprs(6)] = [vgprs(16), vgprs(16), any(F32)], EARLY_CLOBBER => {
        VCvtScalef322xpk16Fp6F32 "v_cvt_scalef32_2xpk16_fp6_f32" (Gfx950 Vop3 594) scaled(32, Of::F32, Of::Fp6);
        VCvtScalef322xpk16Bf6F32 "v_cvt_scalef32_2xpk16_bf6_f32" (Gfx950 Vop3 595) scaled(32, Of::F32, Of::Bf6);
    }
    [vgprs(32)] = [vgprs(6), any(F32)], EARLY_CLOBBER => {
        VCvtScalef32Pk32F32Fp6 "v_cvt_scalef32_pk32_f32_fp6" (Gfx950 Vop3 598) scaled(32, Of::Fp6, Of::F32);
        VCvtScalef32Pk32F32Bf6 "v_cvt_scalef32_pk32_f32_bf6" (Gfx950 Vop3 599) scaled(32, Of::Bf6, Of::F32);
    }
    [vgprs(6)] = [vgprs(16), any(F32)], EARLY_CLOBBER => {
        VCvtScalef32Pk32Fp6F16 "v_cvt_scalef32_pk32_fp6_f16" (Gfx950 Vop3 600) scaled(32, Of::F16, Of::Fp6);
        VCvtScalef32Pk32Fp6Bf16 "v_cvt_scalef32_pk32_fp6_bf16" (Gfx950 Vop3 601) scaled(32, Of::Bf16, Of::Fp6);
        VCvtScalef32Pk32Bf6F16 "v_cvt_scalef32_pk32_bf6_f16" (Gfx950 Vop3 602) scaled(32, Of::F16, Of::Bf6);
        VCvtScalef32Pk32Bf6Bf16 "v_cvt_scalef32_pk32_bf6_bf16" (Gfx950 Vop3 603) scaled(32, Of::Bf16, Of::Bf6);
    }
    [vgprs(16)] = [vgprs(6), any(F32)], EARLY_CLOBBER => {
        VCvtScalef32Pk32F16Fp6 "v_cvt_scalef32_pk32_f16_fp6" (Gfx950 Vop3 608) scaled(32, Of::Fp6, Of::F16);
        VCvtScalef32Pk32Bf16Fp6 "v_cvt_scalef32_pk32_bf16_fp6" (Gfx950 Vop3 609) scaled(32, Of::Fp6, Of::Bf16);
        VCvtScalef32Pk32F16Bf6 "v_cvt_scalef32_pk32_f16_bf6" (Gfx950 Vop3 610) scaled(32, Of::Bf6, Of::F16);
        VCvtScalef32Pk32Bf16Bf6 "v_cvt_scalef32_pk32_bf16_bf6" (Gfx950 Vop3 611) scaled(32, Of::Bf6, Of::Bf16);
    }
}};}
pub(super) use cdna4_rows;

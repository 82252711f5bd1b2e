//! Matrix multiplications.

macro_rules! matrix_rows { ($next:ident $($later:ident)*; $($earlier:tt)*) => { $next! { $($later)*; $($earlier)*
    [vgprs(8)] = [vgprs(8), vgprs(8), accumulator(8, F32)], CROSS_LANE | EARLY_CLOBBER => {
        VWmmaF3216x16x16F16 "v_wmma_f32_16x16x16_f16" (Gfx11 Vop3p 64; not Gfx12, Gfx10)
            matrix(16, 16, 1, 8, [Of::F16, Of::F16]);
        VWmmaF3216x16x16Bf16 "v_wmma_f32_16x16x16_bf16" (Gfx11 Vop3p 65; not Gfx12, Gfx10)
            matrix(16, 16, 1, 8, [Of::Bf16, Of::Bf16]);
    }
    [vgprs(8)] = [vgprs(8), vgprs(8), accumulator(8, V2F16)], CROSS_LANE | EARLY_CLOBBER => {
        VWmmaF1616x16x16F16 "v_wmma_f16_16x16x16_f16" (Gfx11 Vop3p 66; not Gfx12, Gfx10)
            matrix(16, 16, 1, 8, [Of::F16, Of::F16]);
    }
    [vgprs(8)] = [vgprs(8), vgprs(8), accumulator(8, V2Bf16)], CROSS_LANE | EARLY_CLOBBER => {
        VWmmaBf1616x16x16Bf16 "v_wmma_bf16_16x16x16_bf16" (Gfx11 Vop3p 67; not Gfx12, Gfx10)
            matrix(16, 16, 1, 8, [Of::Bf16, Of::Bf16]);
    }
    [vgprs(8)] = [vgprs(4), vgprs(4), accumulator(8, I32)], CROSS_LANE | EARLY_CLOBBER => {
        VWmmaI3216x16x16Iu8 "v_wmma_i32_16x16x16_iu8" (Gfx11 Vop3p 68; not Gfx12, Gfx10)
            matrix(16, 16, 1, 8, [Of::I8, Of::I8]);
    }
    [vgprs(8)] = [vgprs(2), vgprs(2), accumulator(8, I32)], CROSS_LANE | EARLY_CLOBBER => {
        VWmmaI3216x16x16Iu4 "v_wmma_i32_16x16x16_iu4" (Gfx11 Vop3p 69; not Gfx12, Gfx10)
            matrix(16, 16, 1, 8, [Of::I4, Of::I4]);
    }
    [vgprs(8)] = [vgprs(4), vgprs(4), accumulator(8, F32)], CROSS_LANE | EARLY_CLOBBER => {
        VWmmaF3216x16x16F16Rdna4 "v_wmma_f32_16x16x16_f16" (Gfx12 Vop3p 64)
            matrix(16, 16, 1, 8, [Of::F16, Of::F16]);
        VWmmaF3216x16x16Bf16Rdna4 "v_wmma_f32_16x16x16_bf16" (Gfx12 Vop3p 65)
            matrix(16, 16, 1, 8, [Of::Bf16, Of::Bf16]);
    }
    [vgprs(4)] = [vgprs(4), vgprs(4), accumulator(4, V2F16)], CROSS_LANE | EARLY_CLOBBER => {
        VWmmaF1616x16x16F16Rdna4 "v_wmma_f16_16x16x16_f16" (Gfx12 Vop3p 66)
            matrix(16, 16, 1, 8, [Of::F16, Of::F16]);
    }
    [vgprs(4)] = [vgprs(4), vgprs(4), accumulator(4, V2Bf16)], CROSS_LANE | EARLY_CLOBBER => {
        VWmmaBf1616x16x16Bf16Rdna4 "v_wmma_bf16_16x16x16_bf16" (Gfx12 Vop3p 67)
            matrix(16, 16, 1, 8, [Of::Bf16, Of::Bf16]);
    }
    [vgprs(8)] = [vgprs(2), vgprs(2), accumulator(8, I32)], CROSS_LANE | EARLY_CLOBBER => {
        VWmmaI3216x16x16Iu8Rdna4 "v_wmma_i32_16x16x16_iu8" (Gfx12 Vop3p 68)
            matrix(16, 16, 1, 8, [Of::I8, Of::I8]);
        VWmmaI3216x16x32Iu4 "v_wmma_i32_16x16x32_iu4" (Gfx12 Vop3p 74)
            matrix(16, 32, 1, 8, [Of::I4, Of::I4]);
    }
    [vgprs(8)] = [vgprs(1), vgprs(1), accumulator(8, I32)], CROSS_LANE | EARLY_CLOBBER => {
        VWmmaI3216x16x16Iu4Rdna4 "v_wmma_i32_16x16x16_iu4" (Gfx12 Vop3p 69)
            matrix(16, 16, 1, 8, [Of::I4, Of::I4]);
    }
    [vgprs(8)] = [vgprs(2), vgprs(2), accumulator(8, F32)], CROSS_LANE | EARLY_CLOBBER => {
        VWmmaF3216x16x16Fp8Fp8 "v_wmma_f32_16x16x16_fp8_fp8" (Gfx12 Vop3p 70)
            matrix(16, 16, 1, 8, [Of::Fp8, Of::Fp8]);
        VWmmaF3216x16x16Fp8Bf8 "v_wmma_f32_16x16x16_fp8_bf8" (Gfx12 Vop3p 71)
            matrix(16, 16, 1, 8, [Of::Fp8, Of::Bf8]);
        VWmmaF3216x16x16Bf8Fp8 "v_wmma_f32_16x16x16_bf8_fp8" (Gfx12 Vop3p 72)
            matrix(16, 16, 1, 8, [Of::Bf8, Of::Fp8]);
        VWmmaF3216x16x16Bf8Bf8 "v_wmma_f32_16x16x16_bf8_bf8" (Gfx12 Vop3p 73)
            matrix(16, 16, 1, 8, [Of::Bf8, Of::Bf8]);
    }
    [data(4)] = [data(2), data(2), accumulator(4, F32)], CROSS_LANE => {
        VMfmaF3216x16x8Xf32 "v_mfma_f32_16x16x8_xf32" [XF32] (Gfx942 Mfma 62) matrix(16, 8, 1, 4, [Of::Xf32, Of::Xf32]);
        VMfmaF324x4x416bF16 "v_mfma_f32_4x4x4_16b_f16" (Gfx942 Mfma 74, Gfx90a Mfma 74 "v_mfma_f32_4x4x4f16")
            matrix(4, 4, 16, 2, [Of::F16, Of::F16]);
        VMfmaF3216x16x16F16 "v_mfma_f32_16x16x16_f16" (Gfx942 Mfma 77, Gfx90a Mfma 77 "v_mfma_f32_16x16x16f16")
            matrix(16, 16, 1, 4, [Of::F16, Of::F16]);
        VMfmaF324x4x416bBf16 "v_mfma_f32_4x4x4_16b_bf16" (Gfx942 Mfma 95, Gfx90a Mfma 101 "v_mfma_f32_4x4x4bf16_1k")
            matrix(4, 4, 16, 2, [Of::Bf16, Of::Bf16]);
        VMfmaF3216x16x16Bf16 "v_mfma_f32_16x16x16_bf16" (Gfx942 Mfma 97, Gfx90a Mfma 103 "v_mfma_f32_16x16x16bf16_1k")
            matrix(16, 16, 1, 4, [Of::Bf16, Of::Bf16]);
        VMfmaF3216x16x32Bf8Bf8 "v_mfma_f32_16x16x32_bf8_bf8" [FLOAT8]
            (Gfx942 Mfma 112) matrix(16, 32, 1, 4, [Of::Bf8, Of::Bf8]);
        VMfmaF3216x16x32Bf8Fp8 "v_mfma_f32_16x16x32_bf8_fp8" [FLOAT8]
            (Gfx942 Mfma 113) matrix(16, 32, 1, 4, [Of::Bf8, Of::Fp8]);
        VMfmaF3216x16x32Fp8Bf8 "v_mfma_f32_16x16x32_fp8_bf8" [FLOAT8]
            (Gfx942 Mfma 114) matrix(16, 32, 1, 4, [Of::Fp8, Of::Bf8]);
        VMfmaF3216x16x32Fp8Fp8 "v_mfma_f32_16x16x32_fp8_fp8" [FLOAT8]
            (Gfx942 Mfma 115) matrix(16, 32, 1, 4, [Of::Fp8, Of::Fp8]);
    }
    [data(16)] = [data(2), data(2), accumulator(16, F32)], CROSS_LANE | EARLY_CLOBBER => {
        VMfmaF3232x32x4Xf32 "v_mfma_f32_32x32x4_xf32" [XF32] (Gfx942 Mfma 63) matrix(32, 4, 1, 8, [Of::Xf32, Of::Xf32]);
        VMfmaF3216x16x44bF16 "v_mfma_f32_16x16x4_4b_f16" (Gfx942 Mfma 73, Gfx90a Mfma 73 "v_mfma_f32_16x16x4f16")
            matrix(16, 4, 4, 8, [Of::F16, Of::F16]);
        VMfmaF3232x32x8F16 "v_mfma_f32_32x32x8_f16" (Gfx942 Mfma 76, Gfx90a Mfma 76 "v_mfma_f32_32x32x8f16")
            matrix(32, 8, 1, 8, [Of::F16, Of::F16]);
        VMfmaF3216x16x44bBf16 "v_mfma_f32_16x16x4_4b_bf16" (Gfx942 Mfma 94, Gfx90a Mfma 100 "v_mfma_f32_16x16x4bf16_1k")
            matrix(16, 4, 4, 8, [Of::Bf16, Of::Bf16]);
        VMfmaF3232x32x8Bf16 "v_mfma_f32_32x32x8_bf16" (Gfx942 Mfma 96, Gfx90a Mfma 102 "v_mfma_f32_32x32x8bf16_1k")
            matrix(32, 8, 1, 8, [Of::Bf16, Of::Bf16]);
        VMfmaF3232x32x16Bf8Bf8 "v_mfma_f32_32x32x16_bf8_bf8" [FLOAT8]
            (Gfx942 Mfma 116) matrix(32, 16, 1, 8, [Of::Bf8, Of::Bf8]);
        VMfmaF3232x32x16Bf8Fp8 "v_mfma_f32_32x32x16_bf8_fp8" [FLOAT8]
            (Gfx942 Mfma 117) matrix(32, 16, 1, 8, [Of::Bf8, Of::Fp8]);
        VMfmaF3232x32x16Fp8Bf8 "v_mfma_f32_32x32x16_fp8_bf8" [FLOAT8]
            (Gfx942 Mfma 118) matrix(32, 16, 1, 8, [Of::Fp8, Of::Bf8]);
        VMfmaF3232x32x16Fp8Fp8 "v_mfma_f32_32x32x16_fp8_fp8" [FLOAT8]
            (Gfx942 Mfma 119) matrix(32, 16, 1, 8, [Of::Fp8, Of::Fp8]);
    }
    [data(32)] = [data(1), data(1), accumulator(32, F32)], CROSS_LANE | EARLY_CLOBBER => {
        VMfmaF3232x32x12bF32 "v_mfma_f32_32x32x1_2b_f32" (Gfx942 Mfma 64, Gfx90a Mfma 64 "v_mfma_f32_32x32x1f32")
            matrix(32, 1, 2, 16, [Of::F32, Of::F32]);
    }
    [data(16)] = [data(1), data(1), accumulator(16, F32)], CROSS_LANE | EARLY_CLOBBER => {
        VMfmaF3216x16x14bF32 "v_mfma_f32_16x16x1_4b_f32" (Gfx942 Mfma 65, Gfx90a Mfma 65 "v_mfma_f32_16x16x1f32")
            matrix(16, 1, 4, 8, [Of::F32, Of::F32]);
        VMfmaF3232x32x2F32 "v_mfma_f32_32x32x2_f32" (Gfx942 Mfma 68, Gfx90a Mfma 68 "v_mfma_f32_32x32x2f32")
            matrix(32, 2, 1, 16, [Of::F32, Of::F32]);
    }
    [data(4)] = [data(1), data(1), accumulator(4, F32)], CROSS_LANE => {
        VMfmaF324x4x116bF32 "v_mfma_f32_4x4x1_16b_f32" (Gfx942 Mfma 66, Gfx90a Mfma 66 "v_mfma_f32_4x4x1f32")
            matrix(4, 1, 16, 2, [Of::F32, Of::F32]);
        VMfmaF3216x16x4F32 "v_mfma_f32_16x16x4_f32" (Gfx942 Mfma 69, Gfx90a Mfma 69 "v_mfma_f32_16x16x4f32")
            matrix(16, 4, 1, 8, [Of::F32, Of::F32]);
    }
    [data(32)] = [data(2), data(2), accumulator(32, F32)], CROSS_LANE | EARLY_CLOBBER => {
        VMfmaF3232x32x42bF16 "v_mfma_f32_32x32x4_2b_f16" (Gfx942 Mfma 72, Gfx90a Mfma 72 "v_mfma_f32_32x32x4f16")
            matrix(32, 4, 2, 16, [Of::F16, Of::F16]);
        VMfmaF3232x32x42bBf16 "v_mfma_f32_32x32x4_2b_bf16" (Gfx942 Mfma 93, Gfx90a Mfma 99 "v_mfma_f32_32x32x4bf16_1k")
            matrix(32, 4, 2, 16, [Of::Bf16, Of::Bf16]);
    }
    [data(32)] = [data(1), data(1), accumulator(32, I32)], CROSS_LANE | EARLY_CLOBBER => {
        VMfmaI3232x32x42bI8 "v_mfma_i32_32x32x4_2b_i8" (Gfx942 Mfma 80, Gfx90a Mfma 80 "v_mfma_i32_32x32x4i8")
            matrix(32, 4, 2, 16, [Of::I8, Of::I8]);
    }
    [data(16)] = [data(1), data(1), accumulator(16, I32)], CROSS_LANE | EARLY_CLOBBER => {
        VMfmaI3216x16x44bI8 "v_mfma_i32_16x16x4_4b_i8" (Gfx942 Mfma 81, Gfx90a Mfma 81 "v_mfma_i32_16x16x4i8")
            matrix(16, 4, 4, 8, [Of::I8, Of::I8]);
    }
    [data(4)] = [data(1), data(1), accumulator(4, I32)], CROSS_LANE => {
        VMfmaI324x4x416bI8 "v_mfma_i32_4x4x4_16b_i8" (Gfx942 Mfma 82, Gfx90a Mfma 82 "v_mfma_i32_4x4x4i8")
            matrix(4, 4, 16, 2, [Of::I8, Of::I8]);
    }
    [data(16)] = [data(2), data(2), accumulator(16, I32)], CROSS_LANE | EARLY_CLOBBER => {
        VMfmaI3232x32x16I8 "v_mfma_i32_32x32x16_i8" (Gfx942 Mfma 86; not Gfx90a) matrix(32, 16, 1, 8, [Of::I8, Of::I8]);
    }
    [data(4)] = [data(2), data(2), accumulator(4, I32)], CROSS_LANE => {
        VMfmaI3216x16x32I8 "v_mfma_i32_16x16x32_i8" (Gfx942 Mfma 87; not Gfx90a) matrix(16, 32, 1, 4, [Of::I8, Of::I8]);
    }
    [data(4)] = [data(2), data(4), vgpr(B32), tied(data(4))], CROSS_LANE => {
        VSmfmacF3216x16x32F16 "v_smfmac_f32_16x16x32_f16" (Gfx942 Mfma 98; not Gfx90a)
            matrix(16, 32, 1, 4, [Of::F16, Of::F16]);
        VSmfmacF3216x16x32Bf16 "v_smfmac_f32_16x16x32_bf16" (Gfx942 Mfma 102; not Gfx90a)
            matrix(16, 32, 1, 4, [Of::Bf16, Of::Bf16]);
        VSmfmacI3216x16x64I8 "v_smfmac_i32_16x16x64_i8" (Gfx942 Mfma 106; not Gfx90a)
            matrix(16, 64, 1, 4, [Of::I8, Of::I8]);
        VSmfmacF3216x16x64Bf8Bf8 "v_smfmac_f32_16x16x64_bf8_bf8" [FLOAT8]
            (Gfx942 Mfma 120) matrix(16, 64, 1, 4, [Of::Bf8, Of::Bf8]);
        VSmfmacF3216x16x64Bf8Fp8 "v_smfmac_f32_16x16x64_bf8_fp8" [FLOAT8]
            (Gfx942 Mfma 121) matrix(16, 64, 1, 4, [Of::Bf8, Of::Fp8]);
        VSmfmacF3216x16x64Fp8Bf8 "v_smfmac_f32_16x16x64_fp8_bf8" [FLOAT8]
            (Gfx942 Mfma 122) matrix(16, 64, 1, 4, [Of::Fp8, Of::Bf8]);
        VSmfmacF3216x16x64Fp8Fp8 "v_smfmac_f32_16x16x64_fp8_fp8" [FLOAT8]
            (Gfx942 Mfma 123) matrix(16, 64, 1, 4, [Of::Fp8, Of::Fp8]);
    }
    [data(16)] = [data(2), data(4), vgpr(B32), tied(data(16))], CROSS_LANE => {
        VSmfmacF3232x32x16F16 "v_smfmac_f32_32x32x16_f16" (Gfx942 Mfma 100; not Gfx90a)
            matrix(32, 16, 1, 8, [Of::F16, Of::F16]);
        VSmfmacF3232x32x16Bf16 "v_smfmac_f32_32x32x16_bf16" (Gfx942 Mfma 104; not Gfx90a)
            matrix(32, 16, 1, 8, [Of::Bf16, Of::Bf16]);
        VSmfmacI3232x32x32I8 "v_smfmac_i32_32x32x32_i8" (Gfx942 Mfma 108; not Gfx90a)
            matrix(32, 32, 1, 8, [Of::I8, Of::I8]);
        VSmfmacF3232x32x32Bf8Bf8 "v_smfmac_f32_32x32x32_bf8_bf8" [FLOAT8]
            (Gfx942 Mfma 124) matrix(32, 32, 1, 8, [Of::Bf8, Of::Bf8]);
        VSmfmacF3232x32x32Bf8Fp8 "v_smfmac_f32_32x32x32_bf8_fp8" [FLOAT8]
            (Gfx942 Mfma 125) matrix(32, 32, 1, 8, [Of::Bf8, Of::Fp8]);
        VSmfmacF3232x32x32Fp8Bf8 "v_smfmac_f32_32x32x32_fp8_bf8" [FLOAT8]
            (Gfx942 Mfma 126) matrix(32, 32, 1, 8, [Of::Fp8, Of::Bf8]);
        VSmfmacF3232x32x32Fp8Fp8 "v_smfmac_f32_32x32x32_fp8_fp8" [FLOAT8]
            (Gfx942 Mfma 127) matrix(32, 32, 1, 8, [Of::Fp8, Of::Fp8]);
    }
    [data(8)] = [data(2), data(2), accumulator(8, F64)], CROSS_LANE | EARLY_CLOBBER => {
        VMfmaF6416x16x4F64 "v_mfma_f64_16x16x4_f64" (Gfx942 Mfma 110, Gfx90a Mfma 110 "v_mfma_f64_16x16x4f64")
            matrix(16, 4, 1, 8, [Of::F64, Of::F64]);
    }
    [data(2)] = [data(2), data(2), accumulator(2, F64)], CROSS_LANE => {
        VMfmaF644x4x44bF64 "v_mfma_f64_4x4x4_4b_f64" (Gfx942 Mfma 111, Gfx90a Mfma 111 "v_mfma_f64_4x4x4f64")
            matrix(4, 4, 4, 4, [Of::F64, Of::F64]);
    }
    [data(4)] = [data(8), data(8), accumulator(4, F32)], CROSS_LANE | CHOSEN_FACTORS => {
        VMfmaF3216x16x128F8f6f4 "v_mfma_f32_16x16x128_f8f6f4" (Gfx950 Mfma 45)
            matrix(16, 128, 1, 8, [Of::Fp8, Of::Fp8]);
    }
    [data(4)] = [data(8), data(8), accumulator(4, F32), SCALES, SCALES], CROSS_LANE | CHOSEN_FACTORS => {
        VMfmaScaleF3216x16x128F8f6f4 "v_mfma_scale_f32_16x16x128_f8f6f4" (Gfx950 ScaledMfma 45)
            matrix(16, 128, 1, 8, [Of::Fp8, Of::Fp8]);
    }
    [data(16)] = [data(8), data(8), accumulator(16, F32)], CROSS_LANE | EARLY_CLOBBER | CHOSEN_FACTORS => {
        VMfmaF3232x32x64F8f6f4 "v_mfma_f32_32x32x64_f8f6f4" (Gfx950 Mfma 46) matrix(32, 64, 1, 16, [Of::Fp8, Of::Fp8]);
    }
    [data(16)] = [data(8), data(8), accumulator(16, F32), SCALES, SCALES], CROSS_LANE | EARLY_CLOBBER | CHOSEN_FACTORS => {
        VMfmaScaleF3232x32x64F8f6f4 "v_mfma_scale_f32_32x32x64_f8f6f4" (Gfx950 ScaledMfma 46)
            matrix(32, 64, 1, 16, [Of::Fp8, Of::Fp8]);
    }
    [data(4)] = [data(4), data(4), accumulator(4, F32)], CROSS_LANE => {
        VMfmaF3216x16x32Bf16 "v_mfma_f32_16x16x32_bf16" (Gfx950 Mfma 53) matrix(16, 32, 1, 4, [Of::Bf16, Of::Bf16]);
        VMfmaF3216x16x32F16 "v_mfma_f32_16x16x32_f16" (Gfx950 Mfma 84) matrix(16, 32, 1, 4, [Of::F16, Of::F16]);
    }
    [data(4)] = [data(4), data(4), accumulator(4, I32)], CROSS_LANE => {
        VMfmaI3216x16x64I8 "v_mfma_i32_16x16x64_i8" (Gfx950 Mfma 54) matrix(16, 64, 1, 4, [Of::I8, Of::I8]);
    }
    [data(16)] = [data(4), data(4), accumulator(16, F32)], CROSS_LANE | EARLY_CLOBBER => {
        VMfmaF3232x32x16Bf16 "v_mfma_f32_32x32x16_bf16" (Gfx950 Mfma 55) matrix(32, 16, 1, 8, [Of::Bf16, Of::Bf16]);
        VMfmaF3232x32x16F16 "v_mfma_f32_32x32x16_f16" (Gfx950 Mfma 85) matrix(32, 16, 1, 8, [Of::F16, Of::F16]);
    }
    [data(16)] = [data(4), data(4), accumulator(16, I32)], CROSS_LANE | EARLY_CLOBBER => {
        VMfmaI3232x32x32I8 "v_mfma_i32_32x32x32_i8" (Gfx950 Mfma 56) matrix(32, 32, 1, 8, [Of::I8, Of::I8]);
    }
    [data(4)] = [data(4), data(8), vgpr(B32), tied(data(4))], CROSS_LANE => {
        VSmfmacF3216x16x64Bf16 "v_smfmac_f32_16x16x64_bf16" (Gfx950 Mfma 57) matrix(16, 64, 1, 4, [Of::Bf16, Of::Bf16]);
        VSmfmacI3216x16x128I8 "v_smfmac_i32_16x16x128_i8" (Gfx950 Mfma 58) matrix(16, 128, 1, 4, [Of::I8, Of::I8]);
        VSmfmacF3216x16x128Bf8Bf8 "v_smfmac_f32_16x16x128_bf8_bf8" (Gfx950 Mfma 59)
            matrix(16, 128, 1, 4, [Of::Bf8, Of::Bf8]);
        VSmfmacF3216x16x128Bf8Fp8 "v_smfmac_f32_16x16x128_bf8_fp8" (Gfx950 Mfma 60)
            matrix(16, 128, 1, 4, [Of::Bf8, Of::Fp8]);
        VSmfmacF3216x16x128Fp8Bf8 "v_smfmac_f32_16x16x128_fp8_bf8" (Gfx950 Mfma 61)
            matrix(16, 128, 1, 4, [Of::Fp8, Of::Bf8]);
        VSmfmacF3216x16x128Fp8Fp8 "v_smfmac_f32_16x16x128_fp8_fp8" (Gfx950 Mfma 67)
            matrix(16, 128, 1, 4, [Of::Fp8, Of::Fp8]);
        VSmfmacF3216x16x64F16 "v_smfmac_f32_16x16x64_f16" (Gfx950 Mfma 90) matrix(16, 64, 1, 4, [Of::F16, Of::F16]);
    }
    [data(16)] = [data(4), data(8), vgpr(B32), tied(data(16))], CROSS_LANE => {
        VSmfmacF3232x32x32Bf16 "v_smfmac_f32_32x32x32_bf16" (Gfx950 Mfma 70) matrix(32, 32, 1, 8, [Of::Bf16, Of::Bf16]);
        VSmfmacI3232x32x64I8 "v_smfmac_i32_32x32x64_i8" (Gfx950 Mfma 71) matrix(32, 64, 1, 8, [Of::I8, Of::I8]);
        VSmfmacF3232x32x64Bf8Bf8 "v_smfmac_f32_32x32x64_bf8_bf8" (Gfx950 Mfma 75)
            matrix(32, 64, 1, 8, [Of::Bf8, Of::Bf8]);
        VSmfmacF3232x32x64Bf8Fp8 "v_smfmac_f32_32x32x64_bf8_fp8" (Gfx950 Mfma 78)
            matrix(32, 64, 1, 8, [Of::Bf8, Of::Fp8]);
        VSmfmacF3232x32x64Fp8Bf8 "v_smfmac_f32_32x32x64_fp8_bf8" (Gfx950 Mfma 79)
            matrix(32, 64, 1, 8, [Of::Fp8, Of::Bf8]);
        VSmfmacF3232x32x64Fp8Fp8 "v_smfmac_f32_32x32x64_fp8_fp8" (Gfx950 Mfma 83)
            matrix(32, 64, 1, 8, [Of::Fp8, Of::Fp8]);
        VSmfmacF3232x32x32F16 "v_smfmac_f32_32x32x32_f16" (Gfx950 Mfma 91) matrix(32, 32, 1, 8, [Of::F16, Of::F16]);
    }
}};}
pub(super) use matrix_rows;

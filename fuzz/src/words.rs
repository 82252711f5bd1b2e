//! A mutation of text that mostly keeps it valid, and so reaches past the reader.

/// Words that can stand for each other. Replacing every `i32` keeps a function's types consistent.
const FAMILIES: &[&str] = &[
    "i1|i2|i7|i8|i16|i24|i32|i33|i48|i64|i65|i96|i128|i256|i1000|ptr|<2 x i8>|<3 x i16>|<5 x i1>|<4 x i32>|<2 x i64>",
    "half|bfloat|float|double|<2 x half>|<3 x bfloat>|<1 x float>|<2 x float>|<5 x double>",
    "ptr|ptr addrspace(1)|ptr addrspace(3)|ptr addrspace(4)|ptr addrspace(5)|<2 x ptr>|{}|[0 x i8]|{ i8, [2 x i64] }",
    "0|1|2|3|4|5|6|7|8|16|31|32|33|64|101|255|256|4096|65535|65536|-1|-2147483648|4294967295|9223372036854775807",
    "0|1|0.0|1.0|true|false|null|undef|poison|zeroinitializer|%0|%x|%a",
    "add|sub|mul|udiv|sdiv|urem|srem|shl|lshr|ashr|and|or|xor|nand|xchg|min|umax|uinc_wrap",
    "fadd|fsub|fmul|fdiv|frem|fmin|fmax|fmaximum",
    "trunc|zext|sext|fptrunc|fpext|fptoui|fptosi|uitofp|sitofp|ptrtoint|inttoptr|bitcast|addrspacecast",
    "eq|ne|ult|sge|oeq|une|ord|uno",
    "unordered|monotonic|acquire|release|acq_rel|seq_cst",
    "amdgpu_kernel|ptx_kernel|ptx_device|fastcc|internal|weak|external|available_externally|common|appending",
    "inreg|zeroext|signext|noalias|byval(i8)|byval([0 x i8])|byref(i64)|sret(i32)|align 1|align 4096",
    "u8|s8|u16|s16|b16|f16|bf16|f16x2|u32|s32|b32|f32|u64|s64|b64|f64|b128|pred|v2|v4|v8",
    "global|constant|shared|local|const|param|reg",
];

/// libFuzzer's mutator: a word is replaced two times in three, and bytes otherwise.
pub fn mutate_text(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let text = str::from_utf8(&data[..size])
        .ok()
        .filter(|_| !seed.is_multiple_of(3));
    match text
        .and_then(|text| replace_word(text, seed))
        .filter(|new| new.len() <= max_size)
    {
        Some(new) => {
            data[..new.len()].copy_from_slice(new.as_bytes());
            new.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
}

/// Replaces a word that `seed` chooses by one of its family or by another of the text, once or everywhere.
fn replace_word(text: &str, seed: u32) -> Option<String> {
    let mut dice = warpwave::diff::Dice::new(seed.into());
    let is_in_word =
        |character: char| character.is_ascii_alphanumeric() || "%_-".contains(character);
    let pieces: Vec<(&str, &str)> = (text.split_inclusive(|character| !is_in_word(character)))
        .map(|piece| {
            piece.split_at(
                piece
                    .trim_end_matches(|character| !is_in_word(character))
                    .len(),
            )
        })
        .collect();
    let words: Vec<usize> = (0..pieces.len())
        .filter(|&index| !pieces[index].0.is_empty())
        .collect();
    if words.is_empty() {
        return None;
    }
    let place = dice.pick(&words);
    let old = pieces[place].0;
    let families = FAMILIES
        .iter()
        .filter(|family| family.split('|').any(|word| word == old));
    let mut choices: Vec<&str> = families.flat_map(|family| family.split('|')).collect();
    if choices.is_empty() {
        choices.extend(
            pieces
                .iter()
                .map(|piece| piece.0)
                .filter(|word| word.get(..1) == old.get(..1)),
        );
    }
    let (new, everywhere) = (dice.pick(&choices), !old.starts_with('%') && dice.one_in(2));
    let replaced = pieces
        .iter()
        .enumerate()
        .flat_map(|(index, &(word, separator))| {
            [
                if index == place || everywhere && word == old {
                    new
                } else {
                    word
                },
                separator,
            ]
        });
    Some(replaced.collect())
}

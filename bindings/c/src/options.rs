//! libNVVM's compiler options.

use warpwave::{Compiler, Contraction, Error, FileType, Options};

pub struct Settings {
    pub compiler: Compiler,
    /// Whether the result is PTX, and so a C string.
    pub is_text: bool,
}

pub fn parse(words: &[String]) -> Result<Settings, Error> {
    let (mut cpu, mut features, mut options) =
        ("sm_75".to_owned(), String::new(), Options::default());
    (options.opt_level, options.contraction) = (3, Contraction::Always);
    for word in words {
        let (name, value) = word.split_once('=').unwrap_or((word, ""));
        let wrong_value = |expected| Error::usage(format!("'{word}': expected {name}={expected}"));
        let switch = || match value {
            "0" | "1" => Ok(value == "1"),
            _ => Err(wrong_value("0 or 1")),
        };
        match name {
            "-arch" => cpu = value.replace("compute_", "sm_"),
            "-opt" => {
                options.opt_level = value
                    .parse()
                    .ok()
                    .filter(|&level| level <= 3)
                    .ok_or_else(|| wrong_value("0 to 3"))?
            }
            "-ftz" => options.flush_f32 = switch()?,
            "-fma" => {
                options.contraction = if switch()? {
                    Contraction::Always
                } else {
                    Contraction::Never
                }
            }
            "-prec-div" => options.precise_division = switch()?,
            "-prec-sqrt" => options.precise_square_root = switch()?,
            "-ptx-version-target" => features = format!("+ptx{value}"),
            "-g" | "-generate-line-info" | "-jump-table-density" => {}
            "-gen-lto" => {
                return Err(Error::usage(
                    "-gen-lto: warpwave does not write LTO IR; compile to PTX instead",
                ));
            }
            _ => return Err(Error::usage(format!("unknown option '{word}'"))),
        }
    }
    let is_text = !cpu.starts_with("gfx");
    options.file_type = if is_text {
        FileType::Assembly
    } else {
        FileType::CodeObject
    };
    Ok(Settings {
        compiler: Compiler::new()
            .cpu(&cpu)
            .features(&features)
            .options(options),
        is_text,
    })
}

//! The formatting of `printf`, for both vendors.

use std::io::Write;

use crate::Fault;

/// The widest field, and the highest precision.
const LONGEST_FIELD: usize = 4096;

/// The arguments of one call.
pub(crate) trait Arguments {
    /// The next argument, which has this many bytes.
    fn next(&mut self, bytes: u64) -> Result<u64, Fault>;
    fn float(&mut self) -> Result<f64, Fault> {
        self.next(8).map(f64::from_bits)
    }

    fn string(&mut self) -> Result<String, Fault>;
}

pub(crate) fn print(text: &str) {
    // A kernel cannot tell whether anyone reads its output.
    let mut out = std::io::stdout().lock();
    let _ = out.write_all(text.as_bytes()).and_then(|()| out.flush());
}

/// Returns the text and the number of conversions in it.
pub(crate) fn format(
    mut template: &str,
    arguments: &mut impl Arguments,
) -> Result<(String, u64), Fault> {
    let (mut text, mut conversions) = (String::new(), 0);
    while let Some((before, after)) = template.split_once('%') {
        text.push_str(before);
        template = after;
        if take_while(&mut template, |character| character == '%').is_empty() {
            text += &convert(&mut template, arguments)?;
            conversions += 1;
        } else {
            text.push('%');
            template = &after[1..];
        }
    }
    Ok((text + template, conversions))
}

fn take_while<'a>(text: &mut &'a str, test: impl Fn(char) -> bool) -> &'a str {
    let taken;
    (taken, *text) = text.split_at(
        text.find(|character| !test(character))
            .unwrap_or(text.len()),
    );
    taken
}

fn take_number(text: &mut &str) -> usize {
    take_while(text, |character| character.is_ascii_digit())
        .parse()
        .unwrap_or(0)
        .min(LONGEST_FIELD)
}

/// Formats the conversion that starts `template`, just after its `%`.
fn convert(template: &mut &str, arguments: &mut impl Arguments) -> Result<String, Fault> {
    let flags = take_while(template, |character| "-+ #0".contains(character));
    let width = take_number(template);
    let precision =
        (take_while(template, |character| character == '.') == ".").then(|| take_number(template));
    let length = take_while(template, |character| "hlz".contains(character));
    let mut characters = template.chars();
    let conversion = characters.next().unwrap_or('%');
    *template = characters.as_str();

    let (bytes, unused_bits) = match length {
        "" => (4, 32),
        "h" => (4, 48),
        "hh" => (4, 56),
        _ => (8, 0),
    };
    let sign = |negative| {
        if negative {
            "-"
        } else {
            ["+", " "]
                .into_iter()
                .find(|&it| flags.contains(it))
                .unwrap_or("")
        }
    };
    let digits = precision.unwrap_or(1);
    let (prefix, body) = match conversion.to_ascii_lowercase() {
        'd' | 'i' => {
            let value = (arguments.next(bytes)? << unused_bits) as i64 >> unused_bits;
            (
                sign(value < 0),
                format!("{:0digits$}", value.unsigned_abs()),
            )
        }
        radix @ ('u' | 'x' | 'o') => {
            match (arguments.next(bytes)? << unused_bits >> unused_bits, radix) {
                (value, 'u') => ("", format!("{value:0digits$}")),
                (value, 'x') => (
                    if flags.contains('#') && value != 0 {
                        "0x"
                    } else {
                        ""
                    },
                    format!("{value:0digits$x}"),
                ),
                (value, _) => (
                    if flags.contains('#') && value != 0 {
                        "0"
                    } else {
                        ""
                    },
                    format!("{value:0digits$o}"),
                ),
            }
        }
        'p' => ("0x", format!("{:x}", arguments.next(8)?)),
        'c' => ("", char::from(arguments.next(4)? as u8).to_string()),
        's' => (
            "",
            arguments
                .string()?
                .chars()
                .take(precision.unwrap_or(usize::MAX))
                .collect(),
        ),
        style @ ('f' | 'e' | 'g') => {
            let value = arguments.float()?;
            (
                sign(value.is_sign_negative()),
                float(value.abs(), style, precision.unwrap_or(6)),
            )
        }
        _ => {
            return Err(Fault::unsupported(format!(
                "`%{conversion}` in a printf format"
            )));
        }
    };
    let body_width = width.saturating_sub(prefix.len());
    let field = match (flags.contains('-'), flags.contains('0')) {
        (true, _) => format!("{prefix}{body:<body_width$}"),
        (false, true) => format!("{prefix}{body:0>body_width$}"),
        (false, false) => format!("{:>width$}", prefix.to_owned() + &body),
    };
    Ok(if conversion.is_ascii_uppercase() {
        field.to_ascii_uppercase()
    } else {
        field
    })
}

fn float(magnitude: f64, style: char, precision: usize) -> String {
    if style == 'f' || !magnitude.is_finite() {
        return format!("{magnitude:.precision$}").to_ascii_lowercase();
    }
    let decimals = if style == 'g' {
        precision.saturating_sub(1)
    } else {
        precision
    };
    let scientific = format!("{magnitude:.decimals$e}");
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
    let exponent: isize = exponent.parse().unwrap_or(0);
    let trim = |number: &str| match style == 'g' && number.contains('.') {
        true => number
            .trim_end_matches('0')
            .trim_end_matches('.')
            .to_owned(),
        false => number.to_owned(),
    };
    match decimals.checked_add_signed(-exponent) {
        Some(decimals) if style == 'g' && exponent >= -4 => {
            trim(&format!("{magnitude:.decimals$}"))
        }
        _ => format!("{}e{exponent:+03}", trim(mantissa)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Arguments for std::vec::IntoIter<u64> {
        fn next(&mut self, _: u64) -> Result<u64, Fault> {
            Ok(Iterator::next(self).unwrap())
        }

        fn string(&mut self) -> Result<String, Fault> {
            Iterator::next(self);
            Ok("text".to_owned())
        }
    }

    #[test]
    fn formats_as_c_does() {
        let floats = [-1.5, 1234.5, 0.0001, 1e6, 100.0].map(f64::to_bits);
        let mut arguments = [&[0xffff_fffb, 255, 1 << 40, 0][..], &floats]
            .concat()
            .into_iter();
        let (text, count) = format(
            "%04d %#X %llu %-4.2s|%% %6.2f %.2e %g %g %g",
            &mut arguments,
        )
        .unwrap();
        assert_eq!(
            (text.as_str(), count),
            (
                "-005 0XFF 1099511627776 te  |%  -1.50 1.23e+03 0.0001 1e+06 100",
                9
            )
        );
    }
}

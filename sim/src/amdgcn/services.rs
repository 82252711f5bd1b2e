//! What ROCm's runtime does for a kernel that prints.
//!
//! HIP's `printf` and Triton's `device_print` make *host calls*: a wave pops a packet from a stack, fills 8 words for each
//! lane, pushes it on the ready stack, and spins until the host clears its ready flag. A longer message takes several
//! packets. OpenCL's `printf` instead appends records to a buffer, which the host prints when the kernel has ended.

use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::load::Kernel;
use crate::grid::Global;
use crate::memory::{GlobalMemory, lanes_in, little_endian};
use crate::{Fault, printf};

// The head of the host-call buffer has six words: headers, payloads, doorbell, free stack, ready stack, index mask.
const READY_STACK: u64 = 32;
/// The doorbell is a signal of 64 bytes with no mailbox, so ringing it only counts.
const DOORBELL: u64 = 64;
const HEADERS: u64 = 128;
/// The next packet, the mask of its lanes, then the service and the ready flag in 32 bits each.
const HEADER_BYTES: u64 = 24;
const PAYLOAD_WORDS: usize = 8;
const PAYLOAD_BYTES: u64 = 64 * 8 * PAYLOAD_WORDS as u64;
/// One for each wave that a block can have, and packet 0, which stands for none.
const PACKETS: u64 = 33;
const INDEX_MASK: u64 = 63;
const PAYLOADS: u64 = 1024;
const PRINTF_SERVICE: u64 = 2;

// A payload's first word describes a piece of a message.
const BEGINS: u64 = 1;
const ENDS: u64 = 2;
const LENGTH_SHIFT: u32 = 5;
const ID_SHIFT: u32 = 8;

/// The runtime's default. The buffer starts with the bytes used and the bytes there are, in 32 bits each.
const PRINTF_BUFFER_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Services {
    pub(super) host_calls: Option<u64>,
    pub(super) printf_buffer: Option<u64>,
    messages: Mutex<Messages>,
}

/// Those that have begun and not ended, by their number.
#[derive(Default)]
struct Messages {
    begun: u64,
    unfinished: FxHashMap<u64, Vec<u8>>,
}

fn word(memory: &GlobalMemory, address: u64) -> Result<u64, Fault> {
    memory.region(address)?.slice(address, 8).map(little_endian)
}

fn set_words(memory: &mut GlobalMemory, address: u64, words: &[u64]) -> Result<(), Fault> {
    memory.store(
        address,
        &words
            .iter()
            .flat_map(|word| word.to_le_bytes())
            .collect::<Vec<_>>(),
    )
}

impl Services {
    /// Allocates the buffers that the kernel's hidden arguments ask for.
    pub(super) fn new(kernel: &Kernel, memory: &mut GlobalMemory) -> Result<Self, Fault> {
        let asks_for = |kind: &str| {
            kernel
                .arguments
                .iter()
                .any(|argument| argument.kind == kind)
        };
        let mut services = Self::default();
        if asks_for("hidden_hostcall_buffer") {
            let base = memory.allocate(
                "the host-call buffer",
                vec![0; (PAYLOADS + PACKETS * PAYLOAD_BYTES) as usize],
                1,
            );
            set_words(
                memory,
                base,
                &[
                    base + HEADERS,
                    base + PAYLOADS,
                    base + DOORBELL,
                    PACKETS - 1,
                    0,
                    INDEX_MASK,
                ],
            )?;
            (1..PACKETS).try_for_each(|packet| {
                set_words(
                    memory,
                    base + HEADERS + packet * HEADER_BYTES,
                    &[packet - 1],
                )
            })?;
            services.host_calls = Some(base);
        }
        if asks_for("hidden_printf_buffer") {
            let base = memory.allocate("the printf buffer", vec![0; PRINTF_BUFFER_BYTES], 1);
            set_words(memory, base, &[(PRINTF_BUFFER_BYTES as u64 - 8) << 32])?;
            services.printf_buffer = Some(base);
        }
        Ok(services)
    }

    /// Whether `address` lies in one of the runtime's buffers, whose protocols the sanitizer need not judge.
    pub(super) fn owns(&self, address: u64) -> bool {
        let mut buffers = self.host_calls.iter().chain(&self.printf_buffer);
        buffers.any(|&base| address.wrapping_sub(base) < PRINTF_BUFFER_BYTES as u64)
    }

    /// Serves the packets that are ready. Each push is an atomic instruction, after which this is called.
    pub(super) fn answer_host_calls(&self, global: &mut Global) -> Result<(), Fault> {
        let Some(base) = self.host_calls else {
            return Ok(());
        };
        let mut top = [0; 8];
        global.load(base + READY_STACK, &mut top)?;
        let mut next = u64::from_le_bytes(top);
        for _ in 0..PACKETS {
            if next == 0 {
                break;
            }
            let (memory, packet) = (global.in_turn()?, next & INDEX_MASK);
            let header = base + HEADERS + packet * HEADER_BYTES;
            let service = word(memory, header + 16)? & u64::from(u32::MAX);
            if service != PRINTF_SERVICE {
                return Err(Fault::unsupported(format!(
                    "a host call for service {service}; only printf is simulated"
                )));
            }
            for lane in lanes_in(word(memory, header + 8)?) {
                self.receive(
                    base + PAYLOADS + packet * PAYLOAD_BYTES + (lane * PAYLOAD_WORDS * 8) as u64,
                    memory,
                )?;
            }
            next = word(memory, header)?;
            set_words(memory, header + 16, &[service])?;
            set_words(memory, base + READY_STACK, &[next])?;
        }
        Ok(())
    }

    /// Takes one lane's piece of a message, and answers with the descriptor for its next.
    fn receive(&self, payload: u64, memory: &mut GlobalMemory) -> Result<(), Fault> {
        let messages = &mut *self.messages.lock().unwrap_or_else(PoisonError::into_inner);
        let mut descriptor = word(memory, payload)?;
        if descriptor & BEGINS != 0 {
            messages.begun += 1;
            descriptor = messages.begun << ID_SHIFT | descriptor & 0xff & !BEGINS;
        }
        let piece = memory
            .region(payload)?
            .slice(payload + 8, 8 * (descriptor >> LENGTH_SHIFT & 7) as usize)?;
        messages
            .unfinished
            .entry(descriptor >> ID_SHIFT)
            .or_default()
            .extend(piece);
        if descriptor & ENDS == 0 {
            return set_words(memory, payload, &[descriptor, 0]);
        }
        let message = messages
            .unfinished
            .remove(&(descriptor >> ID_SHIFT))
            .unwrap_or_default();
        let mut record = Record {
            bytes: &message,
            sizes: &[],
            alignment: 8,
        };
        let _stream = record.take(8)?;
        let (text, _) = printf::format(&record.text()?, &mut record)?;
        printf::print(&text);
        set_words(memory, payload, &[text.len() as u64, 0])
    }

    /// Prints the records in the buffer. `formats` is the metadata's `amdhsa.printf`.
    pub(super) fn print_buffered(
        &self,
        memory: &GlobalMemory,
        formats: &[String],
    ) -> Result<(), Fault> {
        let Some(base) = self.printf_buffer else {
            return Ok(());
        };
        let (head, records) = memory.region(base)?.bytes.split_at(8);
        let mut bytes = &records[..records.len().min(little_endian(&head[..4]) as usize)];
        let formats: Vec<_> = formats
            .iter()
            .filter_map(|entry| Format::parse(entry))
            .collect();
        while let Some((id, rest)) = bytes.split_at_checked(4) {
            let id = little_endian(id);
            let text;
            (text, bytes) = match formats
                .iter()
                .find(|format| format.id == id && format.hash.is_none())
            {
                Some(format) => {
                    let mut record = Record {
                        bytes: rest,
                        sizes: &format.sizes,
                        alignment: 4,
                    };
                    let (text, _) = printf::format(&format.template, &mut record)?;
                    let length: usize = format
                        .sizes
                        .iter()
                        .map(|size| size.next_multiple_of(4))
                        .sum();
                    (text, rest.get(length..).ok_or_else(malformed)?)
                }
                None => hip_record(id, rest, &formats)?,
            };
            printf::print(&text);
        }
        Ok(())
    }
}

/// HIP's buffered form. `control` holds the record's size, and whether a hash stands for its format.
fn hip_record<'b>(
    control: u64,
    rest: &'b [u8],
    formats: &[Format],
) -> Result<(String, &'b [u8]), Fault> {
    let length = (control as usize >> 2)
        .checked_sub(4)
        .ok_or_else(malformed)?;
    let (bytes, rest) = rest.split_at_checked(length).ok_or_else(malformed)?;
    let mut record = Record {
        bytes,
        sizes: &[],
        alignment: 8,
    };
    let template = if control & 2 == 0 {
        record.text()?
    } else {
        let hash = Some(little_endian(record.take(8)?));
        formats
            .iter()
            .find(|format| format.hash == hash)
            .ok_or_else(malformed)?
            .template
            .clone()
    };
    Ok((printf::format(&template, &mut record)?.0, rest))
}

fn malformed() -> Fault {
    Fault::undefined("a printf record does not fit its format")
}

/// `ID:COUNT:SIZE:...:FORMAT` with escapes, or from HIP `0:0:HASH,FORMAT`.
struct Format {
    id: u64,
    hash: Option<u64>,
    sizes: Vec<usize>,
    template: String,
}

impl Format {
    fn parse(entry: &str) -> Option<Self> {
        let (id, rest) = entry.split_once(':')?;
        let (count, rest) = rest.split_once(':')?;
        let (id, count): (u64, u16) = (id.parse().ok()?, count.parse().ok()?);
        if id == 0 {
            let (hash, template) = rest.split_once(',')?;
            return Some(Self {
                id,
                hash: u64::from_str_radix(hash, 16).ok(),
                sizes: Vec::new(),
                template: template.to_owned(),
            });
        }
        let mut fields = rest.splitn(usize::from(count) + 1, ':');
        let sizes = fields
            .by_ref()
            .take(count.into())
            .map(|size| size.parse::<u32>().ok().map(|size| size as usize))
            .collect::<Option<_>>()?;
        let escapes = [
            ("\\n", "\n"),
            ("\\r", "\r"),
            ("\\a", "\x07"),
            ("\\b", "\x08"),
            ("\\f", "\x0c"),
            ("\\v", "\x0b"),
            ("\\72", ":"),
        ];
        let template = escapes
            .into_iter()
            .fold(fields.next()?.to_owned(), |text, (from, to)| {
                text.replace(from, to)
            });
        Some(Self {
            id,
            hash: None,
            sizes,
            template,
        })
    }
}

/// The arguments of one call, with its strings in place.
struct Record<'a> {
    bytes: &'a [u8],
    /// The size of each argument, where the format gives them. Otherwise a number takes 8 bytes.
    sizes: &'a [usize],
    alignment: usize,
}

impl<'a> Record<'a> {
    fn take(&mut self, size: usize) -> Result<&'a [u8], Fault> {
        let size = self.sizes.split_off_first().copied().unwrap_or(size);
        let padded = self
            .bytes
            .split_off(..size.next_multiple_of(self.alignment))
            .ok_or_else(malformed)?;
        Ok(&padded[..size])
    }

    fn text(&mut self) -> Result<String, Fault> {
        let length = self.bytes.iter().take_while(|&&byte| byte != 0).count();
        let bytes = self.take(length + 1)?;
        Ok(String::from_utf8_lossy(&bytes[..length.min(bytes.len())]).into_owned())
    }
}

impl printf::Arguments for Record<'_> {
    fn next(&mut self, _: u64) -> Result<u64, Fault> {
        self.take(8).map(little_endian)
    }

    fn float(&mut self) -> Result<f64, Fault> {
        let bytes = self.take(8)?;
        let bits = little_endian(bytes);
        Ok(if bytes.len() == 4 {
            f32::from_bits(bits as u32).into()
        } else {
            f64::from_bits(bits)
        })
    }

    fn string(&mut self) -> Result<String, Fault> {
        self.text()
    }
}

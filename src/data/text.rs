//! Text as Python handles it, where that shows in a file's bytes.

/// Bytes that are not UTF-8 stand in the last private-use plane while a file is edited.
const ESCAPES: u32 = 0x10_ff00;

fn may_have_escapes(text: &str) -> bool {
    // In UTF-8, the characters of the last plane start with this byte.
    text.as_bytes().contains(&0xf4)
}

/// Any bytes as text that `encode` turns back into the same bytes.
pub fn decode(bytes: &[u8]) -> String {
    if let Some(text) = str::from_utf8(bytes)
        .ok()
        .filter(|text| !may_have_escapes(text))
    {
        return text.into();
    }
    let escape = |byte: &u8| char::from_u32(ESCAPES + u32::from(*byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match u32::from(c) {
                ESCAPES.. => text.extend(c.to_string().as_bytes().iter().filter_map(escape)),
                _ => text.push(c),
            }
        }
        text.extend(chunk.invalid().iter().filter_map(escape));
    }
    text
}

/// Decoded text with one character for each byte, as a Python pattern of bytes sees it.
pub fn bytewise(text: &str) -> String {
    let escape =
        |byte: u8| char::from_u32(u32::from(byte) + if byte.is_ascii() { 0 } else { ESCAPES });
    encode(text).into_iter().filter_map(escape).collect()
}

pub fn encode(text: &str) -> Vec<u8> {
    if !may_have_escapes(text) {
        return text.into();
    }
    let mut bytes = Vec::with_capacity(text.len());
    for c in text.chars() {
        match u32::from(c).checked_sub(ESCAPES) {
            Some(byte) => bytes.push(byte as u8),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes
}

/// As Salt shows a file in a diff: what is not UTF-8 is taken for Latin-1.
pub fn decode_for_display(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().map(|&byte| char::from(byte)));
    }
    text
}

/// The same, for text from `decode`.
pub fn for_display(text: &str) -> String {
    decode_for_display(&encode(text))
}

/// Python's `splitlines(True)`, for the three usual endings.
pub fn lines_with_endings(text: &str) -> Vec<&str> {
    let (mut lines, mut rest) = (Vec::new(), text);
    while let Some(at) = rest.find(['\n', '\r']) {
        let (line, after) = rest.split_at(at + if rest[at..].starts_with("\r\n") { 2 } else { 1 });
        lines.push(line);
        rest = after;
    }
    lines.extend(Some(rest).filter(|rest| !rest.is_empty()));
    lines
}

/// What ends the lines of a new file on this machine.
pub const NEW_LINE: &str = if cfg!(windows) { "\r\n" } else { "\n" };

pub fn without_ending(line: &str) -> &str {
    line.trim_end_matches(['\n', '\r'])
}

/// The ending that most lines have, which lines that are added should have too.
pub fn line_ending(text: &str) -> &'static str {
    if cfg!(windows) && !text.contains('\n') {
        NEW_LINE
    } else if text.matches("\r\n").count() * 2 > text.matches('\n').count() {
        "\r\n"
    } else {
        "\n"
    }
}

/// Whether the text has line endings, and all are CRLF.
pub fn is_crlf(text: &str) -> bool {
    text.contains('\n') && text.matches('\n').count() == text.matches("\r\n").count()
}

pub fn with_endings(text: &str, ending: &str) -> String {
    text.replace("\r\n", "\n").replace('\n', ending)
}

/// Whether some reader would take the text for more than one line.
pub fn has_line_break(text: &str) -> bool {
    text.contains(['\n', '\r'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_survive_being_edited_as_text() {
        let mut random = fastrand::Rng::with_seed(5);
        let pieces: [&[u8]; 7] = [
            b"a",
            b"\r",
            b"\n",
            b"\xe9",
            b"\xf4\x8f",
            "é".as_bytes(),
            "\u{10ff80}".as_bytes(),
        ];
        for _ in 0..1000 {
            let bytes: Vec<u8> = (0..random.usize(0..12))
                .flat_map(|_| pieces[random.usize(0..7)])
                .copied()
                .collect();
            assert_eq!(encode(&lines_with_endings(&decode(&bytes)).concat()), bytes);
        }
    }
}

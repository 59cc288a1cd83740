//! What a terminal would show of the bytes that a device sends: editors and pagers write over their
//! own text.

#[derive(Default)]
pub struct Screen {
    finished: String,
    line: Vec<u8>,
    cursor: usize,
    escape: Escape,
}

#[derive(Clone, Copy, Default)]
enum Escape {
    #[default]
    Outside,
    Begun,
    /// After `ESC [`.
    Sequence,
}

impl Screen {
    pub fn show(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.escape = match (self.escape, byte) {
                (Escape::Begun, b'[') => Escape::Sequence,
                (Escape::Sequence, b' '..=b'?') => Escape::Sequence,
                (Escape::Sequence, b'K') => {
                    self.line.truncate(self.cursor);
                    Escape::Outside
                }
                (_, 0x1b) => Escape::Begun,
                (Escape::Begun | Escape::Sequence, b' '..) => Escape::Outside,
                _ => {
                    self.put(byte);
                    Escape::Outside
                }
            };
        }
    }

    fn put(&mut self, byte: u8) {
        match byte {
            b'\n' => {
                self.finished += String::from_utf8_lossy(&self.line).trim_end();
                self.finished.push('\n');
                self.clear_line();
            }
            b'\r' => self.cursor = 0,
            8 => self.cursor = self.cursor.saturating_sub(1),
            _ if byte.is_ascii_control() && byte != b'\t' => {}
            _ => {
                match self.line.get_mut(self.cursor) {
                    Some(cell) => *cell = byte,
                    None => self.line.push(byte),
                }
                self.cursor += 1;
            }
        }
    }

    pub fn take_finished_lines(&mut self) -> String {
        std::mem::take(&mut self.finished)
    }

    /// The text before the cursor, unless it is too long for a prompt.
    pub fn prompt(&self) -> &str {
        const LONGEST: usize = 256;
        let before = Some(&self.line[..self.cursor]).filter(|it| it.len() <= LONGEST);
        before.and_then(|it| str::from_utf8(it).ok()).unwrap_or("")
    }

    pub fn clear_line(&mut self) {
        self.line.clear();
        self.cursor = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_erased_does_not_show_however_the_bytes_are_split() {
        let sent = "é\r\n --More-- \x08\x08\x08\x08\x08\x08\x08\x08\x08\x08          \r a\r\n\
            \x1b[7m--More--\x1b[27m\r\x1b[Kb\x07\r\r\nr1# ";
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let (mut screen, mut rest) = (Screen::default(), sent.as_bytes());
            while !rest.is_empty() {
                let (piece, later) = rest.split_at(random.usize(1..=rest.len().min(9)));
                screen.show(piece);
                rest = later;
            }
            assert_eq!(screen.take_finished_lines(), "é\n a\nb\n");
            assert_eq!(screen.prompt(), "r1# ");
        }
    }

    #[test]
    fn no_bytes_leave_a_key_in_the_text() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut screen = Screen::default();
        screen.show(&Vec::from_iter((0..100_000).map(|_| random.u8(..))));
        let text = screen.take_finished_lines();
        assert!(text.len() > 1000);
        assert!(!text.contains(|c: char| c.is_ascii_control() && !"\n\t".contains(c)));
    }
}
